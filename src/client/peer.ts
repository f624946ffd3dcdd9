import { exactAt, stringifyExact, withDigitsOf } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { ClientRequest, LogLevel } from '../core/client.ts';
import { LOG_LEVELS } from '../core/client.ts';
import { McpError } from '../core/errors.ts';
import { type Span, traceHeaders } from '../core/span.ts';
import { CODE, notificationJson } from '../protocol/jsonrpc.ts';
import { META, MODERN, type Revision } from '../protocol/revisions.ts';
import { elicitationsIn } from '../protocol/url-elicitation.ts';
import { withMeta } from './hop-fields.ts';
import { LARGE_MESSAGE_LENGTH, parseWithinLimits, readBulkyAnswer } from './large-messages.ts';
import type { Headers, Link, LinkListener, OpenLink } from './link.ts';
import { canStringify, idAnsweredBy, requestJson, serverError, tryParseJson } from './messages.ts';
import { type OpenRequest, OpenRequests, type RequestOptions } from './open-requests.ts';
import { ELICITATION_COMPLETE, Questions, type RootsSource } from './questions.ts';

export interface PeerListener extends RootsSource {
  /** Gets the notifications that belong to no request. */
  notified(method: string, params: JsonObject): void;
  closed(reason: string, cause?: unknown): void;
}

/** The client's end of JSON-RPC, shared by many callers. Routes each message to the caller it belongs to. */
export class Peer implements LinkListener {
  readonly link: Link;
  readonly requests: OpenRequests = new OpenRequests((id, why) => this.cancel(id, why));
  readonly questions: Questions;
  /** Tells when notifications may have been missed. */
  readonly reopenings: Listeners = new Listeners();
  /** Sent with every message. */
  headers: Headers = {};
  closedBecause: string | undefined;
  readonly #name: string;
  readonly #listener: PeerListener;
  #lastId = 0;

  constructor(name: string, open: OpenLink, listener: PeerListener) {
    this.#name = name;
    this.#listener = listener;
    this.questions = new Questions(this.requests, listener);
    this.link = open(this);
  }

  /** The id that the next request will get, which is also its progress token. */
  get nextId(): number {
    return this.#lastId + 1;
  }

  agreeOn(revision: Revision): void {
    this.headers = { 'MCP-Protocol-Version': revision };
  }

  /** Rejects with an `McpError` if the server answers with an error. */
  request(method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject> {
    const span = options.context?.span;
    return span ? this.#requestUnder(span, method, params, options) : this.#request(method, params, options);
  }

  #requestUnder(parent: Span, method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject> {
    const revision = this.headers['MCP-Protocol-Version'];
    const span = parent.toServer({ server: this.#name, url: this.link.url, revision, id: this.nextId, method, params });
    const { fields } = span;
    const answer = fields
      ? this.#request(method, withMeta(params, fields), {
          ...options,
          headers: { ...options.headers, ...traceHeaders(fields) },
        })
      : this.#request(method, params, options);
    answer.then(span.answered, span.failed);
    return answer;
  }

  #request(method: string, params: JsonObject, options: RequestOptions): Promise<JsonObject> {
    const { headers, context } = options;
    return new Promise((resolve, reject) => {
      if (this.closedBecause !== undefined) throw new Error(this.closedBecause);
      if (context?.isCancelled) throw new Error('the call was cancelled');
      const id = ++this.#lastId;
      const json = requestJson(id, method, params);
      if (json.length > LARGE_MESSAGE_LENGTH) context?.caller.account.budget.turnover.emit(4 * json.length);
      this.requests.add(id, options, resolve, reject);
      void this.link.send(json, id, headers ? { ...this.headers, ...headers } : this.headers);
    });
  }

  notify(method: string, params?: JsonObject): Promise<void> | undefined {
    return this.link.send(notificationJson(method, params), undefined, this.headers);
  }

  cancel(id: number, why: Error): void {
    const request = this.requests.remove(id);
    if (!request) return;
    request.reject(why);
    this.link.abandon?.(id);
    const cancelsByHangingUp = this.headers['MCP-Protocol-Version'] === MODERN && this.link.isStreamable;
    if (!cancelsByHangingUp) void this.notify('notifications/cancelled', { requestId: id });
    if (request.options.context) this.requests.attribution.abandon(id, request);
  }

  received(message: unknown, via: number | undefined): void {
    if (!Array.isArray(message)) this.#route(message, via);
    else for (const item of message) this.#route(item, via);
  }

  receivedBulky(id: number, bytes: Buffer): void {
    this.requests.receivedCount++;
    const request = this.#answered(id);
    if (request === undefined) return;
    readBulkyAnswer(bytes, request.options)
      .then((answer) => this.#settle(request, answer as JsonObject))
      .catch(request.reject);
  }

  parse(json: string, via: number | undefined): unknown {
    if (json.length <= LARGE_MESSAGE_LENGTH) return tryParseJson(json);
    const id = via ?? idAnsweredBy(json);
    try {
      return parseWithinLimits(json, this.requests.get(id)?.options.context);
    } catch (error) {
      if (id !== undefined) this.failed(id, error as Error);
      else log('warning', `a message from the server ${this.#name} was left out: ${(error as Error).message}`);
      return undefined;
    }
  }

  holding(id: number, bytes: number): void {
    const request = this.requests.get(id);
    if (!request?.options.context) return;
    request.hold ??= request.options.context.openHold();
    request.hold.takeForResult(bytes - request.hold.bytes);
  }

  failed(id: number, error: Error): void {
    this.requests.remove(id)?.reject(error);
  }

  reopened(): void {
    this.reopenings.emit();
  }

  closed(reason: string, cause?: unknown): void {
    if (this.closedBecause !== undefined) return;
    this.closedBecause = reason;
    this.#listener.closed(reason, cause);
    this.requests.failAll(reason, cause);
  }

  #route(message: unknown, via: number | undefined): void {
    if (!isObject(message)) return;
    this.requests.receivedCount++;
    const { id, method } = message;
    if (typeof method === 'string') {
      const params = isObject(message.params) ? message.params : {};
      if (typeof id === 'string' || typeof id === 'number') void this.#answer(message, { method, params }, via);
      else this.#onNotification(method, params, via);
    } else if (message.result !== undefined || message.error !== undefined) {
      const request = this.#answered(typeof id === 'string' ? Number(id) : (id ?? via));
      if (request) this.#settle(request, message);
    }
  }

  #answered(id: unknown): OpenRequest | undefined {
    const request = this.requests.remove(id);
    if (request === undefined) this.requests.attribution.answeredLate(id);
    return request;
  }

  #settle({ options, resolve, reject }: OpenRequest, { result, error }: JsonObject): void {
    if (isObject(error)) {
      const client = options.context?.client;
      if (client) for (const link of elicitationsIn(error)) this.questions.linkAsked(link, client);
      reject(serverError(error));
    } else if (isObject(result)) resolve(options.present?.(result) ?? result);
    else if (typeof error === 'string') reject(new McpError(CODE.internal, error));
    else reject(new Error('its answer is not an object'));
  }

  async #answer(message: JsonObject, question: ClientRequest, via: number | undefined): Promise<void> {
    const response = await this.questions.answer(question, via);
    if (this.closedBecause !== undefined) return;
    const json = stringifyExact(withDigitsOf(message, { jsonrpc: '2.0', id: message.id, ...response }));
    void this.link.send(json, undefined, this.headers);
  }

  #onNotification(method: string, params: JsonObject, via: number | undefined): void {
    if (method === 'notifications/progress') this.#relayProgress(params);
    else if (method === 'notifications/message') this.#relayLog(params, via);
    else if (method === ELICITATION_COMPLETE) this.questions.linkCompleted(params);
    else if (method === 'notifications/subscriptions/acknowledged') this.#acknowledge(params, via);
    else this.#listener.notified(method, params);
  }

  #acknowledge({ _meta, notifications }: JsonObject, via: number | undefined): void {
    const id = via ?? Number(scalarText(isObject(_meta) ? _meta[META.subscriptionId] : undefined));
    this.requests.get(id)?.options.onAcknowledged?.(isObject(notifications) ? notifications : {});
  }

  #relayProgress(params: JsonObject): void {
    const { progressToken, progress, total, message } = params;
    const request = this.requests.get(progressToken);
    if (!request?.options.context || typeof progress !== 'number') return;
    this.requests.restartLimit(request);
    request.options.context.progress(
      progress,
      typeof message === 'string' ? message : undefined,
      typeof total === 'number' ? total : undefined,
      params,
    );
  }

  #relayLog(params: JsonObject, via: number | undefined): void {
    const { level, logger } = params;
    const data = exactAt(params, 'data') ?? null;
    if (!LOG_LEVELS.includes(level as LogLevel) || !canStringify(data)) return;
    const context = this.requests.callBehind('log', via)?.options.context;
    context?.log(level as LogLevel, typeof logger === 'string' ? logger : this.#name, data);
  }
}
