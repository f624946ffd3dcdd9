import { handshake } from '../client/handshake.ts';
import { type OpenLink, Undelivered } from '../client/link.ts';
import { Peer, type PeerListener } from '../client/peer.ts';
import { Upstream } from '../client/upstream.ts';
import { McpError } from '../core/errors.ts';
import { DEFAULTS, type ServerConfig } from './format.ts';
import { expandConfig } from './secrets.ts';

export interface ConnectionListener extends PeerListener {
  onStderr(text: string): void;
}

/** One life of a child or one session with a remote, from the handshake to the end. */
export class Connection {
  readonly #config: ServerConfig;
  readonly #maxBytes: number;
  readonly #listener: ConnectionListener;
  #peer: Peer | undefined;
  #closedBecause: string | undefined;

  constructor(config: ServerConfig, maxBytes: number, listener: ConnectionListener) {
    this.#config = config;
    this.#maxBytes = maxBytes;
    this.#listener = listener;
  }

  get pid(): number | undefined {
    return (this.#peer?.link as { pid?: number } | undefined)?.pid;
  }

  /** `wasLegacy` saves a child the question of its era, which some do not survive. */
  async open(wasLegacy: boolean): Promise<Upstream> {
    const config = expandConfig(this.#config);
    if (config.url === undefined) {
      const { StdioLink } = await import('../client/links/stdio.ts');
      const open: OpenLink = (listener) => new StdioLink(config, this.#maxBytes, this.#listener.onStderr, listener);
      return this.#handshake(open, wasLegacy).catch((error: unknown) => {
        const mayBeTheOtherEra = wasLegacy
          ? error instanceof McpError
          : this.#peer?.closedBecause !== undefined && this.pid !== undefined;
        return mayBeTheOtherEra ? this.#handshake(open, !wasLegacy) : Promise.reject(error);
      });
    }
    const [{ Remote }, { StreamableLink }, { SseLink }] = await Promise.all([
      import('../client/links/remote.ts'),
      import('../client/links/streamable.ts'),
      import('../client/links/sse.ts'),
    ]);
    return this.#handshake((listener) => new StreamableLink(new Remote(config, this.#maxBytes), listener), false).catch(
      (error: unknown) =>
        error instanceof Undelivered && error.status !== undefined
          ? this.#handshake((listener) => new SseLink(new Remote(config, this.#maxBytes), listener), true)
          : Promise.reject(error),
    );
  }

  /** Fails the requests in flight, for this reason. */
  async close(reason: string): Promise<void> {
    if (this.#closedBecause !== undefined) return;
    this.#closedBecause = reason;
    this.#peer?.closed(reason);
    await this.#peer?.link.close();
  }

  async #handshake(open: OpenLink, knownLegacy: boolean): Promise<Upstream> {
    if (this.#closedBecause !== undefined) throw new Error(this.#closedBecause);
    void this.#peer?.link.close();
    let isOpen = false;
    const peer = new Peer(this.#config.id, open, {
      notified: this.#listener.notified,
      closed: (reason: string): void =>
        void (isOpen && this.#closedBecause === undefined && this.#listener.closed(reason)),
    });
    this.#peer = peer;
    const agreed = await handshake(peer, knownLegacy);
    isOpen = true;
    return new Upstream(peer, agreed, this.#config.timeout_ms ?? DEFAULTS.timeout_ms);
  }
}
