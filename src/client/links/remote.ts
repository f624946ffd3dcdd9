import { log } from '../../base/log.ts';
import { type Headers, HttpFailure } from '../link.ts';
import { statusFailure } from './http/failures.ts';
import { type HttpRequest, Origin } from './http/origin.ts';
import { ACCEPTED_ENCODINGS, type RemoteResponse } from './http/response.ts';

const MAX_REDIRECTS = 5;
const MAX_ORIGINS = 16;

/** Signs requests in. */
export interface RemoteAuthorizer {
  /** The tokens that no message may show. */
  readonly secrets: string[];
  /** Calls `send` with a token, and again if the server refuses that token and it can be renewed. */
  fetch(send: (token: string | undefined) => Promise<RemoteResponse>): Promise<RemoteResponse>;
  /** Gives a refusal that concerns the sign-in its own failure. */
  explain(response: RemoteResponse, failure: HttpFailure): HttpFailure;
}

export interface RemoteOptions {
  id: string;
  url?: string;
  headers?: Headers;
  /** Not set for a server that has an `Authorization` header of its own. */
  authorizer?: RemoteAuthorizer;
  /** A redirect that this refuses is given as the response. */
  mayFollow?(next: URL, method: string): boolean;
  keepsCookies?: boolean;
}

type RemoteRequest = HttpRequest & { url?: URL };

/** Where to go next. 301, 302 and 303 would turn a POST into a GET and lose the message, so they are reported instead. */
function redirectOf(response: RemoteResponse, method: string): URL | undefined {
  const { status, url } = response;
  const location = response.header('location');
  const keepsRequest = status === 307 || status === 308 || (method === 'GET' && status >= 301 && status <= 303);
  if (!keepsRequest || location === undefined || !URL.canParse(location, url.href)) return undefined;
  const next = new URL(location, url);
  return next.protocol === 'https:' || next.protocol === url.protocol ? next : undefined;
}

/** HTTP to one server. Headers, cookies and the session's id go only to the origin that they belong to. */
export class Remote {
  readonly url: URL;
  readonly #options: RemoteOptions;
  readonly #maxBytes: number;
  readonly #origins: Map<string, Origin> = new Map();
  #isClosed = false;

  constructor(options: RemoteOptions, maxBytes: number) {
    this.#options = options;
    this.url = new URL(options.url ?? '');
    this.#maxBytes = maxBytes;
  }

  /** Sends the session's id from now on, if the response begins a session. */
  joinSession(response: RemoteResponse): boolean {
    const sessionId = response.header('mcp-session-id');
    this.#originOf(response.url).sessionId = sessionId;
    return sessionId !== undefined;
  }

  /** Rejects only if no response came. */
  fetch(
    request: RemoteRequest,
    authorizer: RemoteAuthorizer | undefined = this.#options.authorizer,
  ): Promise<RemoteResponse> {
    return authorizer ? authorizer.fetch((token) => this.#follow(request, token)) : this.#follow(request, undefined);
  }

  /** The error for a response that is not what was asked for. Give the body if it has been read. */
  async failure(response: RemoteResponse, body?: Buffer): Promise<HttpFailure> {
    const bytes = body ?? (await response.firstBytes());
    const secrets = [...this.#origins.values()].flatMap((origin) => origin.secrets);
    const { authorizer } = this.#options;
    const failure = statusFailure(response, bytes.toString(), this.url, [...secrets, ...(authorizer?.secrets ?? [])]);
    return authorizer?.explain(response, failure) ?? failure;
  }

  /** For a failure that no call is there to hear of. */
  warn(what: string, error: Error): void {
    if (!this.#isClosed) log('warning', `the server ${this.#options.id} ${what}: ${error.message}.`);
  }

  close(): void {
    this.#isClosed = true;
    for (const { dispatcher } of this.#origins.values()) dispatcher.destroy().catch(() => {});
  }

  async #follow(request: RemoteRequest, token: string | undefined): Promise<RemoteResponse> {
    const { method, body, signal } = request;
    let url = request.url ?? this.url;
    let hasLeftHome = false;
    for (let redirects = 0; ; redirects++) {
      const isHome = url.origin === this.url.origin;
      hasLeftHome ||= !isHome;
      const origin = this.#originOf(url);
      // Another origin must not be able to aim the credentials by redirecting back.
      const headers = isHome && hasLeftHome ? {} : origin.credentialsFor(url);
      const { cookie } = headers;
      headers['accept-encoding'] ??= ACCEPTED_ENCODINGS;
      if (token !== undefined && !hasLeftHome) headers.authorization = `Bearer ${token}`;
      if (body !== undefined) headers['content-type'] = 'application/json';
      for (const name in request.headers) headers[name.toLowerCase()] = request.headers[name] as string;
      if (cookie && request.headers.cookie) headers.cookie = `${cookie}; ${headers.cookie}`;
      const response = await origin.send(url, { method, headers, body, signal }, this.#maxBytes);
      if (this.#options.keepsCookies !== false) origin.cookies.store(url, response.headers['set-cookie']);
      const next = redirectOf(response, method);
      if (next === undefined || this.#options.mayFollow?.(next, method) === false) return response;
      response.discard();
      if (redirects === MAX_REDIRECTS) {
        throw new HttpFailure(`it redirected more than ${MAX_REDIRECTS} times; check its URL`, { mayHaveRun: false });
      }
      url = next;
    }
  }

  #originOf(url: URL): Origin {
    if (this.#isClosed) throw new Error('it was disconnected');
    const known = this.#origins.get(url.origin);
    if (known) return known;
    if (this.#origins.size === MAX_ORIGINS) this.#forgetOldestRedirect();
    const isHome = url.origin === this.url.origin;
    const origin = isHome ? new Origin(this.url, this.#options.headers) : new Origin(new URL(url.origin));
    this.#origins.set(url.origin, origin);
    return origin;
  }

  #forgetOldestRedirect(): void {
    const [name, { dispatcher }] = [...this.#origins].find(([each]) => each !== this.url.origin) as [string, Origin];
    dispatcher.close().catch(() => {});
    this.#origins.delete(name);
  }
}
