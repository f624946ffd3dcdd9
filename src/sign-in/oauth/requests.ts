// HTTP for OAuth: through the remote's proxy and authorities, and bounded in size and time.
import * as oauth from 'oauth4webapi';
import type { Headers } from '../../client/link.ts';
import { shownUrl } from '../../client/links/http/failures.ts';
import { lowerCased, Origin } from '../../client/links/http/origin.ts';
import { checkReach } from './addresses.ts';
import { LOOPBACK, type OAuthTarget, printable, SignInFailure } from './settings.ts';

const MAX_BYTES = 2 ** 20;
const LIMIT_MS = 20_000;
const MAX_REDIRECTS = 3;

interface Request {
  method: string;
  headers: Headers;
  body?: unknown;
}

/** A remote on https must not be able to send tokens in the clear, or aim Pinion at a plain port of this machine. */
export function checkedUrl({ url: home }: OAuthTarget, address: unknown, what: string): URL {
  if (typeof address !== 'string' || !URL.canParse(address)) throw new SignInFailure(`it names no valid ${what}`);
  const url = new URL(address);
  const isNear = url.hostname === home.hostname || (LOOPBACK.test(url.hostname) && LOOPBACK.test(home.hostname));
  if (url.protocol === 'https:' || (url.protocol === 'http:' && home.protocol === 'http:' && isNear)) return url;
  throw new SignInFailure(`its ${what} must be on https, and is ${printable(url.protocol + url.host)}`);
}

export async function send(target: OAuthTarget, url: URL, { method, headers, body }: Request): Promise<Response> {
  await checkReach(target, url);
  const origin = new Origin(new URL(url.origin));
  const signal = AbortSignal.timeout(LIMIT_MS);
  const ownHeaders = url.origin === target.url.origin ? lowerCased(target.headers) : {};
  try {
    const request = { method, headers: { ...ownHeaders, ...headers }, body: body?.toString(), signal };
    const response = await origin.send(url, request, MAX_BYTES);
    const text = response.isEventStream ? '' : (await response.bytes()).toString();
    const kept = ['content-type', 'location', 'www-authenticate'].flatMap((name) => {
      const value = response.header(name);
      return value === undefined ? [] : [[name, value] as [string, string]];
    });
    return new Response(text || null, { status: response.status, headers: kept });
  } catch (error) {
    const cause = signal.aborted ? `it gave no answer within ${LIMIT_MS / 1000} s` : (error as Error).message;
    throw new SignInFailure(`the request to ${shownUrl(url)} failed: ${cause}`);
  } finally {
    origin.dispatcher.destroy().catch(() => {});
  }
}

/** Fetches a public document. Only such a request follows a redirect. */
export async function getDocument(target: OAuthTarget, address: string): Promise<Response> {
  let url = checkedUrl(target, address, 'metadata');
  for (let redirects = 0; ; redirects++) {
    const response = await send(target, url, { method: 'GET', headers: { accept: 'application/json' } });
    const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
    if (!location || redirects === MAX_REDIRECTS || !URL.canParse(location, url.href)) return response;
    url = checkedUrl(target, new URL(location, url).href, 'metadata');
  }
}

/** The options of every request that oauth4webapi makes. `checkedUrl` decides where plain HTTP will do. */
export function requestOptions(target: OAuthTarget): oauth.HttpRequestOptions<'POST', unknown> {
  return {
    [oauth.allowInsecureRequests]: true,
    [oauth.customFetch]: (address: string, request: Request): Promise<Response> =>
      send(target, checkedUrl(target, address, 'authorization server'), request),
  };
}

/** An authorization server's refusal, with the setting that would help. */
export function shownRefusal(said: string): string {
  const isForResource = /^invalid_(target|resource)\b|AADSTS90100(2|10)\b/.test(said);
  return `(${printable(said)})${isForResource ? '. If it takes no resource parameter, set oauth.resource to false' : ''}`;
}

/** Gives the JSON of a good answer, without its nulls. Otherwise it throws what the authorization server said. */
export async function answerOf(
  response: Response,
  what: string,
  secrets: unknown[],
): Promise<Record<string, oauth.JsonValue>> {
  const json = Object(await response.json().catch(() => undefined));
  // Some servers give an error with status 200.
  if (response.ok && !json.error)
    return Object.fromEntries(Object.entries<oauth.JsonValue>(json).filter(([, value]) => value !== null));
  const said = [json.error ?? `HTTP ${response.status}`, json.error_description].filter(Boolean).join(': ');
  const hidden = secrets.reduce<string>(
    (text, secret) => (secret ? text.replaceAll(`${secret}`, '[hidden]') : text),
    said,
  );
  const code = response.status < 500 ? json.error : undefined;
  throw new SignInFailure(`its authorization server refused ${what} ${shownRefusal(hidden)}`, code);
}
