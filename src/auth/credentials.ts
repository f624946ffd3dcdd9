import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { andThen, type MaybePromise } from '../base/waiting.ts';
import { Account, type Budget } from '../core/budget.ts';
import { Caller, type CallerOptions, Owner } from '../core/caller.ts';
import { type Quota, RateLimiter } from '../core/rate-limiter.ts';
import { type Right, SWITCHES, withImplied } from '../core/rights.ts';
import { TimeShare } from '../core/time-share.ts';
import { ToolPatterns } from '../core/tool-patterns.ts';
import { CUT_OFF_MS, type Mirror, type Store } from '../store/store.ts';
import { AccessRefused, expiredToken } from './access-refused.ts';
import { AnonymousCallers } from './anonymous-callers.ts';
import type { VerifiedTokens } from './oauth/verified-tokens.ts';
import {
  asBearer,
  callerIdOf,
  firstHashOf,
  hashOf,
  hasSecret,
  isExpired,
  type StoredToken,
  tokensIn,
} from './tokens.ts';

const CHECK_EXPIRY_MS = 250;
/** A token that is not known makes the server check every token's file. Such tokens share one check in this long. */
const RESCAN_MS = 20;
const BEARER = /^bearer +(.+)$/i;

export interface CredentialSettings {
  budget: Budget;
  rightsOn: ReadonlySet<Right>;
  store: Store;
  /** The value of `PINION_TOKEN`. */
  ownerToken: string | undefined;
}

/** `owner` is `PINION_TOKEN`, `token` is a stored token, and `oauth` is a connected client or a JWT's subject. */
export type CredentialKind = 'anonymous' | 'owner' | 'token' | 'oauth';

/** A token that has been shown and found good. The owner's token is not stored. */
export interface TokenLogin {
  caller: Caller;
  /** That of its first secret. */
  hash: string;
  stored: StoredToken | undefined;
}

/** One of a token's secrets. It has two during a rotation's grace. */
interface ShownSecret {
  caller: Caller;
  hash: string;
  login: TokenLogin;
}

/** Checks OAuth access tokens: Pinion's own, or a provider's. */
export interface AccessTokens {
  readonly verified: VerifiedTokens;
  /** Whether only the store can tell that one has been revoked. */
  readonly areStored: boolean;
  /** Whether the token has the form of those that `verify` takes. */
  recognises(token: string): boolean;
  verify(token: string): MaybePromise<Caller | undefined>;
  /** For a run, which has no token to show: the caller as it is now, unless it has been revoked. */
  callerWithId(id: string, claims: JsonObject | undefined): Promise<Caller | undefined>;
  /** What `callerWithId` needs besides the id. */
  claimsOf?(caller: Caller): JsonObject | undefined;
  close(): void;
}

interface CallerTerms extends Pick<CallerOptions, 'owner' | 'scopeCouldGive'> {
  patterns?: readonly string[];
  /** The caller whose budget and rate it draws on, in place of its own. */
  sharesWith?: Caller;
}

/** Tells who an HTTP caller is, and ends the callers whose credentials no longer hold. */
export class CallerCredentials {
  /** Only a server with a public URL has these. */
  readonly accessTokens: AccessTokens | undefined;
  /** Requests that need no credential take their turns on the main thread as one. */
  readonly strangersTime: TimeShare;
  readonly #store: Store;
  readonly #tokens: Mirror<StoredToken>;
  readonly #budget: Budget;
  readonly #rightsOn: ReadonlySet<Right>;
  readonly #ownerToken: string | undefined;
  readonly #quota: Quota = { rate: 0, concurrency: 0 };
  /** By `Authorization` header, so that each secret is hashed once. */
  readonly #secrets: Map<string, ShownSecret> = new Map();
  /** A token is also logged in by its OAuth clients and its runs, which know no secret of it. */
  readonly #loginsByHash: Map<string, TokenLogin> = new Map();
  readonly #kinds: WeakMap<Account, CredentialKind> = new WeakMap();
  #anonymous: AnonymousCallers | undefined;
  #expiryChecks: NodeJS.Timeout | undefined;
  #rescannedAt = -Infinity;
  #nextRescan: Promise<void> | undefined;

  constructor(
    { budget, rightsOn, store, ownerToken }: CredentialSettings,
    accessTokens?: (credentials: CallerCredentials) => AccessTokens,
  ) {
    this.#budget = budget;
    this.#store = store;
    this.strangersTime = new TimeShare(budget.mainThread);
    this.#rightsOn = rightsOn;
    this.#ownerToken = ownerToken;
    this.#tokens = tokensIn(store, () => this.#review());
    this.accessTokens = accessTokens?.(this);
  }

  /** Whether stored tokens are refused for now. */
  get isCutOff(): boolean {
    return this.#store.isCutOff;
  }

  /** Whether any caller at all could be let in. */
  get exist(): boolean {
    if (this.#ownerToken || this.#anonymous) return true;
    this.#tokens.refresh();
    return this.#tokens.records.size > 0;
  }

  /** Sets the rights of callers without a token, and every credential's quota. Throws before it changes anything. */
  configure(anonymous: readonly Right[], quota: Quota): void {
    const off = anonymous.find((right) => !this.#rightsOn.has(right));
    if (off) {
      throw new UserError(`--anonymous gives the ${off} right, which is off. Add ${SWITCHES[off]}, or leave it out.`);
    }
    Object.assign(this.#quota, quota);
    if (this.#anonymous?.all.every((caller) => this.#widen(caller, anonymous))) return;
    this.#anonymous?.end();
    const direct = (): Caller => this.newCaller('anonymous', 'anonymous', anonymous, { owner: new Owner([], '') });
    this.#anonymous = anonymous.length > 0 ? new AnonymousCallers(direct()) : undefined;
  }

  /**
   * Gives `undefined` for a wrong token, and for no token where anonymous callers have no rights. Any other refusal
   * is an `AccessRefused`. `origin` is that of another site's page, if one sent the request.
   */
  identify(authorization: string, origin = ''): MaybePromise<Caller | undefined> {
    if (authorization === '') return this.#anonymous?.at(origin);
    if (this.#store.isCutOff) this.#refuseIfStored(BEARER.exec(authorization)?.[1] ?? '');
    // Hot path: a known token in the usual spelling costs a look-up by hash, and no new string.
    const known = this.#secrets.get(authorization)?.caller ?? this.accessTokens?.verified.find(authorization);
    if (known) return known;
    const token = BEARER.exec(authorization)?.[1];
    if (token === undefined) return undefined;
    const { accessTokens } = this;
    if (!accessTokens?.recognises(token)) {
      return andThen(this.#latestSecret(token), (secret) => secret?.caller ?? this.#throwIfExpired(token));
    }
    return accessTokens.verified.find(asBearer(token)) ?? this.#secret(token)?.caller ?? accessTokens.verify(token);
  }

  /** Takes only a stored token or `PINION_TOKEN`. */
  loginOf(token: string): MaybePromise<TokenLogin | undefined> {
    if (this.#store.isCutOff) this.#refuseIfStored(token);
    return andThen(this.#latestSecret(token), (secret) => secret?.login);
  }

  /** Whether `loginOf` has refused this token only for its age. */
  hasExpired(token: string): boolean {
    const stored = this.#storedWith(hashOf(token));
    return stored !== undefined && isExpired(stored);
  }

  /** Whether `loginNamed` has refused this name only for its age. */
  isNameExpired(name: string): boolean {
    const stored = this.#tokens.records.get(name);
    return stored !== undefined && isExpired(stored);
  }

  /** Whether `loginNamed` has refused this name only because its record cannot be read, which may be mended. */
  isNameDamaged(name: string): boolean {
    return this.#tokens.damaged.has(name);
  }

  /** The login of the token that has this name now. `null` stands for `PINION_TOKEN`. */
  loginNamed(name: string | null): TokenLogin | undefined {
    if (name === null) return this.#ownerToken ? this.#logIn(hashOf(this.#ownerToken), undefined) : undefined;
    this.#followStore();
    this.#tokens.refresh();
    const stored = this.#tokens.records.get(name);
    if (stored === undefined) return this.#throwIfShort();
    return isExpired(stored) ? undefined : this.#logIn(firstHashOf(stored), stored);
  }

  /** Like `loginNamed`, but also finds a token that another process has only just made. */
  async latestLoginNamed(name: string | null): Promise<TokenLogin | undefined> {
    if (name !== null) await this.#tokens.rescan(name);
    return this.loginNamed(name);
  }

  /** Whoever asks for the caller must end it. */
  newCaller(kind: CredentialKind, id: string, rights: readonly Right[], terms: CallerTerms = {}): Caller {
    const { patterns, sharesWith, ...options } = terms;
    const tools = patterns && new ToolPatterns(patterns);
    const limiter = sharesWith?.limiter ?? new RateLimiter(this.#quota);
    const account = new Account(this.#budget, id, sharesWith?.account);
    this.#kinds.set(account, kind);
    return new Caller(account, this.#effective(rights), { ...options, tools, limiter });
  }

  /** Gives `undefined` for a caller that did not come over HTTP. */
  kindOf(caller: Caller): CredentialKind | undefined {
    return this.#kinds.get(caller.account);
  }

  /** Ends every caller, with all that it has started. */
  close(): void {
    clearInterval(this.#expiryChecks);
    this.#tokens.close();
    this.#anonymous?.end();
    this.accessTokens?.close();
    for (const { caller } of this.#loginsByHash.values()) caller.owner.end();
  }

  /** Not a 401, on which a client would throw a good token away. */
  #refuseIfStored(token: string): void {
    if (this.#ownerToken && hashOf(token) === hashOf(this.#ownerToken)) return;
    if (this.accessTokens?.areStored === false && this.accessTokens.recognises(token)) return;
    const problem = `This instance has not heard from its database for over ${CUT_OFF_MS / 1000} s`;
    throw new AccessRefused(503, `${problem}, so it cannot tell whether the token has been revoked. Try again.`);
  }

  /** A token whose file cannot be read for the moment is not a wrong token. */
  #throwIfShort(): undefined {
    if (this.#tokens.shortage) throw this.#tokens.shortage;
  }

  #throwIfExpired(token: string): undefined {
    if (this.hasExpired(token)) throw expiredToken('Get another from pinion token create');
  }

  #storedWith(hash: string): StoredToken | undefined {
    return [...this.#tokens.records.values()].find((token) => hasSecret(token, hash));
  }

  #effective(rights: readonly Right[]): Right[] {
    return withImplied(rights).filter((right) => this.#rightsOn.has(right));
  }

  /** Gives the caller these rights, and returns true, unless that would take one away. */
  #widen(caller: Caller, rights: readonly Right[]): boolean {
    const effective = this.#effective(rights);
    const losesNone = [...caller.rights].every((right) => effective.includes(right));
    if (losesNone) caller.addRights(effective);
    return losesNone;
  }

  #latestSecret(token: string): MaybePromise<ShownSecret | undefined> {
    return this.#secret(token) ?? andThen(this.#rescan(), () => this.#secret(token) ?? this.#throwIfShort());
  }

  #secret(token: string): ShownSecret | undefined {
    const header = asBearer(token);
    const known = this.#secrets.get(header);
    if (known) return known;
    const hash = hashOf(token);
    const login = this.#verify(hash);
    if (login === undefined) return undefined;
    const secret = { caller: login.caller.withSecret(), hash, login };
    this.#secrets.set(header, secret);
    secret.caller.secret.onEnd(() => this.#secrets.delete(header));
    return secret;
  }

  /** Comparing hashes tells nothing of a token by the time that it takes. */
  #verify(hash: string): TokenLogin | undefined {
    if (this.#ownerToken && hash === hashOf(this.#ownerToken)) return this.#logIn(hash, undefined);
    this.#followStore();
    const stored = this.#storedWith(hash);
    return stored && !isExpired(stored) ? this.#logIn(firstHashOf(stored), stored) : undefined;
  }

  #logIn(hash: string, stored: StoredToken | undefined): TokenLogin {
    const known = this.#loginsByHash.get(hash);
    if (known) return known;
    const caller = stored
      ? this.newCaller('token', callerIdOf(stored), stored.rights, { patterns: stored.tools })
      : this.newCaller('owner', 'PINION_TOKEN', [...this.#rightsOn]);
    const login = { caller, hash, stored };
    this.#loginsByHash.set(hash, login);
    return login;
  }

  /** A server whose callers show no token never reads or watches the tokens. */
  #followStore(): void {
    if (this.#expiryChecks) return;
    this.#expiryChecks = setInterval(() => this.#review(), CHECK_EXPIRY_MS).unref();
    this.#tokens.watch();
    void this.#tokens.rescan();
  }

  /** So that a token works as soon as it is made. */
  #rescan(): MaybePromise<void> {
    const rescan = (): MaybePromise<void> => {
      this.#nextRescan = undefined;
      const done = this.#tokens.rescan();
      this.#rescannedAt = performance.now();
      return done;
    };
    if (performance.now() - this.#rescannedAt > RESCAN_MS) return rescan();
    this.#nextRescan ??= new Promise((resolve) => setTimeout(resolve, RESCAN_MS)).then(rescan);
    return this.#nextRescan;
  }

  #review(): void {
    for (const [hash, login] of this.#loginsByHash) {
      if (this.#stillHolds(login)) continue;
      this.#loginsByHash.delete(hash);
      login.caller.owner.end();
    }
    for (const { caller, hash, login } of this.#secrets.values()) {
      const now = login.stored && this.#tokens.records.get(login.stored.name);
      // A stream must not outlast the knowledge that its token holds.
      if (now && (!hasSecret(now, hash) || this.#store.isCutOff)) caller.secret.end();
    }
  }

  /** A token that has lost a right or changed its patterns logs in again, with nothing left from before. */
  #stillHolds({ caller, stored }: TokenLogin): boolean {
    if (stored === undefined) return true;
    const now = this.#tokens.records.get(stored.name);
    if (now === undefined || firstHashOf(now) !== firstHashOf(stored) || isExpired(now)) return false;
    if (now === stored) return true;
    return JSON.stringify(now.tools) === JSON.stringify(stored.tools) && this.#widen(caller, now.rights);
  }
}
