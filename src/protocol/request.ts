import { exactAt } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { byteLengthOf, type JsonText } from '../base/json-bytes.ts';
import { Lifetime } from '../base/lifetime.ts';
import { logBug } from '../base/log.ts';
import type { Caller } from '../core/caller.ts';
import { type ClientRequest, LOG_LEVELS, type LogLevel, type McpClient } from '../core/client.ts';
import { CallContext } from '../core/context.ts';
import type { RequestEnd } from '../core/tracer.ts';
import { checkCanAnswer } from './capabilities.ts';
import type { Exchange } from './exchange.ts';
import { type Host, hostOf } from './hosts.ts';
import { invalidRequest, notificationJson, type RequestId, responseJson } from './jsonrpc.ts';
import { asRpcError, type Replier, replyLeftOut, replyWithError, SMALL_REPLY_LENGTH } from './reply.ts';
import { hasProgressMessages, META, MODERN, type Revision } from './revisions.ts';
import type { RunningRequest, Session } from './session.ts';
import { declaresTasks } from './task.ts';

const CREDENTIAL_ENDED =
  'This credential has ended, so its request was cancelled, and may have run in part. ' +
  'It was revoked, changed or has expired, or the server is closing. Use a token that is still good.';

/** Progress must rise. A reminder raises it so little that the work's own reports still do. */
const REMINDER_STEP: number = 2 ** -20;

const CHECKS_A_SIGN = 2;
/** Work that reports its own progress is given longer, so that a host goes on showing its message. */
const CHECKS_AFTER_PROGRESS = 5;

type Notifier = ReturnType<McpClient['notifier']>;

/** Uses the request's stream while that is open, and then the session's. Without a session there is no way back. */
function notifierFor(weakRequest: WeakRef<RpcRequest>, session: Session | undefined): Notifier {
  return (method: string, params: JsonObject): void => {
    if (session === undefined) return;
    const request = weakRequest.deref();
    if (request && !request.ended) request.notify(method, params);
    else session.send?.(notificationJson(method, params));
  };
}

/** A JSON-RPC request, which from its arrival to its reply is its work's way back to the client. */
export class RpcRequest extends Lifetime implements McpClient, RunningRequest {
  readonly id: RequestId;
  readonly revision: Revision;
  readonly exchange: Exchange;
  readonly meta: JsonObject | undefined;
  /** A subscription, which never finishes by itself. */
  isEndless = false;
  /** The memory that its message takes. */
  size = 0;
  answers: JsonObject | undefined;
  /** How a stateless client is asked a question: see input-rounds.ts. */
  askInRounds: McpClient['ask'] | undefined;
  /** The work that this request started, or has taken over. */
  work: CallContext;
  endSpan: RequestEnd | undefined;
  readonly #replier: Replier;
  #progress = -Infinity;
  #total: number | undefined;
  /** How many more times `keepAlive` is called before it gives a sign of life. */
  #checksLeft: number = CHECKS_A_SIGN;

  constructor(id: RequestId, revision: Revision, meta: JsonObject | undefined, exchange: Exchange, replier: Replier) {
    super();
    this.id = id;
    this.revision = revision;
    this.meta = meta;
    this.exchange = exchange;
    this.#replier = replier;
    this.work = new CallContext(exchange.caller);
    this.work.reportTo(this);
  }

  get caller(): Caller {
    return this.exchange.caller;
  }

  get isReplyDue(): boolean {
    return !this.isEndless && !this.ended;
  }

  get identity(): object {
    return this.exchange.keepSession() ?? this.work;
  }

  get capabilities(): JsonObject {
    if (this.revision === MODERN) return this.meta?.[META.clientCapabilities] as JsonObject;
    return this.exchange.handshake?.capabilities ?? {};
  }

  get host(): Host | undefined {
    return this.revision === MODERN ? hostOf(this.meta?.[META.clientInfo]) : this.exchange.handshake?.host;
  }

  get takesTasks(): boolean {
    return this.revision === MODERN && declaresTasks(this.capabilities);
  }

  get logLevel(): LogLevel | undefined {
    return this.revision === MODERN ? (this.meta?.[META.logLevel] as LogLevel) : this.exchange.session?.logLevel;
  }

  /** For a request that brings the answers which an earlier one's work waits for. */
  takeOver(work: CallContext): void {
    this.work = work;
    work.reportTo(this);
  }

  /** Only the first of `succeed`, `fail` and `cancel` reaches the client, and none of them throws. */
  succeed(result: JsonText): void {
    if (!this.#finish()) return;
    try {
      if (result.length > SMALL_REPLY_LENGTH) this.#checkRoomFor(result);
      this.#replier.reply(responseJson(this.id, result), 200);
    } catch (error) {
      this.#replyWith(error);
      return;
    }
    this.endSpan?.();
  }

  fail(error: unknown): void {
    if (this.#finish()) this.#replyWith(asRpcError(error, this.revision));
  }

  /** Ends the request at once, however long its work takes to stop. A client that cancelled it gets no answer. */
  cancel(): void {
    if (!this.#finish()) return;
    this.work.cancel();
    this.endSpan?.(this.isEndless ? undefined : 'cancelled');
    // Not 401, on which a client may sign in again and repeat a call that has had its effect.
    if (this.caller.secret.ended) replyWithError(this.#replier, this.id, invalidRequest(CREDENTIAL_ENDED, 200));
    else this.#replier.reply(undefined, 200);
  }

  notify(method: string, params: JsonObject): void {
    if (this.ended) return;
    try {
      this.exchange.notify(notificationJson(method, params));
    } catch (error) {
      // Handlers report from timers and events, where a throw would end the process.
      logBug(error);
    }
  }

  notifier(): Notifier {
    return notifierFor(new WeakRef(this), this.revision === MODERN ? undefined : this.exchange.keepSession());
  }

  progress(done: number, message?: string, total?: number, digitsFrom: object = {}): void {
    const progressToken = this.meta?.progressToken;
    const hasToken = typeof progressToken === 'string' || typeof progressToken === 'number';
    if (!hasToken || done <= this.#progress) return;
    this.#progress = done;
    this.#total = total;
    this.#checksLeft = CHECKS_AFTER_PROGRESS;
    this.notify('notifications/progress', {
      progressToken: exactAt(this.meta as JsonObject, 'progressToken'),
      progress: exactAt(digitsFrom, 'progress') ?? done,
      total: total === undefined ? undefined : (exactAt(digitsFrom, 'total') ?? total),
      message: hasProgressMessages(this.revision) ? message : undefined,
    });
  }

  remind(message?: string): void {
    const last = Math.max(this.#progress, 0);
    const done = last + Math.max(REMINDER_STEP, last * Number.EPSILON);
    this.progress(done, message, done < (this.#total ?? 0) ? this.#total : undefined);
  }

  /** Called every few seconds while the request waits, since hosts give up on a call that is silent. */
  keepAlive(): void {
    if (--this.#checksLeft > 0) return;
    this.exchange.keepAlive?.();
    this.remind();
    this.#checksLeft = CHECKS_A_SIGN;
  }

  log(level: LogLevel, logger: string, data: unknown): void {
    const least = this.logLevel;
    if (least === undefined || LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)) return;
    this.notify('notifications/message', { level, logger, data });
  }

  async ask(questions: Record<string, ClientRequest>, open?: Lifetime): Promise<JsonObject> {
    for (const question of Object.values(questions)) checkCanAnswer(this.capabilities, question);
    this.work.noteWait();
    if (this.askInRounds) return this.askInRounds(questions, open);
    // A legacy client that has declared a capability has a session.
    const session = this.exchange.keepSession() as Session;
    const asked = Object.entries(questions).map(async ([key, question]) => [
      key,
      await session.ask(question, this.exchange, this, open),
    ]);
    return Object.fromEntries(await Promise.all(asked));
  }

  #replyWith(error: unknown): void {
    const sent = replyWithError(this.#replier, this.id, error);
    this.endSpan?.(sent);
  }

  #checkRoomFor(result: JsonText): void {
    const { account } = this.caller;
    const bytes = byteLengthOf(result);
    // The result has been held as a value and as JSON, even if it is never sent.
    account.budget.turnover.emit(2 * bytes);
    if (!account.hasRoomForResult(bytes)) throw replyLeftOut(account.refusal(bytes).message);
  }

  /** Returns false if the request had already ended. */
  #finish(): boolean {
    if (this.ended) return false;
    this.end();
    return true;
  }
}
