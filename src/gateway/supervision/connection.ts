import { type Era, handshake } from '../../client/handshake.ts';
import { HttpFailure, type OpenLink } from '../../client/link.ts';
import type { ChildLimits } from '../../client/links/stdio.ts';
import { Peer, type PeerListener } from '../../client/peer.ts';
import { timeLimitMs } from '../../client/time-limit.ts';
import { Upstream } from '../../client/upstream.ts';
import { McpError } from '../../core/errors.ts';
import type { ConnectionAuthorizer, SignInService } from '../accounts/service.ts';
import { isForEachCaller } from '../accounts/whose.ts';
import { type Catalog, noPersonalLists } from '../catalog/catalog.ts';
import type { FullConfig, ServerConfig } from '../settings/format.ts';
import { expandConfig } from '../settings/secrets.ts';
import type { ConfinementHost } from './confinement.ts';
import { StartDeadline } from './start-deadline.ts';

export interface ConnectionHost extends Pick<PeerListener, 'roots'> {
  readonly limits: ChildLimits;
  readonly confinement: ConfinementHost;
  readonly signIn: SignInService;
}

interface ConnectionListener extends Omit<PeerListener, 'roots'> {
  onStderr(text: string): void;
  /** A close that was asked for has finished. */
  gone(): void;
}

/** A run of a child process, or a session with a remote server, from the handshake until it closes. */
export class ServerConnection {
  authorizer: ConnectionAuthorizer | undefined;
  /** Set once the handshake is done. */
  upstream: Upstream | undefined;
  /** The connection serves nobody, and is signed in as some caller in order to list the tools. */
  #isBorrowed = false;
  /** The calls in flight. */
  calls = 0;
  closing: Promise<unknown> | undefined;
  readonly #config: FullConfig;
  readonly #host: ConnectionHost;
  readonly #listener: ConnectionListener;
  #peer: Peer | undefined;
  #closedBecause: string | undefined;
  #drainedBecause: string | undefined;

  constructor(config: FullConfig, host: ConnectionHost, listener: ConnectionListener) {
    this.#config = config;
    this.#host = host;
    this.#listener = listener;
  }

  get pid(): number | undefined {
    return (this.#peer?.link as { pid?: number } | undefined)?.pid;
  }

  /**
   * Connects, does the handshake and runs `prepare`, all within the start's deadline. `wasLegacy` makes a child process
   * get `initialize` first, since some older servers exit when they are probed with `server/discover`.
   */
  async open(wasLegacy: boolean, prepare: (upstream: Upstream) => Promise<void>): Promise<Upstream> {
    const deadline = new StartDeadline(timeLimitMs(this.#config.timeout_ms), (reason) => void this.close(reason));
    try {
      const config = expandConfig(this.#config);
      const opening =
        config.url === undefined ? this.#openStdio(config, wasLegacy, deadline) : this.#openRemote(config);
      const upstream = await opening;
      await prepare(upstream);
      await this.authorizer?.connected();
      return upstream;
    } finally {
      deadline.end();
    }
  }

  /** For a catalog that was just fetched. Others need an account's tools in order to call them, and nothing else. */
  noteAccountIn(catalog: Catalog): void {
    catalog.loginId = this.authorizer?.loginId;
    if (catalog.loginId === undefined || this.#config.instance !== undefined || !isForEachCaller(this.#config)) return;
    Object.assign(catalog, noPersonalLists());
    if (this.#isBorrowed) Object.assign(catalog, { isBorrowed: true, instructions: undefined });
  }

  callEnded(): void {
    this.calls--;
    if (this.#drainedBecause !== undefined) this.closeWhenQuiet(this.#drainedBecause);
  }

  /** Closes once the calls in flight have had their own answers or errors. */
  closeWhenQuiet(reason: string): void {
    this.#drainedBecause = reason;
    if (this.calls === 0) void this.close(reason);
  }

  /** Requests in flight fail with `reason`. */
  close(reason: string): Promise<unknown> {
    this.#closedBecause ??= reason;
    this.#peer?.closed(reason);
    this.closing ??= Promise.resolve(this.#peer?.link.close()).then(this.#listener.gone);
    return this.closing;
  }

  /** If the failure suggests the wrong kind of handshake, starts the process again and tries the other kind. */
  async #openStdio(config: ServerConfig, wasLegacy: boolean, deadline: StartDeadline): Promise<Upstream> {
    const { StdioLink } = await import('../../client/links/stdio.ts');
    const launch =
      config.confine && (await (await import('./confinement.ts')).confinedLaunch(config, this.#host.confinement));
    const onStderr = (text: string): void => {
      deadline.extend();
      this.#listener.onStderr(text);
    };
    const open: OpenLink = (listener) => new StdioLink({ ...config, launch }, this.#host.limits, onStderr, listener);
    const { era = 'auto' } = config;
    if (era !== 'auto') return this.#handshake(open, era);
    try {
      return await this.#handshake(open, wasLegacy ? 'handshake' : 'auto');
    } catch (error) {
      const wasRefused = error instanceof McpError;
      const startedThenClosed = this.pid !== undefined && this.#peer?.closedBecause !== undefined;
      const shouldTryOther = wasLegacy ? wasRefused : startedThenClosed;
      if (!shouldTryOther) throw error;
      return this.#handshake(open, wasLegacy ? 'auto' : 'handshake');
    }
  }

  /** Tries Streamable HTTP, and falls back to the older SSE transport if the server turns that away. */
  async #openRemote(config: ServerConfig): Promise<Upstream> {
    const [{ Remote }, { StreamableLink }, { SseLink }] = await Promise.all([
      import('../../client/links/remote.ts'),
      import('../../client/links/streamable.ts'),
      import('../../client/links/sse.ts'),
    ]);
    const { authorizer, isBorrowed } = await this.#host.signIn.authorizerFor(this.#config);
    this.authorizer = authorizer;
    this.#isBorrowed = isBorrowed;
    const remote = (): InstanceType<typeof Remote> =>
      new Remote({ ...config, authorizer }, this.#host.limits.maxMessageBytes);
    const openStreamable: OpenLink = (listener) => new StreamableLink(remote(), listener);
    const openSse: OpenLink = (listener) => new SseLink(remote(), listener);
    try {
      return await this.#handshake(openStreamable, config.era ?? 'auto');
    } catch (error) {
      const wasTurnedAway = error instanceof HttpFailure && !error.mayHaveRun && !error.concernsAnyRequest;
      if (!wasTurnedAway || error.status === 403) throw error;
      return this.#handshake(openSse, 'handshake').catch(({ message }: Error) => {
        if (authorizer?.refusal) throw authorizer.refusal;
        const asSse = message === error.message ? '' : `. As an SSE server, ${message}`;
        throw new Error(`${error.message}${asSse}. Check that its URL is an MCP endpoint`);
      });
    }
  }

  async #handshake(open: OpenLink, era: Era): Promise<Upstream> {
    if (this.#closedBecause !== undefined) throw new Error(this.#closedBecause);
    void this.#peer?.link.close();
    let isOpen = false;
    const peer = new Peer(this.#config.id, open, {
      notified: this.#listener.notified,
      roots: this.#host.roots,
      closed: (reason: string, cause: unknown): void => {
        // A close during the handshake rejects the handshake instead, and one that `close` asked for needs no report.
        if (isOpen && this.#closedBecause === undefined) this.#listener.closed(reason, cause);
      },
    });
    this.#peer = peer;
    const agreed = await handshake(peer, era);
    isOpen = true;
    this.upstream = new Upstream(peer, agreed, this.#config.timeout_ms);
    return this.upstream;
  }
}
