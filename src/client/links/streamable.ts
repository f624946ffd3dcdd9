import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../../base/backoff.ts';
import { isObject } from '../../base/json.ts';
import { CODE } from '../../protocol/jsonrpc.ts';
import { type Headers, HttpFailure, type Link, type LinkListener, Undelivered } from '../link.ts';
import { deliver } from '../messages.ts';
import type { RemoteResponse } from './http/response.ts';
import type { Remote } from './remote.ts';

const RETRY_MS = 1000;
const MIN_RETRY_MS = 100;
const MAX_RETRY_MS = 60_000;
const MAX_RESUME_FAILURES = 3;
const CLOSE_TIMEOUT_MS = 500;
const SESSION_CHECK_MS = 5000;
const SESSION_CHECK = '{"jsonrpc":"2.0","id":"session-check","method":"ping"}';
const UNKNOWN_METHOD: RegExp = new RegExp(`"code"\\s*:\\s*${CODE.unknownMethod}`);
/** Statuses that concern Pinion's own hop. Their headers say more than a JSON-RPC error in the body does. */
const HOP_STATUSES: readonly number[] = [401, 403, 407, 413, 429];

/** How far a stream has been read, and when its server wants it opened again. */
interface StreamState {
  lastId: string | undefined;
  retryMs: number;
  answered: boolean;
}

const mayPass = (error: unknown): boolean => !(error instanceof HttpFailure) || error.mayPass;

const brokenStream = (sequel: string = ''): HttpFailure =>
  new HttpFailure(`its stream broke before the answer${sequel}`, { mayHaveRun: true });

/** The Streamable HTTP transport, both stateless and with the sessions of legacy revisions. */
export class StreamableLink implements Link {
  readonly isStreamable: boolean = true;
  readonly url: URL;
  readonly #remote: Remote;
  readonly #listener: LinkListener;
  readonly #openStreams: Map<number | 'listen', AbortController> = new Map();
  #inSession = false;
  /** The headers of the session's latest message, which name its revision. */
  #sessionHeaders: Headers = {};

  constructor(remote: Remote, listener: LinkListener) {
    this.url = remote.url;
    this.#remote = remote;
    this.#listener = listener;
  }

  async send(json: string, id: number | undefined, headers: Headers): Promise<void> {
    const controller = new AbortController();
    if (id !== undefined) this.#openStreams.set(id, controller);
    if (this.#inSession) this.#sessionHeaders = headers;
    try {
      const response = await this.#post(json, headers, controller.signal);
      if (id !== undefined) await this.#readAnswer(response, id, headers, controller.signal);
      else if (response.status < 300) response.discard();
      else throw await this.#remote.failure(response);
    } catch (error) {
      if (id === undefined) this.#remote.warn('did not take a message', error as Error);
      else this.#listener.failed(id, error as Error);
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
    // Listening rejects only when it is aborted.
    this.#keepListening(headers, controller.signal).catch(() => {});
  }

  async close(): Promise<void> {
    for (const controller of this.#openStreams.values()) controller.abort();
    if (this.#inSession) {
      const signal = AbortSignal.timeout(CLOSE_TIMEOUT_MS);
      await this.#remote.fetch({ method: 'DELETE', headers: this.#sessionHeaders, signal }).catch(() => {});
    }
    this.#remote.close();
  }

  #post(body: string, headers: Headers, signal: AbortSignal): Promise<RemoteResponse> {
    const allHeaders = { ...headers, Accept: 'application/json, text/event-stream' };
    return this.#remote.fetch({ method: 'POST', headers: allHeaders, body, signal });
  }

  async #readAnswer(response: RemoteResponse, id: number, headers: Headers, signal: AbortSignal): Promise<void> {
    const { status } = response;
    const isInitialize = !('MCP-Protocol-Version' in headers);
    if (isInitialize && status === 200) this.#inSession = this.#remote.joinSession(response);
    if (response.isEventStream) return this.#readUntilAnswered(response, id, headers, signal);
    const body = await response.bytes((bytes) => this.#listener.holding(id, bytes));
    if (status === 200 && deliver(this.#listener, body, id)) return;

    const failure = await this.#remote.failure(response, body);
    const mayBeForgotten = this.#inSession && (status === 400 || status === 404);
    if (mayBeForgotten && (status === 404 || (await this.#hasLostSession(headers)))) {
      throw new Undelivered(failure.message);
    }
    if (status >= 400 && status < 500 && !HOP_STATUSES.includes(status)) {
      const message = this.#listener.parse(body.toString(), id);
      if (isObject(message) && message.id === id) this.#listener.received(message, id);
    }
    // The failure reaches the request only if the body has not answered it.
    throw failure;
  }

  /** Many servers say 400, and not 404, of a session that they have forgotten. A ping tells that from a bad request. */
  async #hasLostSession(headers: Headers): Promise<boolean> {
    try {
      const response = await this.#post(SESSION_CHECK, headers, AbortSignal.timeout(SESSION_CHECK_MS));
      if ([400, 404].includes(response.status)) return !UNKNOWN_METHOD.test((await response.firstBytes()).toString());
      response.discard();
      return false;
    } catch {
      return false;
    }
  }

  /** A legacy server may close a stream before the answer, and expects the client to resume it. */
  async #readUntilAnswered(first: RemoteResponse, id: number, headers: Headers, signal: AbortSignal): Promise<void> {
    const state: StreamState = { lastId: undefined, retryMs: RETRY_MS, answered: false };
    const isStateless = 'Mcp-Method' in headers;
    await this.#readEvents(first, id, state, false);
    while (!state.answered) {
      if (state.lastId === undefined || isStateless) throw brokenStream();
      await this.#readEvents(await this.#resume(headers, state, signal), id, state, true);
    }
  }

  async #resume(headers: Headers, state: StreamState, signal: AbortSignal): Promise<RemoteResponse> {
    for (let tries = 1; ; tries++) {
      await sleep(state.retryMs, undefined, { signal });
      try {
        return await this.#openEventStream(headers, state, signal);
      } catch (error) {
        if (tries < MAX_RESUME_FAILURES && mayPass(error)) continue;
        throw brokenStream(`, and then ${(error as Error).message}`);
      }
    }
  }

  /** Reads the stream of messages that belong to no request. The stream is optional, so its troubles fail no call. */
  async #keepListening(headers: Headers, signal: AbortSignal): Promise<void> {
    const state: StreamState = { lastId: undefined, retryMs: RETRY_MS, answered: false };
    let failures = 0;
    let hasWorked = false;
    for (let isFirstTry = true; ; isFirstTry = false) {
      try {
        const response = await this.#openEventStream(headers, state, signal);
        const isResumed = failures === 0 && state.lastId !== undefined;
        if (!isFirstTry && !isResumed) this.#listener.reopened();
        hasWorked = true;
        failures = 0;
        await this.#readEvents(response, undefined, state, false);
      } catch (error) {
        signal.throwIfAborted();
        if (!mayPass(error)) {
          const isLost = !isFirstTry && this.#inSession && (await this.#hasLostSession(headers));
          if (isLost) return this.#listener.closed(`its session ended: ${(error as Error).message}`);
          // A server need not offer this stream.
          if (!hasWorked) return;
        }
        if (failures === 0) this.#remote.warn('has no stream for notifications just now', error as Error);
        failures++;
      }
      const firstMs = Math.max(state.retryMs, MIN_RETRY_MS);
      await sleep(backoffMs({ firstMs, mostMs: MAX_RETRY_MS }, failures), undefined, { signal });
    }
  }

  async #openEventStream(headers: Headers, { lastId }: StreamState, signal: AbortSignal): Promise<RemoteResponse> {
    const resumption: Headers = lastId === undefined ? {} : { 'Last-Event-ID': lastId };
    const allHeaders = { ...headers, ...resumption, Accept: 'text/event-stream' };
    const response = await this.#remote.fetch({ method: 'GET', headers: allHeaders, signal });
    if (!response.isEventStream) throw await this.#remote.failure(response);
    return response;
  }

  #readEvents(
    response: RemoteResponse,
    via: number | undefined,
    state: StreamState,
    isResumed: boolean,
  ): Promise<void> {
    return response.events({
      onEvent: ({ id, data }): boolean => {
        state.lastId = id ?? state.lastId;
        if (deliver(this.#listener, data, via)) state.answered = true;
        return state.answered && isResumed;
      },
      onRetry: (ms): void => {
        state.retryMs = Math.min(ms, MAX_RETRY_MS);
      },
      holding: via === undefined ? undefined : (bytes): void => this.#listener.holding(via, bytes),
    });
  }
}
