// Making, rotating and revoking stored tokens, for the commands and the console.

import { randomBytes } from 'node:crypto';
import { sharedNow } from '../base/clock.ts';
import { didYouMean } from '../base/suggestions.ts';
import { UserError } from '../base/user-error.ts';
import type { Right } from '../core/rights.ts';
import type { Mirror, Store } from '../store/store.ts';
import { type ConnectedClient, ConnectionStore } from './oauth/connection-store.ts';
import { callerIdOf, firstHashOf, formatFor, hashOf, isExpired, type StoredToken, tokensIn } from './tokens.ts';

const NAME = /^[A-Za-z\d][\w.@-]{0,63}$/;

export interface NewToken {
  name: string;
  rights: Right[];
  /** Patterns that have passed `isToolPattern`. */
  tools?: string[];
  lifetimeMs?: number;
}

export interface Rotation {
  /** How long the old secret goes on working. Without this, it ends at once. */
  graceMs?: number;
  /** A new lifetime, from now. Without this, the token expires when it would have. */
  lifetimeMs?: number;
}

/** All of a token but its hashes. */
export type ShownToken = Omit<StoredToken, 'format' | 'sha256' | 'first_sha256' | 'old_sha256'>;

const newSecret = (): string => `pinion_${randomBytes(32).toString('base64url')}`;

const fromNow = (ms: number | undefined): string | undefined =>
  ms === undefined ? undefined : new Date(sharedNow() + ms).toISOString();

function unknownToken(store: Store, name: string, known: string[]): UserError {
  return new UserError(`There is no token named ${name} in ${store.placeOf('')}.${didYouMean(name, known)}`);
}

/** Reads the tokens and their OAuth clients as they are now, and follows neither. */
async function readAll(store: Store): Promise<{ tokens: Mirror<StoredToken>; connections: ConnectionStore }> {
  const [tokens, connections] = [tokensIn(store), new ConnectionStore(store)];
  await tokens.rescan();
  if (tokens.shortage) throw tokens.shortage;
  connections.refresh();
  tokens.close();
  connections.close();
  return { tokens, connections };
}

export async function listTokens(store: Store): Promise<{ tokens: ShownToken[]; clients: ConnectedClient[] }> {
  const { tokens, connections } = await readAll(store);
  const shown = ({ format, sha256, first_sha256, old_sha256, ...rest }: StoredToken): ShownToken => rest;
  return {
    tokens: [...tokens.records.values()].sort((one, other) => (one.name < other.name ? -1 : 1)).map(shown),
    clients: connections.connectedClients(tokens.records),
  };
}

/** Gives the secret, which is not stored. */
export async function createToken(store: Store, { name, rights, tools, lifetimeMs }: NewToken): Promise<string> {
  if (!NAME.test(name)) {
    throw new UserError("A token's name may hold up to 64 letters, digits, and . _ @ - after the first.");
  }
  const secret = newSecret();
  const token: StoredToken = {
    format: formatFor(rights, tools),
    name,
    sha256: hashOf(secret),
    rights,
    tools,
    created_at: new Date(sharedNow()).toISOString(),
    expires_at: fromNow(lifetimeMs),
  };
  const { tokens } = await readAll(store);
  if (await tokens.create(name, token)) return secret;
  throw new UserError(`There is already a token named ${name}. Rotate or revoke it, or choose another name.`);
}

/** Gives the new secret. The token stays the same credential, so all that it owns stays too. */
export async function rotateToken(store: Store, name: string, { graceMs, lifetimeMs }: Rotation): Promise<string> {
  const { tokens } = await readAll(store);
  const secret = newSecret();
  const rotated = (token: StoredToken | undefined): StoredToken | undefined => {
    if (token && isExpired(token) && lifetimeMs === undefined) {
      throw new UserError(`The token ${name} has expired, so a new secret would not work. Give it a new expiry too.`);
    }
    return (
      token && {
        ...token,
        format: 4,
        sha256: hashOf(secret),
        first_sha256: firstHashOf(token),
        old_sha256: graceMs === undefined ? undefined : token.sha256,
        old_ends_at: fromNow(graceMs),
        rotated_at: new Date(sharedNow()).toISOString(),
        expires_at: fromNow(lifetimeMs) ?? token.expires_at,
      }
    );
  };
  if (NAME.test(name) && (await tokens.update(name, rotated))) return secret;
  throw unknownToken(store, name, [...tokens.records.keys()]);
}

/** Ends a token with its OAuth clients, or one client by its id. Gives the ids of the callers that have ended. */
export async function revokeToken(store: Store, name: string): Promise<string[]> {
  const { tokens, connections } = await readAll(store);
  const idsOf = (token: string): string[] => {
    const stored = tokens.records.get(token);
    return stored ? [callerIdOf(stored)] : [];
  };
  const clients = connections.all.filter(({ id, token }) => (tokens.records.has(name) ? token : id) === name);
  const clientIds = clients.flatMap(({ id, token }) =>
    token === null ? `PINION_TOKEN#${id}` : idsOf(token).map((parent) => `${parent}/${id}`),
  );
  const callerIds = [...idsOf(name), ...clientIds];
  if (NAME.test(name) && (await tokens.remove(name))) {
    for (const { id } of connections.madeWith(name)) await connections.remove(id);
  } else if (connections.find(name)) {
    await connections.remove(name);
  } else {
    throw unknownToken(store, name, [...tokens.records.keys(), ...connections.all.map(({ id }) => id)]);
  }
  return callerIds;
}
