// Writes a value in one of OpenAPI's styles. Whatever the value holds is escaped, so that it stays one value.
import { digitsAt, exactAt, stringifyExact } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import { UserError } from '../../../base/user-error.ts';
import { type Encoding, isJsonType } from '../operation.ts';

type Escape = (text: string) => string;

/** A value is read from its holder, which knows the digits of a long number. */
export type Member = [holder: object, key: string | number];

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', tabDelimited: '\t', pipeDelimited: '|' };
/** The reserved characters that cannot end a value in a query. */
const HARMLESS = /%(2F|3A|40|24|2C|3F|5B|5D|3D)/g;

export const valueAt = ([holder, key]: Member): unknown => (holder as JsonObject)[key];

export const jsonOf = (member: Member): string => stringifyExact(exactAt(...member));

export function textOf(member: Member): string {
  const value = valueAt(member);
  return typeof value === 'object' ? jsonOf(member) : (digitsAt(...member) ?? String(value));
}

/** The members of an array or an object, but for nulls, which no style can write. */
export function membersOf(value: object): Member[] {
  const members = Object.keys(value).map((key): Member => [value, Array.isArray(value) ? Number(key) : key]);
  return members.filter((member) => (valueAt(member) ?? undefined) !== undefined);
}

const isJson = ({ contentType }: Encoding): boolean => contentType !== undefined && isJsonType(contentType);

function itemOf(item: Member, { itemStyle: style }: Encoding, escaped: Escape): string {
  return style ? joined('', item, { style }, escaped) : escaped(textOf(item));
}

/** The items of an array, the keys and values of an object, or one scalar. */
function partsOf(member: Member, encoding: Encoding, escaped: Escape): string[] {
  const value = valueAt(member);
  if (isJson(encoding)) return [escaped(jsonOf(member))];
  if (typeof value !== 'object' || value === null) return [escaped(textOf(member))];
  const between = encoding.explode ? '=' : delimiterOf(encoding, escaped);
  const keyOf = ([, key]: Member): string => (Array.isArray(value) ? '' : escaped(String(key)) + between);
  return membersOf(value).map((each) => keyOf(each) + itemOf(each, encoding, escaped));
}

function delimiterOf({ style = '' }: Encoding, escaped: Escape): string {
  return Object.hasOwn(DELIMITERS, style) ? escaped(DELIMITERS[style] as string) : ',';
}

/** For a path or a header. */
export function joined(name: string, member: Member, encoding: Encoding, escaped: Escape): string {
  const { style, explode } = encoding;
  const parts = partsOf(member, encoding, escaped);
  if (style === 'label') return `.${parts.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return parts.join(delimiterOf(encoding, escaped));
  if (!explode) return `;${escaped(name)}=${parts.join(',')}`;
  return parts.map((part) => (isObject(valueAt(member)) ? `;${part}` : `;${escaped(name)}=${part}`)).join('');
}

function deepPairs(name: string, member: Member): [string, string][] {
  const value = valueAt(member);
  if (typeof value !== 'object' || value === null) return [[name, textOf(member)]];
  return membersOf(value).flatMap((each) => deepPairs(`${name}[${each[1]}]`, each));
}

/** For a query, a cookie or a form. The names are not escaped, and the values are. */
export function pairsOf(name: string, member: Member, encoding: Encoding, escaped: Escape): [string, string][] {
  const { style = 'form', explode = style === 'form' } = encoding;
  const value = valueAt(member);
  if (style === 'deepObject') return deepPairs(name, member).map(([key, text]) => [key, escaped(text)]);
  if (!explode || isJson(encoding) || typeof value !== 'object' || value === null) {
    return [[name, partsOf(member, { ...encoding, explode: false }, escaped).join(delimiterOf(encoding, escaped))]];
  }
  return membersOf(value).map((each) => [
    Array.isArray(value) ? name : String(each[1]),
    itemOf(each, encoding, escaped),
  ]);
}

export function percentEncoded(text: string): string {
  if (text.isWellFormed()) return encodeURIComponent(text);
  throw new UserError('A value has half of a surrogate pair, which a URL or a form cannot hold. Nothing was sent.');
}

export function escapeFor({ allowReserved }: Encoding): Escape {
  return allowReserved ? (text): string => percentEncoded(text).replace(HARMLESS, decodeURIComponent) : percentEncoded;
}

export const asQuery = (pairs: [string, string][], separator: string = '&'): string =>
  pairs.map(([name, value]) => `${percentEncoded(name)}=${value}`).join(separator);
