import { unescape as percentDecode } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { VERSION } from '../../../base/product.ts';
import type { Headers } from '../../link.ts';
import { CookieJar } from './cookie-jar.ts';
import { dispatcherFor, undici } from './dispatcher.ts';
import { Exchange, type Signal } from './exchange.ts';
import { connectionFailure } from './failures.ts';
import { proxyFor } from './proxy.ts';
import { RemoteResponse } from './response.ts';

const USER_AGENT = `pinion/${VERSION}`;
const SHORTEST_SECRET = 6;

export interface HttpRequest {
  method: string;
  headers: Headers;
  body?: string | Buffer;
  signal?: Signal;
}

export function lowerCased(headers: Headers): Headers {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/** The connections to one origin, and all that identifies Pinion there and must reach no other. */
export class Origin {
  readonly dispatcher: Dispatcher;
  readonly cookies: CookieJar = new CookieJar();
  sessionId: string | undefined;
  readonly #proxy: URL | undefined;
  readonly #headers: Headers;
  readonly #inUrl: string[];
  readonly #parseHeaders = undici().util.parseHeaders;

  /** Only a URL from the settings may hold a login. */
  constructor(url: URL, headers: Headers = {}) {
    this.#proxy = proxyFor(url, process.env);
    this.dispatcher = dispatcherFor(url, this.#proxy);
    this.#headers = lowerCased(headers);
    this.#inUrl = [percentDecode(url.password), ...url.searchParams.values()];
    if (!url.username && !url.password) return;
    const login = percentDecode(`${url.username}:${url.password}`);
    this.#headers.authorization ??= `Basic ${Buffer.from(login).toString('base64')}`;
  }

  get secrets(): string[] {
    const ofHeaders = Object.values(this.#headers).flatMap((value) => [value, ...value.split(' ').slice(1)]);
    const all = [...ofHeaders, ...this.#inUrl, ...this.cookies.values, this.sessionId ?? ''];
    return all.filter((secret) => secret.length >= SHORTEST_SECRET);
  }

  credentialsFor(url: URL): Headers {
    // Adding a field to a spread copy is slow in V8.
    const headers = Object.assign({}, this.#headers);
    for (const pair of this.cookies.pairsFor(url))
      headers.cookie = headers.cookie ? `${headers.cookie}; ${pair}` : pair;
    if (this.sessionId !== undefined) headers['mcp-session-id'] = this.sessionId;
    return headers;
  }

  /** Rejects only if no response came. A call has its own time limit, and a stream may be quiet for ever. */
  send(url: URL, { method, headers, body, signal }: HttpRequest, maxBytes: number): Promise<RemoteResponse> {
    headers['user-agent'] ??= USER_AGENT;
    const { origin, pathname, search } = url;
    const request = {
      origin,
      path: pathname + search,
      method: method as 'GET',
      headers,
      body,
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    return new Promise((resolve, reject) => {
      const exchange = new Exchange(signal, this.#parseHeaders, (error) => {
        if (error) reject(connectionFailure(error, this.#proxy));
        else resolve(new RemoteResponse(url, method, exchange, maxBytes));
      });
      try {
        this.dispatcher.dispatch(request, exchange);
      } catch (error) {
        exchange.onError(error as Error);
      }
    });
  }
}
