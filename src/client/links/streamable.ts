import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { isObject } from '../../base/json.ts';
import type { Headers, Link, LinkListener } from '../link.ts';
import { isEventStream, type Remote, statusError } from './remote.ts';

const RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;
const CLOSE_TIMEOUT_MS = 500;

/** How far a stream has been read, and when its server wants it opened again. */
interface StreamState {
  lastId: string | undefined;
  retryMs: number;
  answered: boolean;
}

/** The Streamable HTTP transport, both stateless and with the sessions of legacy revisions. */
export class StreamableLink implements Link {
  readonly isStreamable: boolean = true;
  readonly #remote: Remote;
  readonly #listener: LinkListener;
  readonly #openStreams: Map<number | 'listen', AbortController> = new Map();
  #sessionHeaders: Headers = {};

  constructor(remote: Remote, listener: LinkListener) {
    this.#remote = remote;
    this.#listener = listener;
  }

  async send(json: string, id: number | undefined, headers: Headers): Promise<void> {
    const controller = new AbortController();
    if (id !== undefined) this.#openStreams.set(id, controller);
    try {
      const allHeaders = { ...headers, ...this.#sessionHeaders, Accept: 'application/json, text/event-stream' };
      const response = await this.#remote.fetch('POST', allHeaders, json, controller.signal);
      if (id === undefined) response.resume();
      else await this.#readAnswer(response, id, headers, controller.signal);
    } catch (error) {
      if (id !== undefined) this.#listener.failed(id, error as Error);
    } finally {
      if (id !== undefined) this.#openStreams.delete(id);
    }
  }

  abandon(id: number): void {
    this.#openStreams.get(id)?.abort();
  }

  listen(headers: Headers): void {
    const controller = new AbortController();
    this.#openStreams.set('listen', controller);
    void this.#keepListening(headers, controller.signal);
  }

  async close(): Promise<void> {
    for (const controller of this.#openStreams.values()) controller.abort();
    if ('Mcp-Session-Id' in this.#sessionHeaders) {
      await this.#remote
        .fetch('DELETE', this.#sessionHeaders, undefined, AbortSignal.timeout(CLOSE_TIMEOUT_MS))
        .catch(() => {});
    }
    this.#remote.close();
  }

  async #readAnswer(response: IncomingMessage, id: number, headers: Headers, signal: AbortSignal): Promise<void> {
    const status = response.statusCode ?? 0;
    const sessionId = response.headers['mcp-session-id'];
    const inSession = 'Mcp-Session-Id' in this.#sessionHeaders;
    // Only initialize is sent with no version.
    if (typeof sessionId === 'string' && !('MCP-Protocol-Version' in headers)) {
      this.#sessionHeaders = { 'Mcp-Session-Id': sessionId };
    }
    if (status === 200 && isEventStream(response)) return this.#readUntilAnswered(response, id, headers, signal);
    const json = await this.#remote.text(response, (bytes) => this.#listener.holding(id, bytes));
    const message = this.#listener.parse(json, id);
    // In a session, 400 and 404 mean that the server has forgotten it. A stateless error has the request's id.
    const mayBeRpcError = !inSession && status < 500 && status !== 401 && status !== 403;
    const isAnswer = status === 200 || (mayBeRpcError && isObject(message) && message.id === id);
    if (isAnswer) this.#listener.received(message, id);
    // This fails the request only if the body has not answered it.
    throw statusError(status);
  }

  /** A legacy server may close a stream before the answer, and expects the client to resume it. */
  async #readUntilAnswered(first: IncomingMessage, id: number, headers: Headers, signal: AbortSignal): Promise<void> {
    const state: StreamState = { lastId: undefined, retryMs: RETRY_MS, answered: false };
    await this.#readEvents(first, id, state);
    while (!state.answered) {
      const brokenStream = new Error('its stream broke before the answer');
      const isStateless = 'Mcp-Method' in headers;
      if (state.lastId === undefined || isStateless) throw brokenStream;
      await sleep(state.retryMs, undefined, { signal });
      const response = await this.#openEventStream(headers, state, signal).catch(() => undefined);
      if (response?.statusCode !== 200) throw brokenStream;
      await this.#readEvents(response, id, state, true);
    }
  }

  /** Reads the stream of messages that belong to no request, and reopens it whenever it ends. */
  async #keepListening(headers: Headers, signal: AbortSignal): Promise<void> {
    const state: StreamState = { lastId: undefined, retryMs: RETRY_MS, answered: false };
    let hasWorked = false;
    while (!signal.aborted) {
      try {
        const response = await this.#openEventStream(headers, state, signal);
        if (response.statusCode !== 200 || !isEventStream(response)) {
          response.resume();
          throw statusError(response.statusCode ?? 0);
        }
        await this.#readEvents(response, undefined, state);
        await sleep(state.retryMs, undefined, { signal });
        hasWorked = true;
      } catch (error) {
        // A server need not offer this stream, but one that stops offering it has restarted or gone.
        if (hasWorked && !signal.aborted) this.#listener.closed((error as Error).message);
        return;
      }
    }
  }

  #openEventStream(headers: Headers, { lastId }: StreamState, signal: AbortSignal): Promise<IncomingMessage> {
    const resumption: Headers = lastId === undefined ? {} : { 'Last-Event-ID': lastId };
    return this.#remote.fetch(
      'GET',
      { ...headers, ...this.#sessionHeaders, ...resumption, Accept: 'text/event-stream' },
      undefined,
      signal,
    );
  }

  #readEvents(
    response: IncomingMessage,
    via: number | undefined,
    state: StreamState,
    isResumed: boolean = false,
  ): Promise<void> {
    return this.#remote.events(
      response,
      ({ id, data }) => {
        const message = this.#listener.parse(data, via);
        state.lastId = id ?? state.lastId;
        if (isObject(message) && message.id === via && message.method === undefined) state.answered = true;
        this.#listener.received(message, via);
        if (state.answered && isResumed) response.destroy();
      },
      (ms) => {
        state.retryMs = Math.min(ms, MAX_RETRY_MS);
      },
      via === undefined ? undefined : (bytes) => this.#listener.holding(via, bytes),
    );
  }
}
