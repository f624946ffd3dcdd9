import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { logBug } from '../base/log.ts';
import type { Caller } from '../core/caller.ts';
import { McpError } from '../core/errors.ts';
import type { Registry } from '../core/registry.ts';
import type { ResourceProvider } from '../core/resources.ts';
import { BatchReply, MAX_BATCH_LENGTH } from './batch.ts';
import { revisionOf, standingRevision } from './era.ts';
import type { Exchange } from './exchange.ts';
import { decodeHeader, headerParamsOf } from './headers.ts';
import {
  CODE,
  errorJson,
  invalidRequest,
  isRequestId,
  type Message,
  parse,
  type RequestId,
  RpcError,
  readMessage,
  resultJson,
} from './jsonrpc.ts';
import { Methods, type ServerOptions } from './methods.ts';
import { RpcRequest } from './request.ts';
import { allowsBatches, MODERN } from './revisions.ts';
import { Subscriptions } from './subscriptions.ts';
import { ToolList } from './tool-list.ts';

/** Where one message's reply goes: the exchange itself, or its place in a batch. */
type Replier = Pick<Exchange, 'reply'>;

/** A call that is told to stop gets this long to say so. */
const STOP_MS = 400;
const POLL_MS = 5;
const NO_PARAMS: JsonObject = Object.freeze({});

const INTERNAL_ERROR = "Internal error. The server's log has the cause.";

function idOf(value: unknown): RequestId | undefined {
  return isObject(value) && isRequestId(value.id) ? value.id : undefined;
}

/** Never throws, even for an error that cannot be written as JSON. */
function fail(id: RequestId | undefined, error: unknown, to: Replier): void {
  try {
    if (!(error instanceof RpcError)) throw error;
    to.reply(errorJson(id, error), error.status);
  } catch (bug) {
    logBug(bug);
    to.reply(errorJson(id, new RpcError(CODE.internal, 200, INTERNAL_ERROR)), 200);
  }
}

function inEraOf({ revision }: RpcRequest, { code, message, data }: McpError): RpcError {
  if (revision !== MODERN)
    return new RpcError(code === CODE.missingCapability ? CODE.internal : code, 200, message, data);
  const status = code === CODE.missingCapability ? 400 : 200;
  return new RpcError(code === CODE.missingResource ? CODE.invalidParams : code, status, message, data);
}

/** Turns JSON-RPC messages into replies, for every transport. It stays synchronous whenever the tool does. */
export class Dispatcher {
  /** The requests that could not be answered at once. */
  readonly running: Set<RpcRequest> = new Set();
  readonly #registry: Registry;
  readonly #subscriptions: Subscriptions;
  readonly #methods: Methods;

  constructor(registry: Registry, library: ResourceProvider | undefined, manner: ServerOptions) {
    this.#registry = registry;
    // The list must hear of a change before any caller does.
    const toolList = new ToolList(registry);
    this.#subscriptions = new Subscriptions(registry, library);
    this.#methods = new Methods(registry, library, toolList, this.#subscriptions, manner);
  }

  /** Calls `exchange.reply` exactly once, now or later. The bytes are not kept. */
  receive(bytes: Uint8Array | ArrayBuffer, exchange: Exchange): void {
    try {
      const value = parse(bytes);
      if (Array.isArray(value)) this.#batch(value, exchange);
      else this.#single(value, exchange, exchange);
    } catch (error) {
      fail(undefined, error, exchange);
    }
  }

  /** Ends the subscriptions, lets the other requests finish for a while, and then tells them to stop. */
  async drain(limitMs: number, isQuiet: () => boolean = (): boolean => true): Promise<void> {
    const settle = async (ms: number, stops: (call: RpcRequest) => boolean): Promise<void> => {
      for (const end = performance.now() + ms; (this.running.size > 0 || !isQuiet()) && performance.now() < end; ) {
        for (const call of this.running) if (stops(call)) call.stop();
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    };
    await settle(limitMs, (call) => call.endless);
    await settle(STOP_MS, () => true);
  }

  /** Sends a legacy caller the notifications that belong to no request. Returns the way to stop. */
  watch(caller: Caller, send: (json: string) => void): () => void {
    return this.#subscriptions.watch(caller, send);
  }

  /** Which further headers to read from a request with this `Mcp-Name`. Engines forget headers before the body comes. */
  paramHeaders(caller: Caller, mcpName: string): string[] | undefined {
    const tool = this.#registry.find(decodeHeader(mcpName) ?? '');
    const headerParams = tool && caller.rights.has(tool.right) ? headerParamsOf(tool) : undefined;
    return headerParams?.length ? headerParams.map(({ header }) => header) : undefined;
  }

  #batch(values: unknown[], exchange: Exchange): void {
    const revision = standingRevision(exchange);
    if (!allowsBatches(revision))
      throw invalidRequest(`Revision ${revision} has no batches. Send one message at a time.`);
    if (values.length === 0 || values.length > MAX_BATCH_LENGTH) {
      throw invalidRequest(`A batch must hold 1 to ${MAX_BATCH_LENGTH} messages, not ${values.length}.`);
    }
    const batch = new BatchReply(exchange, values.length);
    for (const [index, value] of values.entries()) {
      this.#single(value, exchange, { reply: (json: string | undefined): void => batch.set(index, idOf(value), json) });
    }
  }

  #single(value: unknown, exchange: Exchange, to: Replier): void {
    try {
      const message = readMessage(value);
      if (message?.id !== undefined) {
        this.#request(message, message.id, exchange, to);
        return;
      }
      standingRevision(exchange);
      if (message === undefined) exchange.session?.answer(value as JsonObject);
      const cancelled = message?.method === 'notifications/cancelled' ? message.params?.requestId : undefined;
      if (isRequestId(cancelled)) exchange.session?.cancel(cancelled);
      to.reply(undefined, 202);
    } catch (error) {
      fail(idOf(value), error, to);
    }
  }

  #request(message: Message, id: RequestId, exchange: Exchange, to: Replier): void {
    const { method, params = NO_PARAMS } = message;
    const meta = isObject(params._meta) ? params._meta : undefined;
    const revision = revisionOf(message, meta, exchange);
    if (to !== exchange && (method === 'initialize' || revision === MODERN)) {
      throw invalidRequest(`Neither initialize nor a ${MODERN} request may be in a batch. Send it alone.`);
    }
    const excess = exchange.caller.limiter?.take();
    if (excess !== undefined) throw new RpcError(CODE.internal, 429, excess);
    const call = new RpcRequest(id, revision, meta, exchange);
    const answer = this.#methods.answer(method, params, call);
    if (typeof answer === 'string') {
      call.markAnswered();
      to.reply(resultJson(id, answer), 200);
    } else void this.#await(answer, call, to);
  }

  /** Only a request that is still running can be cancelled, so only such a request is remembered. */
  async #await(answer: Promise<string>, call: RpcRequest, to: Replier): Promise<void> {
    const session = call.exchange.keepSession();
    const limiter = call.endless ? undefined : call.caller.limiter;
    session?.calls.add(call);
    this.running.add(call);
    if (limiter) limiter.running++;
    if (call.revision === MODERN) call.exchange.onHangUp(() => call.cancel());
    try {
      const result = await answer;
      to.reply(call.cancelled ? undefined : resultJson(call.id, result), 200);
    } catch (error) {
      if (call.cancelled) to.reply(undefined, 200);
      else fail(call.id, error instanceof McpError ? inEraOf(call, error) : error, to);
    } finally {
      call.markAnswered();
      session?.calls.delete(call);
      this.running.delete(call);
      if (limiter) limiter.running--;
    }
  }
}
