import * as http from 'node:http';
import * as https from 'node:https';
import type { EventSourceMessage } from 'eventsource-parser';
import { loadPackage } from '../../base/product.ts';
import { type Headers, Undelivered } from '../link.ts';

/** Shorter than servers' usual 5 s, so that a request is seldom sent on a connection that is being closed. */
const KEEP_ALIVE_MS = 4000;
const UNREACHABLE_CODES = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$/;

export const isEventStream = ({ headers }: http.IncomingMessage): boolean =>
  /^text\/event-stream/i.test(headers['content-type'] ?? '');

type Holding = (bytes: number) => void;

/** HTTP to one origin. Its headers are never sent to another. */
export class Remote {
  url: URL;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #headers: Headers;
  readonly #maxBytes: number;

  constructor({ url = '', headers = {} }: { url?: string; headers?: Headers }, maxBytes: number) {
    this.url = new URL(url);
    this.#client = this.url.protocol === 'https:' ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS });
    this.#headers = headers;
    this.#maxBytes = maxBytes;
  }

  /** Resolves a URL that the server gave, and refuses one on another origin. */
  within(reference: string): URL {
    const url = new URL(reference, this.url);
    if (url.origin !== this.url.origin) throw new Error('it points to another origin. Give that URL in its place');
    return url;
  }

  /** Follows one redirect, as from /mcp to /mcp/. */
  async fetch(
    method: string,
    headers: Headers,
    body?: string,
    signal?: AbortSignal,
    url: URL = this.url,
  ): Promise<http.IncomingMessage> {
    const response = await this.#send(method, headers, body, signal, url);
    const { statusCode } = response;
    const { location } = response.headers;
    if (location === undefined || (statusCode !== 307 && statusCode !== 308)) return response;
    response.resume();
    return this.#send(method, headers, body, signal, this.within(location));
  }

  /** `holding` hears how much has come, and may throw to refuse it. */
  async text(response: http.IncomingMessage, holding: Holding): Promise<string> {
    let text = '';
    for await (const part of response.setEncoding('utf8')) {
      text += part;
      if (text.length > this.#maxBytes) throw this.#tooLarge();
      holding(2 * text.length);
    }
    return text;
  }

  /** Resolves when the stream ends or breaks. */
  async events(
    response: http.IncomingMessage,
    onEvent: (event: EventSourceMessage) => void,
    onRetry?: (ms: number) => void,
    holding?: Holding,
  ): Promise<void> {
    const { createParser } = loadPackage<typeof import('eventsource-parser')>('eventsource-parser');
    let failure: unknown;
    let unfinished = 0;
    const fail = (error: unknown): void => {
      failure ??= error;
      response.destroy();
    };
    const parser = createParser({
      onEvent: (event): void => {
        unfinished = 0;
        onEvent(event);
      },
      onRetry,
      maxBufferSize: this.#maxBytes,
      onError: ({ type }): void => {
        if (type === 'max-buffer-size-exceeded') fail(this.#tooLarge());
      },
    });
    response.setEncoding('utf8').on('data', (part: string) => {
      try {
        unfinished += part.length;
        holding?.(2 * unfinished);
        if (!failure) parser.feed(part);
      } catch (error) {
        fail(error);
      }
    });
    await new Promise((resolve) => response.on('error', resolve).on('close', resolve));
    if (failure) throw failure;
  }

  close(): void {
    this.#agent.destroy();
  }

  #tooLarge(): Error {
    return new Error(`it sent a message larger than ${this.#maxBytes / 2 ** 20} MB; --max-message-mb raises that`);
  }

  #send(
    method: string,
    headers: Headers,
    body: string | undefined,
    signal: AbortSignal | undefined,
    url: URL,
  ): Promise<http.IncomingMessage> {
    const contentType = body === undefined ? {} : { 'Content-Type': 'application/json' };
    const allHeaders = { ...this.#headers, ...contentType, ...headers };
    return new Promise((resolve, reject) => {
      const request = this.#client.request(url, { method, headers: allHeaders, agent: this.#agent, signal }, resolve);
      request.on('error', (error) => reject(connectionError(error)));
      request.end(body);
    });
  }
}

function connectionError({ code = '', message }: NodeJS.ErrnoException): Error {
  if (UNREACHABLE_CODES.test(code)) return new Undelivered(`it cannot be reached (${code})`);
  return new Error(`the connection to it broke (${code || message})`);
}

/** The error for an HTTP status. Most 4xx statuses mean that the server did not act on the request. */
export function statusError(status: number): Error {
  const message = `it answered with HTTP ${status}`;
  if (status === 401 || status === 403) return new Error(`${message}; check its headers`);
  const wasTurnedAway = status >= 400 && status < 500 && status !== 429;
  return wasTurnedAway ? new Undelivered(message, status) : new Error(message);
}
