import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { isObject } from '../../base/json.ts';
import type { Headers, Link, LinkListener } from '../link.ts';
import { isEventStream, jsonIn, type Remote, statusError } from './remote.ts';

const RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;
const GOODBYE_MS = 500;

/** How far a stream has been read, and when its server wants it opened again. */
interface Position {
  lastId: string | undefined;
  retryMs: number;
  answered: boolean;
}

/** Streamable HTTP, of either era. */
export class StreamableLink implements Link {
  readonly isStreamable: boolean = true;
  readonly #remote: Remote;
  readonly #listener: LinkListener;
  readonly #open: Map<number | 'standing', AbortController> = new Map();
  #session: Headers = {};

  constructor(remote: Remote, listener: LinkListener) {
    this.#remote = remote;
    this.#listener = listener;
  }

  async send(json: string, id: number | undefined, headers: Headers): Promise<void> {
    const controller = new AbortController();
    if (id !== undefined) this.#open.set(id, controller);
    try {
      const all = { ...headers, ...this.#session, Accept: 'application/json, text/event-stream' };
      const response = await this.#remote.fetch('POST', all, json, controller.signal);
      if (id === undefined) response.resume();
      else await this.#readAnswer(response, id, headers, controller.signal);
    } catch (error) {
      if (id !== undefined) this.#listener.failed(id, error as Error);
    } finally {
      if (id !== undefined) this.#open.delete(id);
    }
  }

  abandon(id: number): void {
    this.#open.get(id)?.abort();
  }

  listen(headers: Headers): void {
    const controller = new AbortController();
    this.#open.set('standing', controller);
    void this.#stand(headers, controller.signal);
  }

  async close(): Promise<void> {
    for (const controller of this.#open.values()) controller.abort();
    if ('Mcp-Session-Id' in this.#session)
      await this.#remote.fetch('DELETE', this.#session, undefined, AbortSignal.timeout(GOODBYE_MS)).catch(() => {});
    this.#remote.close();
  }

  async #readAnswer(response: IncomingMessage, id: number, headers: Headers, signal: AbortSignal): Promise<void> {
    const {
      statusCode: status = 0,
      headers: { 'mcp-session-id': sessionId },
    } = response;
    const inSession = 'Mcp-Session-Id' in this.#session;
    // Only initialize is sent with no version.
    if (typeof sessionId === 'string' && !('MCP-Protocol-Version' in headers))
      this.#session = { 'Mcp-Session-Id': sessionId };
    if (status === 200 && isEventStream(response)) return this.#follow(response, id, headers, signal);
    const message = jsonIn(await this.#remote.text(response));
    // In a session, 400 and 404 mean that the server has forgotten it. A stateless error has the request's id.
    const isAnswer =
      status === 200 ||
      (!inSession && status < 500 && status !== 401 && status !== 403 && isObject(message) && message.id === id);
    if (isAnswer) this.#listener.received(message, id);
    throw statusError(status);
  }

  /** A legacy server may close a stream early, to have it taken up again. */
  async #follow(first: IncomingMessage, id: number, headers: Headers, signal: AbortSignal): Promise<void> {
    const position: Position = { lastId: undefined, retryMs: RETRY_MS, answered: false };
    await this.#read(first, id, position);
    while (!position.answered) {
      const broke = new Error('its stream broke before the answer');
      if (position.lastId === undefined || 'Mcp-Method' in headers) throw broke;
      await sleep(position.retryMs, undefined, { signal });
      const response = await this.#get(headers, position, signal).catch(() => undefined);
      if (response?.statusCode !== 200) throw broke;
      await this.#read(response, id, position, true);
    }
  }

  async #stand(headers: Headers, signal: AbortSignal): Promise<void> {
    const position: Position = { lastId: undefined, retryMs: RETRY_MS, answered: false };
    for (let worked = false; !signal.aborted; worked = true) {
      try {
        const response = await this.#get(headers, position, signal);
        if (response.statusCode !== 200 || !isEventStream(response))
          throw statusError(response.resume().statusCode ?? 0);
        await this.#read(response, undefined, position);
        await sleep(position.retryMs, undefined, { signal });
      } catch (error) {
        // A server need not offer this stream, but one that stops offering it has restarted or gone.
        if (worked && !signal.aborted) this.#listener.closed((error as Error).message);
        return;
      }
    }
  }

  #get(headers: Headers, { lastId }: Position, signal: AbortSignal): Promise<IncomingMessage> {
    const resumption: Headers = lastId === undefined ? {} : { 'Last-Event-ID': lastId };
    return this.#remote.fetch(
      'GET',
      { ...headers, ...this.#session, ...resumption, Accept: 'text/event-stream' },
      undefined,
      signal,
    );
  }

  #read(
    response: IncomingMessage,
    via: number | undefined,
    position: Position,
    isResumed: boolean = false,
  ): Promise<void> {
    return this.#remote.events(
      response,
      ({ id, data }) => {
        const message = jsonIn(data);
        position.lastId = id ?? position.lastId;
        position.answered ||= isObject(message) && message.id === via && message.method === undefined;
        this.#listener.received(message, via);
        if (position.answered && isResumed) response.destroy();
      },
      (ms) => {
        position.retryMs = Math.min(ms, MAX_RETRY_MS);
      },
    );
  }
}
