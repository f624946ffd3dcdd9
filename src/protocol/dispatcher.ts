import { ByteStore } from '../base/byte-store.ts';
import { Chain } from '../base/chain.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import type { JsonText } from '../base/json-bytes.ts';
import { waitUntil } from '../base/waiting.ts';
import type { Caller } from '../core/caller.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ResourceProvider } from '../core/resources.ts';
import { BatchReply, MAX_BATCH_LENGTH } from './batch.ts';
import { connectionRevision, revisionOf } from './era.ts';
import type { Exchange } from './exchange.ts';
import {
  credentialEnded,
  decode,
  invalidRequest,
  isRequestId,
  type Message,
  parse,
  type RequestId,
  readMessage,
  sizeOfMessage,
  tooManyRequests,
} from './jsonrpc.ts';
import { Methods, type ServerOptions } from './methods.ts';
import { type Replier, replyWithError, SMALL_REPLY_LENGTH } from './reply.ts';
import { RpcRequest } from './request.ts';
import { allowsBatches, MODERN } from './revisions.ts';

/** Work that is cancelled at the end of a drain gets this long to say so. */
const STOP_MS = 400;
/** How often waiting requests are checked for silence. Some hosts give up after a minute of it. */
const KEEP_ALIVE_MS = 5000;
/** What a running request holds besides its message. */
const REQUEST_BYTES = 8 * 1024;
const NO_PARAMS: JsonObject = Object.freeze({});

function idOf(value: unknown): RequestId | undefined {
  return isObject(value) && isRequestId(value.id) ? value.id : undefined;
}

/** Turns JSON-RPC messages into replies, for every transport. A reply is synchronous whenever the pipeline is. */
export class Dispatcher {
  /** The requests that could not be answered at once. */
  readonly running: Chain<RpcRequest> = new Chain();
  readonly #pipeline: Pipeline;
  /** Gets a legacy client's answer or cancellation for which nothing waits here: see handover.ts. */
  onStray: ((message: unknown, exchange: Exchange) => void) | undefined;
  readonly #methods: Methods;
  /** Messages and batches that wait for their caller's turn on the main thread. */
  #deferred = 0;
  /** One timer serves all requests, so that a call which waits only briefly pays for none. */
  #keepingAlive: NodeJS.Timeout | undefined;

  constructor(pipeline: Pipeline, provider: ResourceProvider | undefined, options: ServerOptions) {
    this.#pipeline = pipeline;
    this.#methods = new Methods(pipeline, provider, options);
  }

  get rounds(): Methods['rounds'] {
    return this.#methods.rounds;
  }

  /** Calls `exchange.reply` exactly once, now or later. The bytes are not kept. */
  receive(bytes: Uint8Array | ArrayBuffer, exchange: Exchange): void {
    const { time } = exchange.caller.account;
    if (time.mustWait) this.#receiveLater(bytes, exchange);
    else time.measure(() => this.#receiveNow(bytes, exchange));
  }

  /** Ends the subscriptions, lets the other requests finish for a while, and then cancels their work. */
  async drain(limitMs: number, isQuiet: () => boolean = (): boolean => true): Promise<void> {
    const isDrainedAfterStopping = (shouldStop: (request: RpcRequest) => boolean): boolean => {
      for (const request of this.running.members) if (shouldStop(request)) request.work.cancel();
      const isAnswered = this.running.members.every(({ ended }) => ended);
      return isAnswered && this.#deferred === 0 && isQuiet();
    };
    await waitUntil(() => isDrainedAfterStopping(({ isEndless }) => isEndless), limitMs);
    await waitUntil(() => isDrainedAfterStopping(() => true), STOP_MS);
  }

  /** Sends a legacy client the notifications that belong to no request. Returns a function that stops them. */
  watch(caller: Caller, send: (json: string) => void): () => void {
    return this.#methods.subscriptions.watch(caller, send);
  }

  /** The caller has had its turn on the main thread, so its message waits for the next. */
  #receiveLater(bytes: Uint8Array | ArrayBuffer, exchange: Exchange): void {
    const { account } = exchange.caller;
    const size = REQUEST_BYTES + 2 * bytes.byteLength;
    if (!account.hasRoom(size)) {
      // A small message is parsed all the same, so that it is refused under its own id.
      if (bytes.byteLength < SMALL_REPLY_LENGTH) account.time.measure(() => this.#receiveNow(bytes, exchange));
      else replyWithError(exchange, undefined, account.refusal(size));
      return;
    }
    const held = account.openHold().resize(size);
    const kept = ByteStore.keep(bytes);
    this.#deferred++;
    account.time.later(() => {
      this.#deferred--;
      held.release();
      this.#receiveNow(kept.bytes, exchange);
      kept.free();
    });
  }

  #receiveNow(bytes: Uint8Array | ArrayBuffer, exchange: Exchange): void {
    try {
      // A body may take a long time to come, and its token may have been revoked meanwhile.
      if (exchange.caller.secret.ended) throw credentialEnded();
      const json = decode(bytes);
      // Text that is not ASCII takes more room, in each of its copies.
      const size = sizeOfMessage(json) + 2 * (bytes.byteLength - json.length);
      if (bytes.byteLength > SMALL_REPLY_LENGTH) exchange.caller.account.budget.turnover.emit(size);
      const value = parse(json);
      if (Array.isArray(value)) this.#batch(value, size, exchange);
      else this.#single(value, size, exchange, exchange);
    } catch (error) {
      replyWithError(exchange, undefined, error);
    }
  }

  #batch(values: unknown[], size: number, exchange: Exchange): void {
    const revision = connectionRevision(exchange);
    if (!allowsBatches(revision)) {
      throw invalidRequest(`Revision ${revision} has no batches. Send one message at a time.`);
    }
    if (values.length === 0 || values.length > MAX_BATCH_LENGTH) {
      throw invalidRequest(`A batch must hold 1 to ${MAX_BATCH_LENGTH} messages, not ${values.length}.`);
    }
    const { account } = exchange.caller;
    const batch = new BatchReply(exchange, values.length, size);
    const serveFrom = (first: number): void => {
      for (let index = first; index < values.length; index++) {
        if (index > first && account.time.putOffIfDue(() => serveFrom(index))) return;
        const id = idOf(values[index]);
        this.#single(values[index], 0, exchange, { reply: (json) => batch.set(index, id, json) });
      }
      this.#deferred--;
    };
    this.#deferred++;
    serveFrom(0);
  }

  #single(value: unknown, size: number, exchange: Exchange, replier: Replier): void {
    try {
      const message = readMessage(value);
      if (message?.id !== undefined) {
        this.#request(message, message.id, size, exchange, replier);
        return;
      }
      // An unknown revision is refused in a notification too.
      connectionRevision(exchange);
      if (message) exchange.notified?.(message.method);
      else if (!exchange.session?.answer(value as JsonObject)) this.onStray?.(value, exchange);
      const cancelled = message?.method === 'notifications/cancelled' ? message.params?.requestId : undefined;
      if (isRequestId(cancelled) && !exchange.session?.cancel(cancelled)) this.onStray?.(value, exchange);
      replier.reply(undefined, 202);
    } catch (error) {
      replyWithError(replier, idOf(value), error);
    }
  }

  #request(message: Message, id: RequestId, size: number, exchange: Exchange, replier: Replier): void {
    const { method, params = NO_PARAMS } = message;
    const meta = isObject(params._meta) ? params._meta : undefined;
    const revision = revisionOf(message, meta, exchange);
    const isInBatch = replier !== exchange;
    if (isInBatch && (method === 'initialize' || revision === MODERN)) {
      throw invalidRequest(`Neither initialize nor a ${MODERN} request may be in a batch. Send it alone.`);
    }
    const { caller } = exchange;
    const { limiter, account } = caller;
    const excess = limiter?.take();
    if (excess !== undefined) throw this.overLimit(caller, tooManyRequests(excess));
    if (!account.hasRoom(REQUEST_BYTES + size)) throw this.overLimit(caller, account.refusal(REQUEST_BYTES + size));

    const request = new RpcRequest(id, revision, meta, exchange, replier);
    request.size = REQUEST_BYTES + size;
    request.endSpan = this.#pipeline.tracer?.received(method, params, request);
    try {
      const answer = this.#methods.answer(method, params, request);
      if (answer instanceof Promise) void this.#await(answer, request);
      else request.succeed(answer);
    } catch (error) {
      request.fail(error);
    }
  }

  /** Records that a request is refused for its size or its rate, and gives the error back. */
  overLimit<Refusal extends Error>(caller: Caller, error: Refusal): Refusal {
    void this.#pipeline.report({ caller, tool: '(request)', reason: 'limit', message: error.message });
    return error;
  }

  #keepAliveSoon(): void {
    this.#keepingAlive ??= setTimeout(() => {
      this.#keepingAlive = undefined;
      const waiting = this.running.members.filter(({ isReplyDue }) => isReplyDue);
      for (const request of waiting) request.keepAlive();
      if (waiting.length > 0) this.#keepAliveSoon();
    }, KEEP_ALIVE_MS).unref();
  }

  /** Only a request that is still running can be cancelled, so only such a request is remembered. */
  async #await(answer: Promise<JsonText>, request: RpcRequest): Promise<void> {
    const { exchange, caller } = request;
    const session = exchange.keepSession();
    const limiter = request.isEndless && exchange.hasOwnStream ? undefined : caller.limiter;
    const held = caller.account.openHold().resize(request.size);
    const cancel = (): void => request.cancel();
    const disown = caller.secret.onEnd(cancel);
    const inSession = session?.requests.add(request);
    const inRunning = this.running.add(request);
    if (limiter) limiter.running++;
    this.#keepAliveSoon();
    if (request.revision === MODERN) exchange.onHangUp?.(cancel);
    try {
      const result = await answer;
      const send = (): void => {
        held.release();
        request.succeed(result);
      };
      // A small reply takes too little time to be worth measuring.
      const sending = result.length <= SMALL_REPLY_LENGTH ? send() : caller.account.time.afterBreak(send);
      if (sending) await sending;
    } catch (error) {
      request.fail(error);
    } finally {
      held.release();
      disown();
      if (inSession) session?.requests.remove(inSession);
      this.running.remove(inRunning);
      if (limiter) limiter.running--;
    }
  }
}
