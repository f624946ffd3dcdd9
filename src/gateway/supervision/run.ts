import { HttpFailure, SignInChanged, SignInNeeded, TimedOut, Undelivered } from '../../client/link.ts';
import type { Upstream } from '../../client/upstream.ts';
import { McpError } from '../../core/errors.ts';
import { MODERN } from '../../protocol/revisions.ts';
import { offersTools } from '../catalog/fetch.ts';
import type { FullConfig } from '../settings/format.ts';
import type { ServerConnection } from './connection.ts';
import type { StderrLog } from './stderr-log.ts';

const CHECK_EVERY_MS = 15_000;
const PING_MS = 5000;
const NO_SUCH_SESSION: readonly number[] = [400, 404, 405];

/** What a run tells its supervisor, until it has ended. */
interface RunListener {
  readonly log: StderrLog;
  /** Called now and then, while no call is in flight. */
  quiet(): void;
  /** The server needs a new connection. */
  forgot(reason: string): void;
  broke(reason: string, cause: Error): void;
  refused(refusal: SignInNeeded): void;
  signInChanged(): void;
}

/** A remote that says 429 or 503 is there, and a new session would only lose what this one holds. */
function leavesSession(error: Error): boolean {
  return error instanceof HttpFailure && error.status !== undefined && !NO_SUCH_SESSION.includes(error.status);
}

/** A server while it is running. Judges from its failed calls and its pings whether it still works. */
export class Run {
  readonly state = 'running' as const;
  readonly connection: ServerConnection;
  readonly upstream: Upstream;
  readonly startedAt: number = performance.now();
  /** The last call could not be sent. The session is kept, since the outage may be short, until a ping fails too. */
  isUnreachable = false;
  /** Some healthy servers never answer a ping. Such a one is asked for a whole list, which is too much to do routinely. */
  answersPings: boolean | undefined;
  readonly #pingMs: number;
  readonly #timer: NodeJS.Timeout;
  #listener: RunListener | undefined;

  constructor(connection: ServerConnection, upstream: Upstream, config: FullConfig, listener: RunListener) {
    this.connection = connection;
    this.upstream = upstream;
    this.#listener = listener;
    this.#pingMs = Math.min(PING_MS, config.timeout_ms ?? PING_MS);
    // A stateless server is pinged with the request that it answered as it started.
    if (upstream.revision === MODERN) this.answersPings = true;
    const periodMs = Math.min(CHECK_EVERY_MS, config.idle_s * 500 || Infinity);
    this.#timer = setInterval(() => connection.calls === 0 && listener.quiet(), periodMs).unref();
  }

  end(): void {
    this.#listener = undefined;
    clearInterval(this.#timer);
  }

  callFailed(error: Error): void {
    const wasUnsent = error instanceof HttpFailure && error.status === undefined && !error.mayHaveRun;
    if (wasUnsent && !this.isUnreachable) this.#listener?.log.troubled(error.message, 'The next call tries again.');
    this.isUnreachable = wasUnsent;
    const mayBeHung = error instanceof TimedOut && (error.silent || this.connection.calls === 1);
    if (mayBeHung) this.ping().catch(() => {});
    else if (error instanceof Undelivered) this.#listener?.forgot(error.message);
    else if (error instanceof SignInNeeded) this.#listener?.refused(error);
  }

  /** Gives the round-trip time in milliseconds. A server that does not answer is restarted. */
  async ping(): Promise<number> {
    if (this.#listener === undefined) throw new Error('it has stopped');
    const sentAt = performance.now();
    await (this.answersPings === false ? this.#askForList() : this.#sendPing()).catch((error: Error) => {
      const reason = `it did not answer a ping${error instanceof TimedOut ? ' in time' : `: ${error.message}`}`;
      if (error instanceof SignInNeeded) this.#listener?.refused(error);
      else if (error instanceof SignInChanged) this.#listener?.signInChanged();
      else if (leavesSession(error)) this.#listener?.log.troubled(reason, 'Its session is kept.');
      else this.#listener?.broke(reason, error);
      throw error;
    });
    this.isUnreachable = false;
    return performance.now() - sentAt;
  }

  async #sendPing(): Promise<void> {
    try {
      await this.upstream.ping(this.#pingMs).catch(unlessAnswered);
      this.answersPings = true;
    } catch (error) {
      const mayIgnorePings = error instanceof TimedOut || (error instanceof HttpFailure && error.status === 202);
      if (this.answersPings || !mayIgnorePings) throw error;
      await this.#askForList();
      this.answersPings ??= false;
    }
  }

  /** The server gave this list as it started, so silence now means that it hangs. */
  async #askForList(): Promise<void> {
    const { capabilities } = this.upstream;
    const otherKind = capabilities.prompts ? 'prompts' : 'resources';
    await this.upstream.request(`${offersTools(capabilities) ? 'tools' : otherKind}/list`, {}).catch(unlessAnswered);
  }
}

/** A server that answers with an error is alive. */
function unlessAnswered(error: unknown): void {
  if (!(error instanceof McpError)) throw error;
}
