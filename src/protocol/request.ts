import type { JsonObject } from '../base/json.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext, Client, ClientRequest, LogLevel } from '../core/context.ts';
import { LOG_LEVELS } from '../core/context.ts';
import { checkCanAnswer } from './capabilities.ts';
import type { Exchange } from './exchange.ts';
import { isRequestId, notificationJson, type RequestId } from './jsonrpc.ts';
import { hasProgressMessages, META, MODERN, type Revision } from './revisions.ts';
import type { Session } from './session.ts';

/** One request, from its arrival to its answer. */
export class RpcRequest implements CallContext, Client {
  readonly id: RequestId;
  readonly revision: Revision;
  readonly exchange: Exchange;
  readonly meta: JsonObject | undefined;
  /** A subscription, which never finishes by itself. */
  endless = false;
  cancelled = false;
  onStop: (() => void) | null = null;
  answers: JsonObject | undefined;
  /** These two are for a stateless caller, which answers questions by repeating its request; see rounds.ts. */
  askInRounds: Client['ask'] | undefined;
  successor: RpcRequest | undefined;
  #answered = false;
  #onAnswered: (() => void)[] | undefined;
  #stopped = false;
  #controller: AbortController | undefined;
  #progress = -Infinity;

  constructor(id: RequestId, revision: Revision, meta: JsonObject | undefined, exchange: Exchange) {
    this.id = id;
    this.revision = revision;
    this.meta = meta;
    this.exchange = exchange;
  }

  get caller(): Caller {
    return this.exchange.caller;
  }

  get client(): Client {
    return this;
  }

  get identity(): object {
    return this.exchange.keepSession() ?? this;
  }

  get capabilities(): JsonObject {
    return this.revision === MODERN ? (this.meta?.[META.clientCapabilities] as JsonObject) : this.exchange.capabilities;
  }

  get logLevel(): LogLevel | undefined {
    return this.revision === MODERN ? (this.meta?.[META.logLevel] as LogLevel) : this.exchange.session?.logLevel;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#stopped) this.#controller.abort();
    return this.#controller.signal;
  }

  /** Tells the handler to stop. Its answer is still sent. */
  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#controller?.abort();
    this.onStop?.();
  }

  /** The caller wants no answer. */
  cancel(): void {
    this.cancelled = true;
    this.stop();
  }

  markAnswered(): void {
    this.#answered = true;
    if (this.#onAnswered) for (const listener of this.#onAnswered) listener();
  }

  whenAnswered(listener: () => void): void {
    if (this.#answered) listener();
    else this.#onAnswered = [...(this.#onAnswered ?? []), listener];
  }

  notify(method: string, params: JsonObject): void {
    if (!this.cancelled && !this.#answered) this.exchange.notify(notificationJson(method, params));
  }

  progress(done: number, message?: string, total?: number): void {
    const call = this.successor ?? this;
    const progressToken = call.meta?.progressToken;
    if (!isRequestId(progressToken) || done <= call.#progress) return;
    call.#progress = done;
    const shown = hasProgressMessages(this.revision) ? message : undefined;
    call.notify('notifications/progress', { progressToken, progress: done, total, message: shown });
  }

  log(level: LogLevel, logger: string, data: unknown): void {
    const call = this.successor ?? this;
    const least = call.logLevel;
    if (least === undefined || LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)) return;
    call.notify('notifications/message', { level, logger, data });
  }

  async ask(questions: Record<string, ClientRequest>): Promise<JsonObject> {
    for (const question of Object.values(questions)) checkCanAnswer(this.capabilities, question);
    if (this.askInRounds) return this.askInRounds(questions);
    // A legacy caller that has declared a capability has a session.
    const session = this.exchange.keepSession() as Session;
    const asked = Object.entries(questions).map(async ([key, question]) => [key, await session.ask(question, this)]);
    return Object.fromEntries(await Promise.all(asked));
  }
}
