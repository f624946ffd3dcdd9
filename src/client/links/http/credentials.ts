import { unescape as percentDecode } from 'node:querystring';
import type { Headers } from '../../link.ts';
import { CookieJar } from './cookie-jar.ts';

const SHORTEST_SECRET = 6;

export function lowerCased(headers: Headers): Headers {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/** All that identifies Pinion to one origin, and must reach no other. */
export class Credentials {
  readonly cookies: CookieJar = new CookieJar();
  readonly headers: Headers;
  sessionId: string | undefined;
  readonly #inUrl: string[];

  /** Only the configured origin has a `url` and `headers`. */
  constructor(url?: URL, headers: Headers = {}) {
    this.headers = lowerCased(headers);
    this.#inUrl = url ? [percentDecode(url.password), ...url.searchParams.values()] : [];
    if (!url?.username && !url?.password) return;
    const login = percentDecode(`${url.username}:${url.password}`);
    this.headers.authorization ??= `Basic ${Buffer.from(login).toString('base64')}`;
  }

  get secrets(): string[] {
    const ofHeaders = Object.values(this.headers).flatMap((value) => [value, ...value.split(' ').slice(1)]);
    const all = [...ofHeaders, ...this.#inUrl, ...this.cookies.values, this.sessionId ?? ''];
    return all.filter((secret) => secret.length >= SHORTEST_SECRET);
  }

  headersFor(url: URL): Headers {
    const headers = { ...this.headers };
    const cookies = [headers.cookie ?? [], this.cookies.pairsFor(url)].flat();
    if (cookies.length > 0) headers.cookie = cookies.join('; ');
    if (this.sessionId !== undefined) headers['mcp-session-id'] = this.sessionId;
    return headers;
  }
}
