import { fitsWildcard } from '../base/wildcards.ts';
import { serverPrefix } from '../core/names.ts';
import type { ServerConfig } from './format.ts';

/** What the strictest hosts accept. */
const MAX_LENGTH = 64;
const DIGEST_LENGTH = 6;
const RESERVED = /^(user|s?bin|docs)__/;

export function digest(text: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex');
}

export function isOffered(name: string, { allow, deny }: ServerConfig): boolean {
  const fits = (pattern: string): boolean => fitsWildcard(name, pattern);
  return (!allow?.length || allow.some(fits)) && !deny?.some(fits);
}

const cleaned = (name: string): string => name.replace(/[^\w-]/gu, '_');

function marked(prefix: string, name: string): string {
  return `${(prefix + cleaned(name)).slice(0, MAX_LENGTH - DIGEST_LENGTH - 1)}_${digest(name).slice(0, DIGEST_LENGTH)}`;
}

/** The prefixes by which a server's names can be told from all others. An empty one is of no use for that. */
export function prefixesOf({ id, prefix }: ServerConfig): string[] {
  return prefix ? [serverPrefix(id), prefix] : [serverPrefix(id)];
}

/** A server may not take a name of Pinion's own, or one with the usual prefix of another server. */
function mayTake({ id }: ServerConfig, name: string): boolean {
  const isOthers = RESERVED.test(name) || (name.startsWith('mcp__') && !name.startsWith(serverPrefix(id)));
  return name !== '' && name.length <= MAX_LENGTH && !isOthers;
}

/** Whether the name has one of the server's prefixes. */
export function claims(config: ServerConfig, name: string): boolean {
  return prefixesOf(config).some((prefix) => name.startsWith(prefix));
}

/** Whether `publicNames` could give this name to one of the server's items. */
export function couldHave(config: ServerConfig, name: string): boolean {
  return mayTake(config, name) && cleaned(name) === name && (config.prefix === '' || claims(config, name));
}

/** Gives each of a server's items a free name. One that is taken under a chosen prefix falls back to the usual one. */
export function publicNames<Item extends { name?: unknown }>(
  config: ServerConfig,
  items: Item[],
  isTaken: (name: string) => boolean,
): Map<string, Item> {
  const named = new Map<string, Item>();
  const usual = serverPrefix(config.id);
  const isFree = (name: string): boolean => mayTake(config, name) && !named.has(name) && !isTaken(name);
  // Names that need no change choose first, so that they never depend on the others.
  const rank = ({ name }: Item): string => `${Number(cleaned(String(name)) !== name)}${name}`;
  for (const item of items.toSorted((one, other) => (rank(one) < rank(other) ? -1 : 1))) {
    const own = String(item.name);
    const prefix = config.prefix ?? usual;
    const plain = prefix + cleaned(own);
    const needsMark = plain.length > MAX_LENGTH || named.has(plain);
    const name = [needsMark ? marked(prefix, own) : plain, usual + cleaned(own)].find(isFree) ?? marked(usual, own);
    named.set(name, item);
  }
  return named;
}
