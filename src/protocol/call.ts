import type { Caller } from '../access/rights.ts';
import { type CallContext, type JsonObject, LOG_LEVELS, type LogLevel } from '../registry/tool.ts';
import type { Exchange } from './exchange.ts';
import { isRequestId, notificationJson, type RequestId } from './jsonrpc.ts';
import { hasProgressMessages, META, MODERN, type Revision } from './revisions.ts';

/** One request, from its arrival to its answer. */
export class Call implements CallContext {
  readonly id: RequestId;
  readonly revision: Revision;
  readonly exchange: Exchange;
  /** A subscription, which never finishes by itself. */
  endless = false;
  cancelled = false;
  answered = false;
  readonly #meta: JsonObject | undefined;
  #controller: AbortController | undefined;
  #progress = -Infinity;

  constructor(id: RequestId, revision: Revision, meta: JsonObject | undefined, exchange: Exchange) {
    this.id = id;
    this.revision = revision;
    this.#meta = meta;
    this.exchange = exchange;
  }

  get caller(): Caller {
    return this.exchange.caller;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  /** Tells the handler to stop. Its answer is still sent. */
  stop(): void {
    this.#controller ??= new AbortController();
    this.#controller.abort();
  }

  /** The caller wants no answer. */
  cancel(): void {
    this.cancelled = true;
    this.stop();
  }

  notify(method: string, params: JsonObject): void {
    if (!this.cancelled && !this.answered) this.exchange.notify(notificationJson(method, params));
  }

  progress(done: number, message?: string): void {
    const progressToken = this.#meta?.progressToken;
    if (!isRequestId(progressToken) || done <= this.#progress) return;
    this.#progress = done;
    const params = { progressToken, progress: done, message: hasProgressMessages(this.revision) ? message : undefined };
    this.notify('notifications/progress', params);
  }

  log(level: LogLevel, logger: string, data: unknown): void {
    const least = this.revision === MODERN ? this.#meta?.[META.logLevel] : this.exchange.session?.logLevel;
    if (least === undefined || LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least as LogLevel)) return;
    this.notify('notifications/message', { level, logger, data });
  }
}
