// Words what went wrong with an HTTP request: the cause, what the server said, and the fix.

import { isObject } from '../../../base/json.ts';
import { shortageOf } from '../../../base/shortage.ts';
import { KEY_IN_PATH } from '../../../base/url-keys.ts';
import { HttpFailure } from '../../link.ts';
import { ProxyRefusal } from './dispatcher.ts';
import type { RemoteResponse } from './response.ts';

const MAX_WORDS_LENGTH = 500;
const MAX_READ_LENGTH = 16_384;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT)$/;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|UND_ERR_PRX_TLS/;
const DESCRIPTION = /["']?\b(openapi|swagger)["']?\s*:\s*["']?[23]\b|"paths"\s*:\s*\{/;
const USE_OPENAPI = 'That is the description of a REST API. Give it as --openapi, in place of --url';

/** Some services put a key in a URL's path or query. */
export function shownUrl({ origin, pathname, search }: URL): string {
  return `${origin}${pathname.replace(KEY_IN_PATH, '[hidden]')}${search && '?[hidden]'}`;
}

/** The message of a JSON-RPC error, or else the text without its markup. */
function wordsIn(body: string): string {
  try {
    const { error } = JSON.parse(body);
    if (isObject(error) && typeof error.message === 'string') return error.message;
  } catch {
    // A body that is not JSON is quoted as text.
  }
  return /^\s*</.test(body) ? body.replace(/<[^<>]*>/g, ' ') : body;
}

function hide(text: string, secrets: string[]): string {
  const longestFirst = [...secrets].sort((one, other) => other.length - one.length);
  return longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text);
}

/** Secrets are hidden before each cut, which could fall inside one, and after JSON's escapes are undone. */
function quote(body: string, secrets: string[]): string {
  const start = hide(body, secrets).slice(0, MAX_READ_LENGTH);
  const words = hide(wordsIn(start), secrets)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return words.length > MAX_WORDS_LENGTH ? `${words.slice(0, MAX_WORDS_LENGTH)}…` : words.replace(/\.$/, '');
}

function adviceFor(response: RemoteResponse, body: string, home: URL): string | undefined {
  const { status, url } = response;
  if (status === 200 && DESCRIPTION.test(body)) return USE_OPENAPI;
  const location = response.header('location');
  const retryAfter = response.header('retry-after')?.slice(0, 40);
  if (status >= 300 && status < 400 && location !== undefined && URL.canParse(location, url.href)) {
    return `It points to ${shownUrl(new URL(location, url))}; if that is the server, give that URL in its place`;
  }
  if (retryAfter !== undefined) return `Retry-After: ${retryAfter}${/^\d+$/.test(retryAfter) ? ' s' : ''}`;
  if (url.origin !== home.origin) {
    return `That came from ${shownUrl(url)}, and credentials never follow a redirect there; give that URL in its place`;
  }
  if (status === 401 || status === 403) return 'Check its headers';
  return undefined;
}

/** For a response that is not the answer. After a 3xx or a 4xx, the server has not acted on the request. */
export function statusFailure(response: RemoteResponse, body: string, home: URL, secrets: string[]): HttpFailure {
  const { status } = response;
  const challenge = /error_description="([^"]*)"/.exec(response.header('www-authenticate') ?? '')?.[1] ?? '';
  const words = quote(body, secrets) || quote(challenge, secrets);
  const what = `it answered with HTTP ${status}${status < 300 ? ', but not as MCP asks' : ''}`;
  const advice = adviceFor(response, body, home);
  const message = `${what}${words && `: ${words}`}${advice ? `. ${hide(advice, secrets)}` : ''}`;
  const retryAfterMs = 1000 * Number(response.header('retry-after')) || undefined;
  return new HttpFailure(message, { status, mayHaveRun: status < 300 || status >= 500, retryAfterMs });
}

/** For a request that got no response. */
export function connectionFailure(error: NodeJS.ErrnoException, proxy: URL | undefined): HttpFailure {
  const { message } = error;
  const code = String(error.code ?? '');
  const route = proxy ? ` through the proxy ${proxy.host}` : '';
  const unsent = (reason: string): HttpFailure => new HttpFailure(reason, { mayHaveRun: false, cause: error });
  const shortage = shortageOf(error);
  if (shortage) return unsent(shortage);
  if (UNREACHABLE.test(code) || error.syscall === 'connect') return unsent(`it cannot be reached${route} (${code})`);
  if (UNTRUSTED.test(code)) {
    return unsent(`its certificate is not trusted (${code}). Check it, or name its authority in NODE_EXTRA_CA_CERTS`);
  }
  if (error instanceof ProxyRefusal) {
    return unsent(`it cannot be reached${route} (${message}). Check the proxy's variable, or NO_PROXY`);
  }
  if (/^UND_ERR_(INVALID_ARG|NOT_SUPPORTED)$/.test(code)) {
    // undici gives a proxy's 407 the code of a bad header.
    if (proxy) return unsent(`it cannot be reached${route} (${message}). Check the proxy's variable, and its headers`);
    return unsent(`${message}. Check its headers`);
  }
  const cause = code === '' || code.startsWith('UND_') ? message : code;
  return new HttpFailure(`the connection to it${route} broke (${cause})`, { mayHaveRun: true });
}
