// The names under which the gateway offers other servers' tools and prompts.
import { fitsWildcard } from '../../base/glob.ts';
import type { ServerConfig } from '../settings/format.ts';

/** The longest name that the strictest MCP hosts accept. */
const MAX_LENGTH = 64;
const DIGEST_LENGTH = 6;
const RESERVED = /^(user|s?bin|docs)__/;

/** What the names of a server's tools begin with, unless it was given another prefix. */
export const serverPrefix = (id: string): string => `mcp__${id}__`;

export function digest(text: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex');
}

/** Whether the server's `allow` and `deny` lists let a tool through. */
export function isOffered(name: string, { allow, deny, openapi }: ServerConfig): boolean {
  const fits = (pattern: string): boolean => fitsWildcard(name, pattern);
  // Callers and hosts' rules know a tool by its sanitized name.
  const fitsEither = (pattern: string): boolean => fits(pattern) || fitsWildcard(sanitize(name), pattern);
  return (!allow?.length || allow.some(openapi ? fitsEither : fits)) && !deny?.some(fitsEither);
}

export const sanitize = (name: string): string => name.replace(/[^\w-]/gu, '_');

/** A name cut to fit, which ends in a digest of the original to keep it unique. */
function withDigest(prefix: string, name: string): string {
  const head = (prefix + sanitize(name)).slice(0, MAX_LENGTH - DIGEST_LENGTH - 1);
  return `${head}_${digest(name).slice(0, DIGEST_LENGTH)}`;
}

/** The prefixes that identify a server's names: the usual one, and its own unless that is empty. */
export function prefixesOf({ id, prefix }: ServerConfig): string[] {
  return prefix ? [serverPrefix(id), prefix] : [serverPrefix(id)];
}

/** A server may not take a name of Pinion's own, or one with the usual prefix of another server. */
function mayTake({ id }: ServerConfig, name: string): boolean {
  const isReserved = RESERVED.test(name) || (name.startsWith('mcp__') && !name.startsWith(serverPrefix(id)));
  return name !== '' && name.length <= MAX_LENGTH && !isReserved;
}

/** Whether the name has one of the server's prefixes. */
export function claims(config: ServerConfig, name: string): boolean {
  return prefixesOf(config).some((prefix) => name.startsWith(prefix));
}

/** Whether `publicNames` could give this name to one of the server's items. */
export function couldHave(config: ServerConfig, name: string): boolean {
  return mayTake(config, name) && sanitize(name) === name && (config.prefix === '' || claims(config, name));
}

/** Every name that an item could be offered under, whatever other servers there are. A denial of any of them holds. */
export function possibleNames(config: ServerConfig, original: string): string[] {
  const usual = serverPrefix(config.id);
  const clean = sanitize(original);
  const names = [...new Set([usual, config.prefix ?? usual])].flatMap((prefix) => {
    if (!mayTake(config, (prefix + clean).slice(0, MAX_LENGTH))) return [];
    const mayNeedDigest = clean !== original || prefix.length + clean.length > MAX_LENGTH;
    return [prefix + original, prefix + clean, ...(mayNeedDigest ? [withDigest(prefix, original)] : [])];
  });
  return [...new Set(names)];
}

/** A name that the server could have, under each of its prefixes. */
export function namesLike(config: ServerConfig, name: string): string[] {
  const prefix = prefixesOf(config).find((each) => name.startsWith(each)) ?? '';
  return [name, ...prefixesOf(config).map((each) => each + name.slice(prefix.length))];
}

/** The order in which servers choose their names: the first added, so that a new server takes no name from another. */
export function bySeniority(one: ServerConfig, other: ServerConfig): number {
  const rank = ({ added_at = '', id }: ServerConfig): string => `${added_at} ${id}`;
  return rank(one) < rank(other) ? -1 : 1;
}

/** Gives each of a server's items a free name. A name that is taken under a chosen prefix falls back to the usual one. */
export function publicNames<Item extends { name?: unknown }>(
  config: ServerConfig,
  items: Item[],
  isTaken: (name: string) => boolean,
): Map<string, Item> {
  const named = new Map<string, Item>();
  const usual = serverPrefix(config.id);
  const isFree = (name: string): boolean => mayTake(config, name) && !named.has(name) && !isTaken(name);
  // Names that need no change choose first, so that they never depend on the others.
  const ranked = items.map(
    (item) => [`${Number(sanitize(String(item.name)) !== item.name)}${item.name}`, item] as const,
  );
  const prefix = config.prefix ?? usual;
  for (const [, item] of ranked.sort(([one], [other]) => (one < other ? -1 : 1))) {
    const original = String(item.name);
    const plain = prefix + sanitize(original);
    const needsDigest = plain.length > MAX_LENGTH || named.has(plain);
    const preferred = needsDigest ? withDigest(prefix, original) : plain;
    const fallback = usual + sanitize(original);
    const name = [preferred, fallback].find(isFree) ?? withDigest(usual, original);
    named.set(name, item);
  }
  return named;
}
