// The file that holds one token. Every later release must read every format that was ever written.
import { sharedNow } from '../base/clock.ts';
import { log } from '../base/log.ts';
import { didYouMean } from '../base/suggestions.ts';
import { RIGHTS, type Right } from '../core/rights.ts';
import { isDenial } from '../core/tool-patterns.ts';
import { checkFormat } from '../store/format.ts';
import type { Mirror, OnChange, Store } from '../store/store.ts';

/** Format 2 is format 1 with denials among its `tools`. Format 3 may also have the `metrics` right, and 4 is rotated. */
const NEWEST_FORMAT = 4;
const ROTATION_KEYS: string[] = ['first_sha256', 'old_sha256', 'old_ends_at', 'rotated_at'];
const KEYS: string[] = ['format', 'name', 'sha256', 'rights', 'tools', 'created_at', 'expires_at', ...ROTATION_KEYS];

export interface StoredToken {
  format: 1 | 2 | 3 | 4;
  name: string;
  /** A token is 256 random bits, so a fast hash is enough. */
  sha256: string;
  rights: Right[];
  tools?: string[];
  created_at: string;
  expires_at?: string;
  /** The hash of the secret that a rotated token was made with. That secret no longer works for being here. */
  first_sha256?: string;
  /** The secret before the latest rotation, which works until `old_ends_at`. */
  old_sha256?: string;
  old_ends_at?: string;
  rotated_at?: string;
}

/** The oldest format that holds the token, so that a release refuses only a token that it would misread. */
export function formatFor(rights: Right[], tools: string[] | undefined): StoredToken['format'] {
  if (rights.includes('metrics')) return 3;
  return tools?.some(isDenial) ? 2 : 1;
}

export function hashOf(token: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(token).digest('hex');
}

/** Tells a token from an earlier one of the same name, and stays the same when the token is rotated. */
export const firstHashOf = (token: StoredToken): string => token.first_sha256 ?? token.sha256;

export const callerIdOf = (token: StoredToken): string => `${token.name}#${firstHashOf(token).slice(0, 8)}`;

/** Whether the secret with this hash is the token's own, or the one before it within its grace. */
export function hasSecret({ sha256, old_sha256, old_ends_at = '' }: StoredToken, hash: string): boolean {
  return hash === sha256 || (hash === old_sha256 && Date.parse(old_ends_at) > sharedNow());
}

export function isExpired({ expires_at }: Pick<StoredToken, 'expires_at'>): boolean {
  return expires_at !== undefined && !(Date.parse(expires_at) > sharedNow());
}

function readToken(json: unknown, name: string): StoredToken {
  checkFormat(json, NEWEST_FORMAT, 'a token');
  const token = json as unknown as StoredToken;
  const isList = (list: unknown): boolean => Array.isArray(list) && list.every((each) => typeof each === 'string');
  if (token.name !== name) throw new Error(`its "name" must be ${JSON.stringify(name)}, as the file is named`);
  if (typeof token.sha256 !== 'string') throw new Error('its "sha256" must be the hash of the token, as text');
  const notText = ROTATION_KEYS.find((key) => typeof (json[key] ?? '') !== 'string');
  if (notText) throw new Error(`its "${notText}" must be text`);
  if (!isList(token.rights)) throw new Error('its "rights" must be a list of texts, such as ["basic"]');
  if (!isList(token.tools ?? [])) throw new Error('its "tools" must be a list of texts, such as ["bin__*"]');
  return token;
}

/** What a file that was edited by hand says in vain. Such a token has always opened, so it still does. */
function mistakesIn(token: StoredToken): string[] {
  const unknown = (kind: string, given: string[], known: string[]): string[] =>
    given
      .filter((each) => !known.includes(each))
      .map((each) => {
        const hint = didYouMean(each, known) || ` The ${kind}s are ${known.join(', ')}.`;
        return `the ${kind} ${JSON.stringify(each)} is unknown, and has no effect.${hint}`;
      });
  const mistakes = [...unknown('key', Object.keys(token), KEYS), ...unknown('right', token.rights, [...RIGHTS])];
  if (token.expires_at !== undefined && Number.isNaN(Date.parse(token.expires_at))) {
    mistakes.push('"expires_at" is not a time such as 2030-01-31T12:00:00Z, so the token counts as expired.');
  }
  return mistakes;
}

export function tokensIn(store: Store, onChange?: OnChange): Mirror<StoredToken> {
  const tokens: Mirror<StoredToken> = store.mirror('tokens', readToken, (names, isFirstRead) => {
    for (const name of names) {
      const token = tokens.records.get(name);
      for (const mistake of token ? mistakesIn(token) : []) log('warning', `${tokens.placeOf(name)}: ${mistake}`);
    }
    onChange?.(names, isFirstRead);
  });
  return tokens;
}

/** The usual spelling of a token's `Authorization` header. */
export const asBearer = (token: string): string => `Bearer ${token}`;
