// The file that holds one token. Every later release must read every format that was ever written.
import { join } from 'node:path';
import type { Right } from '../core/rights.ts';
import { isDenial } from '../core/tool-patterns.ts';
import { checkFormat } from '../store/format.ts';
import type { OnChange } from '../store/record-folder.ts';
import { RecordFolder } from '../store/record-folder.ts';

/** Format 2 is format 1 with denials among its `tools`. */
const NEWEST_FORMAT = 2;

export interface StoredToken {
  format: 1 | 2;
  name: string;
  /** A token is 256 random bits, so a fast hash is enough. */
  sha256: string;
  rights: Right[];
  tools?: string[];
  created_at: string;
  expires_at?: string;
}

/** A release that knows no denials would ignore them, so it must refuse a token that has any. */
export function formatFor(tools: string[] | undefined): StoredToken['format'] {
  return tools?.some(isDenial) ? 2 : 1;
}

export function hashOf(token: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(token).digest('hex');
}

export function isExpired({ expires_at }: StoredToken): boolean {
  return expires_at !== undefined && !(Date.parse(expires_at) > Date.now());
}

function readToken(json: unknown, name: string): StoredToken {
  checkFormat(json, NEWEST_FORMAT, 'a token');
  const token = json as unknown as StoredToken;
  const isList = (list: unknown): boolean => Array.isArray(list) && list.every((each) => typeof each === 'string');
  if (token.name !== name || typeof token.sha256 !== 'string' || !isList(token.rights) || !isList(token.tools ?? []))
    throw new Error('it is not a token of that name');
  return token;
}

export function tokenStore(dataDir: string, onChange: OnChange = (): void => {}): RecordFolder<StoredToken> {
  return new RecordFolder(join(dataDir, 'tokens'), readToken, onChange);
}
