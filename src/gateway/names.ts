import { fitsWildcard } from '../base/wildcards.ts';
import type { ServerConfig } from './format.ts';

/** What the strictest hosts accept. */
const MAX_LENGTH = 64;
const DIGEST_LENGTH = 6;
const RESERVED = /^(user|s?bin|docs)__/;

export function digest(text: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex');
}

export const usualPrefix = (id: string): string => `mcp__${id}__`;

export function isOffered(name: string, { allow, deny }: ServerConfig): boolean {
  const fits = (pattern: string): boolean => fitsWildcard(name, pattern);
  return (!allow?.length || allow.some(fits)) && !deny?.some(fits);
}

const cleaned = (name: string): string => name.replace(/[^\w-]/gu, '_');

function marked(prefix: string, name: string): string {
  return `${(prefix + cleaned(name)).slice(0, MAX_LENGTH - DIGEST_LENGTH - 1)}_${digest(name).slice(0, DIGEST_LENGTH)}`;
}

/** Gives each of a server's items a free name. One that is taken under a chosen prefix falls back to the usual one. */
export function publicNames<Item extends { name?: unknown }>(
  config: ServerConfig,
  items: Item[],
  isTaken: (name: string) => boolean,
): Map<string, Item> {
  const named = new Map<string, Item>();
  const usual = usualPrefix(config.id);
  const isFree = (name: string): boolean =>
    name !== '' &&
    name.length <= MAX_LENGTH &&
    !named.has(name) &&
    !isTaken(name) &&
    !RESERVED.test(name) &&
    (name.startsWith(usual) || !name.startsWith('mcp__'));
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
