import { undici } from './dispatcher.ts';

const MAX_COOKIES = 50;

interface Cookie {
  name: string;
  value: string;
  path: string;
  expiresAt: number;
}

function isUnder(path: string, { pathname }: URL): boolean {
  return pathname === path || pathname.startsWith(path.endsWith('/') ? path : `${path}/`);
}

/** The cookies of one origin. They go to no other, whatever their `Domain` says. */
export class CookieJar {
  readonly #cookies: Map<string, Cookie> = new Map();

  get values(): string[] {
    return [...this.#cookies.values()].map(({ value }) => value);
  }

  store(url: URL, setCookie: string | string[] | undefined): void {
    if (setCookie === undefined) return;
    const { getSetCookies, Headers } = undici();
    const headers = new Headers([setCookie].flat().map((line) => ['set-cookie', line]));
    // undici gives null for a line that is no cookie.
    for (const { name, value, path, maxAge, expires } of getSetCookies(headers).filter(Boolean)) {
      const scope = path ?? (url.pathname.replace(/\/[^/]*$/, '') || '/');
      const expiresAt = maxAge === undefined ? Number(expires ?? Infinity) : Date.now() + maxAge * 1000;
      const key = `${name};${scope}`;
      this.#cookies.delete(key);
      this.#cookies.set(key, { name, value, path: scope, expiresAt });
      if (this.#cookies.size > MAX_COOKIES) this.#cookies.delete(this.#cookies.keys().next().value as string);
    }
  }

  /** The `name=value` pairs to send. A date that could not be read never expires. */
  pairsFor(url: URL): string[] {
    return [...this.#cookies.values()]
      .filter(({ path, expiresAt }) => isUnder(path, url) && !(expiresAt <= Date.now()))
      .map(({ name, value }) => `${name}=${value}`);
  }
}
