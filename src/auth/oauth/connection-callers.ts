import { sharedNow } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import { andThen, type MaybePromise } from '../../base/waiting.ts';
import type { Caller } from '../../core/caller.ts';
import type { Right } from '../../core/rights.ts';
import type { Guarded } from '../../core/tool-patterns.ts';
import type { Store } from '../../store/store.ts';
import { expiredToken } from '../access-refused.ts';
import type { AccessTokens, CallerCredentials, TokenLogin } from '../credentials.ts';
import { asBearer, hashOf } from '../tokens.ts';
import { bindingOf, ConnectionStore, type OAuthConnection } from './connection-store.ts';
import { parseSecret, type Secret } from './secrets.ts';
import { VerifiedTokens } from './verified-tokens.ts';

export const ACCESS_LIFETIME_MS = 3_600_000;
const SWEEP_MS = 3_600_000;

/** Takes the access tokens that Pinion has issued. A connection is one caller, whichever of its tokens it shows. */
export class ConnectionCallers implements AccessTokens {
  readonly verified: VerifiedTokens = new VerifiedTokens();
  readonly areStored: boolean = true;
  readonly store: ConnectionStore;
  readonly #credentials: CallerCredentials;
  readonly #audience: string;
  readonly #callers: Map<string, Caller> = new Map();
  #sweeps: NodeJS.Timeout | undefined;

  constructor(credentials: CallerCredentials, store: Store, audience: string) {
    this.#credentials = credentials;
    this.#audience = audience;
    this.store = new ConnectionStore(store, (ids) => {
      for (const id of ids) this.#callers.get(id)?.owner.end();
    });
  }

  recognises(token: string): boolean {
    return token.startsWith('pinion_access_');
  }

  verify(token: string): MaybePromise<Caller | undefined> {
    const secret = parseSecret(token);
    if (secret === undefined) return undefined;
    this.followStore();
    return andThen(this.store.catchUp(secret.connectionId), () => this.#callerOf(secret));
  }

  async callerWithId(callerId: string): Promise<Caller | undefined> {
    const id = /[#/]([\da-f]+)$/.exec(callerId)?.[1];
    if (id === undefined) return undefined;
    this.followStore();
    await this.store.catchUp(id);
    const connection = this.store.find(id);
    if (connection === undefined) return undefined;
    await this.#credentials.latestLoginNamed(connection.token);
    const login = this.loginOf(connection);
    return login && (this.#callers.get(id) ?? this.#admit(connection, login.caller));
  }

  /** The login of the token that made the connection, while that token holds. */
  loginOf({ id, token, token_binding, audience }: OAuthConnection): TokenLogin | undefined {
    const login = audience === this.#audience ? this.#credentials.loginNamed(token) : undefined;
    return login && bindingOf(id, login.hash) === token_binding ? login : undefined;
  }

  /** From the first use on, hears of revocations and removes what has expired. */
  followStore(): void {
    if (this.#sweeps) return;
    const warn = ({ message }: Error): void => log('warning', `expired OAuth connections were not removed: ${message}`);
    const sweep = (): void => void this.store.sweep().catch(warn);
    this.#sweeps = setInterval(sweep, SWEEP_MS).unref();
    this.store.watch();
    sweep();
  }

  close(): void {
    clearInterval(this.#sweeps);
    this.store.close();
    for (const caller of this.#callers.values()) caller.owner.end();
  }

  #callerOf({ text: token, connectionId, serial }: Secret): Caller | undefined {
    const connection = this.store.find(connectionId);
    const pair = connection && this.store.findPair(connectionId, serial);
    if (connection === undefined || pair?.access_sha256 !== hashOf(token)) return undefined;
    const until = Date.parse(pair.issued_at) + ACCESS_LIFETIME_MS;
    if (!(until > sharedNow())) throw expiredToken('Refresh it, or sign in again');
    const login = this.loginOf(connection);
    if (login === undefined) return this.#throwIfParentExpired(connection);
    const caller = this.#callers.get(connection.id) ?? this.#admit(connection, login.caller);
    this.verified.add(asBearer(token), caller, until);
    return caller;
  }

  #throwIfParentExpired({ token }: OAuthConnection): undefined {
    if (token !== null && this.#credentials.isNameExpired(token)) {
      throw expiredToken('It ended with the token that connected this client, so sign in with another');
    }
  }

  #admit({ id, rights }: OAuthConnection, parent: Caller): Caller {
    const granted = (): Right[] => rights.filter((right) => parent.rights.has(right));
    // Policy rules go by what comes before the #, which must be the token's name.
    const callerId = `${parent.id}${parent.id.includes('#') ? '/' : '#'}${id}`;
    const caller = this.#credentials.newCaller('oauth', callerId, granted(), {
      patterns: parent.tools?.patterns,
      sharesWith: parent,
      scopeCouldGive: (target: Guarded): boolean => parent.mayCall(target),
    });
    this.#callers.set(id, caller);
    caller.owner.onEnd(() => this.#callers.delete(id));
    caller.owner.onEnd(parent.rightsGained.add(() => caller.addRights(granted())));
    caller.owner.onEnd(parent.owner.onEnd(() => caller.owner.end()));
    return caller;
  }
}
