// An API may repeat its key in a reply, as in a link to the next page. Callers and scripts must never get it.
import { unescape as percentDecode } from 'node:querystring';
import type { Settled } from './request.ts';

const KEY_NAME = /key|token|secret|passw|auth|credential|cookie|session|sig/i;
/** A shorter value could stand in data by chance. In a query, a long one is a key whatever its name. */
const SHORTEST = { named: 8, unnamed: 20 } as const;

/** A key as a reply may spell it: plain, in a URL, or in JSON. */
function spellingsOf(key: string): string[] {
  const inJson = JSON.stringify(key).slice(1, -1);
  return [key, encodeURIComponent(key), inJson, inJson.replaceAll('/', '\\/')];
}

/** Only what is surely a key, since another value, such as a version, may rightly be in the data. The longest is first. */
export function keysIn({ url, headers }: Settled): string[] {
  const login = percentDecode(`${url.username}:${url.password}`);
  const ofLogin =
    login === ':' ? [] : [percentDecode(url.password || url.username), Buffer.from(login).toString('base64')];
  const ofHeaders = Object.entries(headers).flatMap(([name, value]) => {
    if (name === 'cookie') return value.split(';').map((cookie) => cookie.replace(/^[^=]*=/, ''));
    return KEY_NAME.test(name) ? value.replace(/^[a-z]+ /i, '') : [];
  });
  const ofQuery = [...url.searchParams].filter(
    ([name, { length }]) => KEY_NAME.test(name) || length >= SHORTEST.unnamed,
  );
  const keys = [...ofLogin, ...ofHeaders, ...ofQuery.map(([, value]) => value)];
  const spellings = keys.filter(({ length }) => length >= SHORTEST.named).flatMap(spellingsOf);
  return [...new Set(spellings)].sort((one, other) => other.length - one.length);
}

export const withoutKeys = (text: string, keys: string[]): string =>
  keys.reduce((rest, key) => (rest.includes(key) ? rest.replaceAll(key, '[hidden]') : rest), text);
