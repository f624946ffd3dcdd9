// Whose a run is: a credential in a form that can be stored, and the caller that it stands for later.
import type { CallerCredentials } from '../auth/credentials.ts';
import { ConnectionStore } from '../auth/oauth/connection-store.ts';
import { firstHashOf, hashOf, isExpired, tokensIn } from '../auth/tokens.ts';
import { fitsWildcard } from '../base/glob.ts';
import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { Caller } from '../core/caller.ts';
import type { Authority } from '../core/grant.ts';
import { SWITCHES } from '../core/rights.ts';
import { splitPatterns, ToolPatterns } from '../core/tool-patterns.ts';
import type { Store } from '../store/store.ts';

/** Holds no secret. Its rights and tools are those that the caller had at the time. */
export interface StoredCredential extends Authority {
  kind: 'local' | 'anonymous' | 'owner' | 'token' | 'oauth';
  id: string;
  /** The name of the caller's share of the budget, which a token has in common with its OAuth clients. */
  account: string;
  origin?: string;
  /** Tells `PINION_TOKEN` from one that has replaced it. */
  binding?: string;
  /** Those of a provider's JWT. */
  claims?: JsonObject;
  why_not_admin?: string;
  /** Set for code that must not meet the credential's own sessions. */
  restricted?: boolean;
}

/** `elsewhere` means that the credential may hold, but only another instance can tell. */
export type Standing = Caller | 'revoked' | 'elsewhere';

type Patterns = readonly string[] | undefined;

/** Patterns that allow nothing which either list does not. Where two overlap only in part, neither is kept. */
function narrowest(one: Patterns, other: Patterns): Patterns {
  if (one === undefined || other === undefined) return one ?? other;
  const [first, second] = [splitPatterns(one), splitPatterns(other)];
  const covered = (patterns: string[], by: string[]): string[] =>
    patterns.filter((pattern) => by.some((wider) => fitsWildcard(pattern, wider)));
  const included = [...covered(first.included, second.included), ...covered(second.included, first.included)];
  const denials = [...first.excluded, ...second.excluded].map((pattern) => `!${pattern}`);
  return included.length === 0 ? [] : [...new Set([...included, ...denials])];
}

/** Whether the first authority is surely no more than the second. */
export function isWithin({ rights, tools = ['*'] }: Authority, outer: Authority): boolean {
  const sorted = (patterns: Patterns): string => String(narrowest(tools, patterns)?.toSorted());
  return rights.every((right) => outer.rights.includes(right)) && sorted(outer.tools ?? tools) === sorted(tools);
}

const bindingOf = (tokenHash: string): string => hashOf(`run ${tokenHash}`);

/** Whether the store shows a token, or a client that was connected with one, to be gone. This needs no server. */
export async function isRevokedIn(store: Store, { kind, id }: StoredCredential): Promise<boolean> {
  const [, name, hash, client] = /^([^#/]+)#([0-9a-f]{8})(?:\/(.+))?$/.exec(id) ?? [];
  if (name === undefined || (kind !== 'token' && client === undefined)) return false;
  const [tokens, connections] = [tokensIn(store), new ConnectionStore(store)];
  try {
    await tokens.rescan(name);
    if (client) await connections.catchUp(client);
    if (tokens.shortage) throw tokens.shortage;
    const token = tokens.records.get(name);
    if (!token || !firstHashOf(token).startsWith(hash as string) || isExpired(token)) return true;
    return client !== undefined && connections.find(client) === undefined;
  } finally {
    tokens.close();
    connections.close();
  }
}

export class RunCredentials {
  readonly #local: Caller;
  readonly #http: () => CallerCredentials | undefined;
  readonly #store: Store;

  /** `http` gives nothing until the instance listens. */
  constructor(local: Caller, http: () => CallerCredentials | undefined, store: Store) {
    this.#store = store;
    this.#local = local;
    this.#http = http;
  }

  describe(caller: Caller): StoredCredential {
    const http = this.#http();
    const kind = caller.account === this.#local.account ? 'local' : http?.kindOf(caller);
    if (kind === undefined) throw new UserError("Another instance's caller cannot store work here. Use that instance.");
    const { origin, lineage } = caller.owner;
    const ownerLogin = kind === 'owner' ? http?.loginNamed(null) : undefined;
    return {
      kind,
      id: caller.id,
      account: caller.account.name,
      ...caller.authority,
      origin,
      binding: ownerLogin && bindingOf(ownerLogin.hash),
      claims: http?.accessTokens?.claimsOf?.(caller),
      why_not_admin: caller.whyNotAdmin,
      restricted: lineage.length > (origin ? 1 : 0) || undefined,
    };
  }

  /** The flags that this instance lacks for a local caller's rights. Such a run is left to an instance that has them. */
  missingFlags({ kind, rights }: StoredCredential): string[] {
    if (kind !== 'local') return [];
    return rights.flatMap((right) => (this.#local.rights.has(right) ? [] : (SWITCHES[right] ?? [])));
  }

  needsListener({ kind }: StoredCredential): boolean {
    return kind !== 'local' && this.#http() === undefined;
  }

  /** The credential with the rights that it has now, but none that it lacked when it was stored. */
  async callerFor(stored: StoredCredential): Promise<Standing> {
    const now = await this.#current(stored);
    // Another machine may have another PINION_TOKEN, public URL or claim rules, as it does while they are being changed.
    if (now === 'revoked' && this.#store.spansMachines && !(await isRevokedIn(this.#store, stored))) return 'elsewhere';
    if (typeof now === 'string') return now;
    const rights = stored.rights.filter((right) => now.rights.has(right));
    const patterns = narrowest(stored.tools, now.tools?.patterns);
    return new Caller(now.account, rights, {
      tools: patterns && new ToolPatterns(patterns),
      owner: stored.restricted ? now.owner.restricted : now.owner,
      whyNotAdmin: stored.why_not_admin,
    });
  }

  async #current({ kind, id, origin, binding, claims }: StoredCredential): Promise<Standing> {
    if (kind === 'local') return this.#local;
    const http = this.#http();
    if (http === undefined) return 'elsewhere';
    // Another instance may let them in.
    if (kind === 'anonymous') return (await http.identify('', origin)) ?? 'elsewhere';
    if (kind === 'oauth')
      return http.accessTokens ? ((await http.accessTokens.callerWithId(id, claims)) ?? 'revoked') : 'elsewhere';
    const name = kind === 'owner' ? null : id.slice(0, id.lastIndexOf('#'));
    const login = await http.latestLoginNamed(name);
    // A start without PINION_TOKEN, or a token's file that cannot be read, is more likely a slip than a revocation.
    if (login === undefined) return name === null || http.isNameDamaged(name) ? 'elsewhere' : 'revoked';
    const isSame = kind === 'owner' ? bindingOf(login.hash) === binding : login.caller.id === id;
    return isSame ? login.caller : 'revoked';
  }
}
