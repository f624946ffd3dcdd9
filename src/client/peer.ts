import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import type { ClientRequest, LogLevel } from '../core/client.ts';
import { LOG_LEVELS } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import { isClientRequest } from '../protocol/capabilities.ts';
import { CODE, isRequestId, notificationJson } from '../protocol/jsonrpc.ts';
import { Attribution, type SharedCall } from './attribution.ts';
import { type Headers, type Link, type LinkListener, type OpenLink, TimedOut } from './link.ts';

export interface PeerListener {
  /** For what belongs to no request. */
  notified(method: string, params: JsonObject): void;
  closed(reason: string): void;
}

export interface RequestOptions {
  /** 0 is for ever. */
  timeoutMs: number;
  headers?: Headers;
  /** Whose request it is, if not Pinion's own. */
  context?: CallContext;
}

interface Pending extends RequestOptions, SharedCall {
  resolve(result: JsonObject): void;
  reject(error: Error): void;
  timer: NodeJS.Timeout | undefined;
  /** The count of messages that had been received when it was sent. */
  heard: number;
  /** Questions that its caller has yet to answer. The clock stands still for those. */
  questions: number;
  stopListening: (() => void) | undefined;
}

/** JSON can be read that is too deep to be written. */
function isWritable(value: unknown): boolean {
  try {
    return JSON.stringify(value) !== undefined;
  } catch {
    return false;
  }
}

/** The client's end of JSON-RPC, shared by many callers. It gives each only what is theirs. */
export class Peer implements LinkListener {
  readonly link: Link;
  readonly attribution: Attribution = new Attribution();
  /** Sent with every message. */
  headers: Headers = {};
  /** In the stateless era over HTTP, hanging up is the way to cancel. */
  cancelsByHangingUp = false;
  closedBecause: string | undefined;
  readonly #name: string;
  readonly #listener: PeerListener;
  readonly #pending: Map<unknown, Pending> = new Map();
  #lastId = 0;
  #heard = 0;

  constructor(name: string, open: OpenLink, listener: PeerListener) {
    this.#name = name;
    this.#listener = listener;
    this.link = open(this);
  }

  /** Also the token for its progress. */
  get nextId(): number {
    return this.#lastId + 1;
  }

  /** Rejects with an `McpError` if the server answers with an error. */
  request(method: string, params: JsonObject, { timeoutMs, headers, context }: RequestOptions): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      if (this.closedBecause !== undefined) throw new Error(this.closedBecause);
      if (context?.isCancelled) throw new Error('the call was cancelled');
      const id = ++this.#lastId;
      const json = JSON.stringify({ jsonrpc: '2.0', id, method, params });
      const timer = timeoutMs > 0 ? setTimeout(() => this.#timeOut(id), timeoutMs) : undefined;
      const stopListening = context?.onCancel(() => this.cancel(id, new Error('the call was cancelled')));
      if (context) this.attribution.usedBy(context.caller.id);
      this.#pending.set(id, {
        client: context?.client?.identity ?? context ?? this,
        sentAt: performance.now(),
        timeoutMs,
        context,
        resolve,
        reject,
        timer,
        heard: this.#heard,
        questions: 0,
        stopListening,
      });
      void this.link.send(json, id, headers ? { ...this.headers, ...headers } : this.headers);
    });
  }

  notify(method: string, params?: JsonObject): Promise<void> | undefined {
    return this.link.send(notificationJson(method, params), undefined, this.headers);
  }

  cancel(id: number, why: Error): void {
    const pending = this.#take(id);
    if (!pending) return;
    pending.reject(why);
    this.link.abandon?.(id);
    if (!this.cancelsByHangingUp) void this.notify('notifications/cancelled', { requestId: id });
    if (pending.context) this.attribution.abandon(id, pending);
  }

  received(message: unknown, via: number | undefined): void {
    for (const one of Array.isArray(message) ? message : [message]) {
      if (!isObject(one)) continue;
      this.#heard++;
      const { id, method } = one;
      const params = isObject(one.params) ? one.params : {};
      if (typeof method !== 'string') this.#settle(id ?? via, one);
      else if (isRequestId(id)) void this.#answer(id, { method, params }, via);
      else this.#notified(method, params, via);
    }
  }

  failed(id: number, error: Error): void {
    this.#take(id)?.reject(error);
  }

  closed(reason: string): void {
    if (this.closedBecause !== undefined) return;
    this.closedBecause = reason;
    this.#listener.closed(reason);
    for (const id of this.#pending.keys()) this.#take(id)?.reject(new Error(reason));
  }

  #take(id: unknown): Pending | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    clearTimeout(pending?.timer);
    pending?.stopListening?.();
    if (pending?.context) this.attribution.ended(pending);
    return pending;
  }

  #settle(id: unknown, { result, error }: JsonObject): void {
    if (result === undefined && error === undefined) return;
    const number = typeof id === 'string' ? Number(id) : id;
    const pending = this.#take(number);
    if (!pending) this.attribution.answeredLate(number);
    else if (isObject(error))
      pending.reject(
        new McpError(Number(scalarText(error.code)) || CODE.internal, scalarText(error.message), error.data),
      );
    else if (isObject(result)) pending.resolve(result);
    else pending.reject(new Error('its answer is not an object'));
  }

  #timeOut(id: number): void {
    const pending = this.#pending.get(id) as Pending;
    if (pending.questions === 0) this.cancel(id, new TimedOut(pending.timeoutMs, pending.heard === this.#heard));
  }

  /** The callers' requests that await an answer, oldest first. */
  #callsInFlight(): Pending[] {
    return [...this.#pending.values()].filter(({ context }) => context);
  }

  #notified(method: string, params: JsonObject, via: number | undefined): void {
    const { progressToken, progress, total, message, level, logger, data = null } = params;
    if (method === 'notifications/progress') {
      const pending = this.#pending.get(progressToken);
      if (!pending?.context || typeof progress !== 'number') return;
      pending.timer?.refresh();
      pending.context.progress(
        progress,
        typeof message === 'string' ? message : undefined,
        typeof total === 'number' ? total : undefined,
      );
    } else if (method === 'notifications/message') {
      const call = via === undefined ? this.attribution.callForLog(this.#callsInFlight()) : this.#pending.get(via);
      if (LOG_LEVELS.includes(level as LogLevel) && isWritable(data))
        call?.context?.log(level as LogLevel, typeof logger === 'string' ? logger : this.#name, data);
    } else this.#listener.notified(method, params);
  }

  async #answer(id: string | number, question: ClientRequest, via: number | undefined): Promise<void> {
    const response = await this.#ask(question, via).then(
      (result) =>
        isWritable(result)
          ? { result }
          : { error: { code: CODE.internal, message: 'The client gave no usable answer.' } },
      ({ code, message }: McpError) => ({
        error: { code: code === CODE.missingCapability ? CODE.unknownMethod : (code ?? CODE.internal), message },
      }),
    );
    if (this.closedBecause === undefined)
      void this.link.send(JSON.stringify({ jsonrpc: '2.0', id, ...response }), undefined, this.headers);
  }

  async #ask(question: ClientRequest, via: number | undefined): Promise<unknown> {
    if (question.method === 'ping') return {};
    if (!isClientRequest(question.method) || !isWritable(question))
      throw new McpError(CODE.unknownMethod, 'Method not found.');
    const pending =
      via === undefined ? this.attribution.callForQuestion(this.#callsInFlight()) : this.#pending.get(via);
    const client = pending?.context?.client;
    if (!pending || !client)
      throw new McpError(CODE.internal, 'The gateway cannot tell which of its clients to ask. Try again.');
    pending.questions++;
    try {
      return (await client.ask({ question })).question;
    } finally {
      pending.questions--;
      pending.timer?.refresh();
    }
  }
}
