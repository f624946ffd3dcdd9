import { UserError } from '../base/user-error.ts';
import type { Caller } from '../core/caller.ts';
import { type Quota, RateLimiter } from '../core/rate-limiter.ts';
import type { Right } from '../core/rights.ts';
import { SWITCHES } from '../core/rights.ts';
import { ToolPatterns } from '../core/tool-patterns.ts';
import type { RecordFolder } from '../store/record-folder.ts';
import { hashOf, isExpired, type StoredToken, tokenStore } from './tokens.ts';

const REVIEW_EVERY_MS = 250;

export interface CredentialSettings {
  on: ReadonlySet<Right>;
  dataDir: string;
  ownerToken: string | undefined;
}

/** Its rights are taken away when it is revoked, so that scripts which are still running lose them too. */
type Revocable = Caller & { rights: Set<Right> };

/** Tells who an HTTP caller is. */
export class Credentials {
  onRevoked: (caller: Caller) => void = (): void => {};
  readonly store: RecordFolder<StoredToken>;
  readonly #on: ReadonlySet<Right>;
  readonly #ownerToken: string | undefined;
  readonly #quota: Quota = { rate: 0, concurrency: 0 };
  /** The tokens that have been shown and found good, so that each is hashed once. */
  readonly #known: Map<string, { caller: Revocable; stored: StoredToken | undefined }> = new Map();
  #anonymous: Revocable | undefined;
  #reviews: NodeJS.Timeout | undefined;

  constructor({ on, dataDir, ownerToken }: CredentialSettings) {
    this.#on = on;
    this.#ownerToken = ownerToken;
    this.store = tokenStore(dataDir);
  }

  configure(anonymous: readonly Right[], quota: Quota): void {
    const off = anonymous.find((right) => !this.#on.has(right));
    if (off)
      throw new UserError(`--anonymous gives the ${off} right, which is off. Add ${SWITCHES[off]}, or leave it out.`);
    Object.assign(this.#quota, quota);
    const before = this.#anonymous;
    if (String([...(before?.rights ?? [])]) === String([...new Set(anonymous)])) return;
    this.#anonymous = anonymous.length > 0 ? this.#caller('anonymous', anonymous) : undefined;
    if (before) this.#revoke(before);
  }

  /** Nobody, for a wrong token, and for no token where anonymous callers have no rights. */
  identify(authorization: string): Caller | undefined {
    if (authorization === '') return this.#anonymous;
    const token = authorization.startsWith('Bearer ') ? authorization.slice(7) : '';
    return (this.#known.get(token) ?? this.#verify(/^bearer +(.+)$/i.exec(authorization)?.[1] ?? ''))?.caller;
  }

  #caller(id: string, rights: Iterable<Right>, tools?: string[]): Revocable {
    return {
      id,
      rights: new Set([...rights].filter((right) => this.#on.has(right))),
      tools: tools && new ToolPatterns(tools),
      limiter: new RateLimiter(this.#quota),
    };
  }

  /** Comparing hashes tells nothing of a token by the time that it takes. */
  #verify(token: string): { caller: Caller } | undefined {
    if (token === '' || this.#known.has(token)) return this.#known.get(token);
    const hash = hashOf(token);
    if (this.#ownerToken && hash === hashOf(this.#ownerToken)) {
      return this.#known.set(token, { caller: this.#caller('PINION_TOKEN', this.#on), stored: undefined }).get(token);
    }
    this.store.rescan();
    const stored = [...this.store.records.values()].find(({ sha256 }) => sha256 === hash);
    if (!stored || isExpired(stored)) return undefined;
    if (!this.#reviews) this.store.watch();
    this.#reviews ??= setInterval(() => this.#review(), REVIEW_EVERY_MS).unref();
    // A new token under an old name must not inherit its sessions.
    const caller = this.#caller(`${stored.name}#${hash.slice(0, 8)}`, stored.rights, stored.tools);
    return this.#known.set(token, { caller, stored }).get(token);
  }

  #review(): void {
    this.store.refresh();
    for (const [token, { caller, stored }] of this.#known) {
      if (!stored || (this.store.records.get(stored.name) === stored && !isExpired(stored))) continue;
      this.#known.delete(token);
      this.#revoke(caller);
    }
  }

  #revoke(caller: Revocable): void {
    caller.rights.clear();
    this.onRevoked(caller);
  }
}
