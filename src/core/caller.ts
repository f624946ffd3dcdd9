import { Lifetime } from '../base/lifetime.ts';
import { Listeners } from '../base/listeners.ts';
import type { Account } from './budget.ts';
import type { RateLimiter } from './rate-limiter.ts';
import type { Right } from './rights.ts';
import type { Guarded, ToolPatterns } from './tool-patterns.ts';

/**
 * Owns all that one credential has started: calls, streams, sessions, shells, and calls that wait for an answer.
 * Each of them registers with `onEnd`, so ending the owner ends them all.
 */
export class Owner extends Lifetime {
  #restricted: Owner | undefined;

  /** Owns what the credential starts with fewer rights, so that the two never share a session. */
  get restricted(): Owner {
    if (this.#restricted === undefined) {
      const restricted = new Owner();
      this.#restricted = restricted;
      this.onEnd(() => restricted.end());
    }
    return this.#restricted;
  }
}

export interface CallerOptions {
  /** Without patterns, the caller may call every tool that its rights allow. */
  tools?: ToolPatterns;
  limiter?: RateLimiter;
  owner?: Owner;
  whyNotAdmin?: string;
}

/** Who makes a call, and what they may do. */
export class Caller {
  /** Names the credential in the audit log. Never a secret. */
  readonly id: string;
  readonly owner: Owner;
  readonly account: Account;
  readonly tools: ToolPatterns | undefined;
  /** Only an HTTP caller has one. */
  readonly limiter: RateLimiter | undefined;
  /** Set when the credential has the admin right, but this caller may not use it. */
  readonly whyNotAdmin: string | undefined;
  readonly rightsGained: Listeners = new Listeners();
  #rights: ReadonlySet<Right>;

  constructor(account: Account, rights: Iterable<Right>, options: CallerOptions = {}) {
    this.id = account.name;
    this.account = account;
    this.#rights = new Set(rights);
    this.owner = options.owner ?? new Owner();
    this.tools = options.tools;
    this.limiter = options.limiter;
    this.whyNotAdmin = options.whyNotAdmin;
  }

  /** The set is replaced, never changed, so it can be the key of a cache. */
  get rights(): ReadonlySet<Right> {
    return this.#rights;
  }

  /** A right is never taken from a caller. Its owner is ended instead, with all that it did under that right. */
  grant(rights: readonly Right[]): void {
    if (rights.every((right) => this.#rights.has(right))) return;
    this.#rights = new Set([...this.#rights, ...rights]);
    this.rightsGained.emit();
  }

  mayCall(target: Guarded): boolean {
    if (this.owner.ended || !this.#rights.has(target.right)) return false;
    return this.tools === undefined || this.tools.permits(target);
  }

  /** The same credential, for running code that cannot be trusted with the admin right. */
  withoutAdmin(reason: string): Caller {
    if (!this.#rights.has('admin')) return this;
    const rights = [...this.#rights].filter((right) => right !== 'admin');
    return new Caller(this.account, rights, { tools: this.tools, owner: this.owner.restricted, whyNotAdmin: reason });
  }
}
