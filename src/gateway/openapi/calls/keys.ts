// An API may repeat its key in a reply, as in a link to the next page. Callers and scripts must never get it.
import { unescape as percentDecode } from 'node:querystring';
import type { Settled } from './request.ts';

const KEY_NAME = /key|token|secret|passw|auth|credential|cookie|session|sig/i;
/** A shorter value could stand in data by chance. In a query, a long one is a key whatever its name. */
const SHORTEST = { named: 8, unnamed: 20 } as const;
const ENTITIES: Record<string, string> = { '&': 'amp', '"': 'quot', "'": 'apos', '<': 'lt', '>': 'gt' };

/** A pattern for a number in hexadecimal, in either case. */
const hex = (number: number, width: number): string =>
  [...number.toString(16).padStart(width, '0')].map((digit) => `[${digit}${digit.toUpperCase()}]`).join('');

/** Encoders differ in which characters they escape, so each may be plain, or as in JSON, a URL or HTML. */
function spellingsOf(character: string): string {
  const code = character.charCodeAt(0);
  const plain = `\\\\?\\u${code.toString(16).padStart(4, '0')}`;
  const inUrl = [...Buffer.from(character)].map((byte) => `%(?:25)?${hex(byte, 2)}`).join('');
  const inHtml = `&(?:#0*${code}|#[xX]0*${hex(code, 1)}${ENTITIES[character] ? `|${ENTITIES[character]}` : ''});`;
  return `(?:\\\\u${hex(code, 4)}|${inUrl}|${inHtml}|${plain}${character === ' ' ? '|\\+' : ''})`;
}

/** The longest is first, so that a key which holds another is hidden whole. */
export function patternsOf(keys: string[]): RegExp[] {
  const longestFirst = [...new Set(keys)].sort((one, other) => other.length - one.length);
  return longestFirst.map((key) => new RegExp(key.replace(/[^a-z\d]/gi, spellingsOf), 'g'));
}

/**
 * Only what is likely a key, since another value, such as a version, may rightly be in the data. `declared` has the
 * description's names for keys, in lower case, and `referenced` the values that variables filled in.
 */
export function keysIn({ url, headers }: Settled, declared: string[], referenced: string[]): RegExp[] {
  const isKeyName = (name: string): boolean => KEY_NAME.test(name) || declared.includes(name.toLowerCase());
  const login = percentDecode(`${url.username}:${url.password}`);
  const ofLogin =
    login === ':' ? [] : [percentDecode(url.password || url.username), Buffer.from(login).toString('base64')];
  const ofHeaders = Object.entries(headers).flatMap(([name, value]) => {
    if (name === 'cookie') return value.split(';').map((cookie) => cookie.replace(/^[^=]*=/, ''));
    return isKeyName(name)
      ? [value.replace(/^[a-z]+ /i, ''), ...(/token="?([^",]+)/i.exec(value)?.slice(1) ?? [])]
      : [];
  });
  const ofQuery = [...url.searchParams].filter(([name, { length }]) => isKeyName(name) || length >= SHORTEST.unnamed);
  // A variable may also hold the API's address, or the description's, which replies have in their links.
  const sent = [percentDecode(url.pathname), ...url.searchParams.values(), ...Object.values(headers)];
  const ofVariables = referenced.filter((value) => sent.some((text) => text.includes(value)));
  const keys = [...ofLogin, ...ofHeaders, ...ofQuery.map(([, value]) => value), ...ofVariables];
  return patternsOf(keys.filter(({ length }) => length >= SHORTEST.named));
}

export const withoutKeys = (text: string, keys: RegExp[]): string =>
  keys.reduce((rest, key) => rest.replace(key, '[hidden]'), text);
