// Makes the HTTP request for a call. No argument can change its path, add a header or a parameter, or choose its host.
import { isObject, type JsonObject } from '../../../base/json.ts';
import { memoized } from '../../../base/memo.ts';
import { UserError } from '../../../base/user-error.ts';
import type { Headers } from '../../../client/link.ts';
import type { HttpRequest } from '../../../client/links/http/origin.ts';
import { jsonTypeOf } from '../../../core/schema.ts';
import { type Operation, OTHER_CHARSET, type Parameter } from '../operation.ts';
import { contentOf } from './body.ts';
import { asQuery, escapeFor, joined, pairsOf, percentEncoded } from './styles.ts';

/** `URL` resolves such a segment even if it is escaped, and some proxies do after they have unescaped a slash. */
const DOT_SEGMENT = /(^|\/|%2F|%5C)(\.|%2E){1,2}($|\/|%2F|%5C|;|%3B)/i;

/** What the server's settings put in every request. */
export interface Settled {
  url: URL;
  /** The URL without its login and its query. */
  base: string;
  /** With names in lower case. */
  headers: Headers;
}

/** The parts of a path: fixed text, or a segment whose pieces are in turn text and the name of a variable. */
const partsOf = memoized(({ path }: Operation) =>
  path.split(/([^/]*\{[^}]+\}[^/]*)/).map((text) => ({ text, pieces: text.split(/\{([^}]+)\}/) })),
);

function fillPath(operation: Operation, values: Map<string, string>): string {
  let path = '';
  for (const { text, pieces } of partsOf(operation)) {
    const filled = pieces.reduce((start, piece, at) => start + (at % 2 === 0 ? piece : (values.get(piece) ?? '')));
    if (pieces.length > 1 && (filled === '' || DOT_SEGMENT.test(filled)))
      throw new UserError(`${text} in the path may not be empty, or have "." or ".." as a segment. Nothing was sent.`);
    path += filled;
  }
  return path;
}

function headerOf(parameter: Parameter, args: JsonObject): string {
  const text = joined(parameter.name, [args, parameter.argument], parameter, String);
  if (!/[^\t -~]/.test(text)) return text;
  throw new UserError(`"${parameter.argument}" is sent as a header, so it may hold only printable ASCII.`);
}

/** The keys of an object become names, and may not stand in for a key or for a parameter that a rule has judged. */
function checkedPairs(
  parameter: Parameter,
  args: JsonObject,
  { parameters, path }: Operation,
  settled: Settled,
): [string, string][] {
  const { name, argument } = parameter;
  const pairs = pairsOf(name, [args, argument], parameter, escapeFor(parameter));
  if (!isObject(args[argument])) return pairs;
  const fixed = new URLSearchParams(`${path.split('?')[1] ?? ''}&${settled.url.searchParams}`);
  const isTaken = (key: string): boolean =>
    parameters.some((other) => other !== parameter && other.in === parameter.in && other.name === key) ||
    (parameter.in === 'query' ? fixed.has(key) : `; ${settled.headers.cookie}`.includes(` ${key}=`));
  const taken = pairs.find(([key]) => isTaken(key));
  if (taken) throw new UserError(`"${argument}" may not have the key ${taken[0]}, which is another parameter.`);
  return pairs;
}

/** Text is sent as UTF-8, so the label may name another character set only while the text is ASCII. */
function labelOf(content: string | Buffer, type: string): string {
  const isMislabelled = typeof content === 'string' && OTHER_CHARSET.test(type) && /\P{ASCII}/u.test(content);
  return isMislabelled ? type.replace(OTHER_CHARSET, 'charset=utf-8') : type;
}

export function requestFor(operation: Operation, args: JsonObject, settled: Settled): HttpRequest & { url: URL } {
  const headers: Headers = settled.headers.accept ? {} : { accept: operation.accept };
  const inPath = new Map<string, string>();
  const pairs = { query: [] as [string, string][], cookie: [] as [string, string][] };
  for (const parameter of operation.parameters) {
    const { name, argument, in: place } = parameter;
    const value = Object.hasOwn(args, argument) ? args[argument] : undefined;
    if (value === undefined || value === null) continue;
    if (typeof value === 'object' && !parameter.takes.includes(jsonTypeOf(value))) {
      throw new UserError(`"${argument}" may not be an ${jsonTypeOf(value)}. See the tool's signature.`);
    }
    if (place === 'path') inPath.set(name, joined(name, [args, argument], parameter, percentEncoded));
    else if (place === 'header') headers[name.toLowerCase()] = headerOf(parameter, args);
    else pairs[place] = pairs[place].concat(checkedPairs(parameter, args, operation, settled));
  }
  const { base = settled.base, method } = operation;
  const url = new URL(base + fillPath(operation, inPath));
  const isHome = url.origin === settled.url.origin;
  const query = [url.search.slice(1), asQuery(pairs.query), isHome ? settled.url.search.slice(1) : ''];
  if (query[1] || query[2]) url.search = query.filter(Boolean).join('&');
  if (pairs.cookie.length > 0) headers.cookie = asQuery(pairs.cookie, '; ');
  if (operation.body === undefined || args.body === undefined) return { method, url, headers };
  const { content, contentType = operation.body.contentType } = contentOf(operation.body, args);
  headers['content-type'] = labelOf(content, headers['content-type'] ?? contentType);
  return { method, url, headers, body: content };
}
