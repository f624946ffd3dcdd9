import type { JsonText } from '../../base/json-bytes.ts';
import type { Caller } from '../../core/caller.ts';
import type { Exchange, Handshake } from '../../protocol/exchange.ts';
import { errorJson, type RpcError } from '../../protocol/jsonrpc.ts';
import type { Admitted, Endpoint } from './endpoint.ts';
import { type Body, type Header, type HttpCall, KEEP_ALIVE } from './engine.ts';
import type { EventStream } from './event-streams.ts';
import type { McpHead } from './mcp-head.ts';
import type { BodyReceiver } from './request-body.ts';
import { challenge, jsonHeaders, RETRY_SOON, sendToCaller } from './respond.ts';
import { type HttpSession, newSessionId } from './sessions.ts';

/** A Streamable HTTP POST, whose answer is JSON, unless a notification has to go first. */
export class PostExchange implements Exchange, BodyReceiver {
  readonly hasOwnStream: boolean = true;
  readonly caller: Caller;
  readonly headers: McpHead;
  readonly #endpoint: Endpoint;
  readonly #request: Admitted;
  readonly #call: HttpCall;
  #responseHeaders: readonly Header[];
  #stream: EventStream | undefined;

  constructor(endpoint: Endpoint, request: Admitted, head: McpHead) {
    this.#endpoint = endpoint;
    this.#request = request;
    this.#call = request.call;
    this.#responseHeaders = request.cors;
    this.caller = request.caller;
    this.headers = head;
  }

  get httpHeaders(): ReadonlyMap<string, string> {
    return this.#call.headers;
  }

  get handshake(): Handshake | undefined {
    return this.headers.handshake;
  }

  get session(): HttpSession | undefined {
    return this.#endpoint.sessions.find(this.caller, this.headers.sessionId);
  }

  onBody(body: Body): void {
    this.#endpoint.dispatcher.receive(body, this);
  }

  onRefused(reason: RpcError): void {
    if (reason.status !== 401) this.#endpoint.dispatcher.overLimit(this.caller, reason);
    this.reply(errorJson(undefined, reason), reason.status);
  }

  keepSession(): HttpSession | undefined {
    const { sessionId } = this.headers;
    return sessionId === '' ? undefined : this.#endpoint.sessions.keep(this.caller, sessionId);
  }

  keepHandshake(handshake: Handshake): void {
    this.#responseHeaders = [...this.#responseHeaders, ['Mcp-Session-Id', newSessionId(handshake)]];
  }

  holdOpen(): void {
    this.#endpoint.streams.checkRoom(this.caller);
    this.#openStream();
  }

  keepAlive(): void {
    if (this.#stream || this.#call.isOver || !this.headers.takesEvents) return;
    this.#openStream();
    // The headers leave only with the first write.
    this.#call.write(KEEP_ALIVE);
  }

  notify(json: string): boolean {
    if (!this.#stream && !this.headers.takesEvents) return false;
    this.#openStream().send(json);
    return true;
  }

  reply(json: JsonText | undefined, status: number, omitsAdvice = false): void {
    if (json === undefined) this.#replyWithNothing(status);
    else if (this.#stream || (status === 200 && this.headers.takesOnlyEvents)) {
      const stream = this.#openStream();
      stream.send(json);
      stream.end();
    } else {
      const advice = status === 200 || omitsAdvice ? undefined : this.#adviceAfter(status);
      const headers = advice ? [...this.#responseHeaders, advice] : this.#responseHeaders;
      sendToCaller(this.#request, status, jsonHeaders(headers), json);
    }
  }

  onHangUp(listener: () => void): void {
    // The request may have waited for its turn, and the caller hung up meanwhile.
    if (this.#call.isOver) listener();
    else this.#call.onHangUp(listener);
  }

  /** A notification is accepted. A cancelled request gets a stream that ends with no answer in it. */
  #replyWithNothing(status: number): void {
    if (this.#stream || (status === 200 && this.headers.takesEvents)) {
      const stream = this.#openStream();
      this.#call.write(KEEP_ALIVE);
      stream.end();
    } else this.#call.send(202, this.#responseHeaders, '');
  }

  /** What tells a client how to go on. */
  #adviceAfter(status: number): Header | undefined {
    if (status === 401) return challenge(this.#endpoint, this.#call, 'invalid_token');
    if (status === 403) return challenge(this.#endpoint, this.#call, 'insufficient_scope');
    return status === 429 ? RETRY_SOON : undefined;
  }

  #openStream(): EventStream {
    this.#stream ??= this.#endpoint.streams.open(this.#call, this.caller, this.#responseHeaders);
    return this.#stream;
  }
}
