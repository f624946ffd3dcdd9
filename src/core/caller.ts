import { Lifetime } from '../base/lifetime.ts';
import { Listeners } from '../base/listeners.ts';
import type { Account, Hold } from './budget.ts';
import type { Authority, Grant } from './grant.ts';
import type { RateLimiter } from './rate-limiter.ts';
import { type Right, TOOL_RIGHTS } from './rights.ts';
import type { Guarded, ToolPatterns } from './tool-patterns.ts';

const RESTRICTED = '(restricted)';
const UNTRUSTED = 'A tool that a shell could have written never has it. Save that tool with sbin__tcl_tool_add.';

/**
 * Owns all that one credential has started: calls, streams, sessions, shells, and calls that wait for an answer.
 * Each of them registers with `onEnd`, so ending the owner ends them all.
 */
export class Owner extends Lifetime {
  /** The path from the credential's own owner, for which it is empty. All runs of one tool have the same path. */
  readonly lineage: readonly string[];
  /** Set only for callers without a token: the origin of their web page, or '' if they have none. */
  readonly origin: string | undefined;
  /** The credential's own owner. */
  readonly root: Owner;
  #restricted: Owner | undefined;
  #held: Hold | undefined;

  constructor(lineage: readonly string[] = [], origin?: string, root?: Owner) {
    super();
    this.root = root ?? this;
    this.lineage = lineage;
    this.origin = origin;
  }

  /** Whether the owner ends with one run of a tool or one page's visit, and not with the credential. */
  get isForOneRun(): boolean {
    return this.lineage.some((name) => name !== RESTRICTED);
  }

  /** Owns what the credential starts with fewer rights, so that the two never share a session. */
  get restricted(): Owner {
    this.#restricted ??= this.child(RESTRICTED);
    return this.#restricted;
  }

  openHold(account: Account): Hold {
    this.#held ??= account.openHold();
    if (this.ended) this.#held.close();
    return this.#held.openPart();
  }

  override end(): void {
    super.end();
    this.#held?.close();
  }

  /** A new owner with sessions of its own, which ends with this one at the latest. */
  child(name: string): Owner {
    const child = new Owner([...this.lineage, name], this.origin, this.root);
    const unlink = this.onEnd(() => child.end());
    child.onEnd(unlink);
    return child;
  }
}

export interface CallerOptions {
  /** Without patterns, the caller may call every tool that its rights allow. */
  tools?: ToolPatterns;
  limiter?: RateLimiter;
  owner?: Owner;
  shellOwner?: Owner;
  secret?: Lifetime;
  whyNotAdmin?: string;
  grant?: Grant;
  scopeCouldGive?: (target: Guarded) => boolean;
}

/** Who makes a call, and what they may do. */
export class Caller {
  /** Names the credential in the audit log. Never a secret. */
  readonly id: string;
  readonly owner: Owner;
  /** Whose shell sessions the caller uses: those of `owner`, except in a schedule's run. */
  readonly shellOwner: Owner;
  /** Ends when the secret that the caller showed stops working, and with the owner at the latest. So do its connections. */
  readonly secret: Lifetime;
  readonly account: Account;
  readonly tools: ToolPatterns | undefined;
  /** Only an HTTP caller has one. */
  readonly limiter: RateLimiter | undefined;
  /** Set when this caller may not use the admin right, neither the credential's nor a grant's. */
  readonly whyNotAdmin: string | undefined;
  /** Set only for the script of a saved tool that has grants. */
  readonly grant: Grant | undefined;
  /** Only an OAuth client has this: whether signing in again, for more scope, could let it call the target. */
  readonly scopeCouldGive: ((target: Guarded) => boolean) | undefined;
  readonly rightsGained: Listeners = new Listeners();
  #rights: ReadonlySet<Right>;

  constructor(account: Account, rights: Iterable<Right>, options: CallerOptions = {}) {
    this.id = account.callerId;
    this.account = account;
    this.#rights = new Set(rights);
    this.owner = options.owner ?? new Owner();
    this.shellOwner = options.shellOwner ?? this.owner;
    this.secret = options.secret ?? this.owner;
    this.tools = options.tools;
    this.limiter = options.limiter;
    this.whyNotAdmin = options.whyNotAdmin;
    this.grant = options.grant;
    this.scopeCouldGive = options.scopeCouldGive;
  }

  get isAnonymous(): boolean {
    return this.owner.origin !== undefined;
  }

  /** Differs between callers who must not see each other's work: those with different ids, or different origins. */
  get party(): string {
    return this.owner.origin ? `${this.id} ${this.owner.origin}` : this.id;
  }

  /** A saved tool's source may hold secrets, so not even a line of it goes to whoever reaches the port. */
  get maySeeSource(): boolean {
    return !this.isAnonymous || this.#rights.has('admin');
  }

  /** The set is replaced, never changed, so it can be the key of a cache. */
  get rights(): ReadonlySet<Right> {
    return this.#rights;
  }

  /** What the caller may call without a grant, and so the most that it can grant. */
  get authority(): Authority {
    return { rights: TOOL_RIGHTS.filter((right) => this.#rights.has(right)), tools: this.tools?.patterns };
  }

  /** A right is never taken from a caller. Its owner is ended instead, with all that it did under that right. */
  addRights(rights: readonly Right[]): void {
    if (rights.every((right) => this.#rights.has(right))) return;
    this.#rights = new Set([...this.#rights, ...rights]);
    this.rightsGained.emit();
  }

  /** For what outlives a call, such as a session or a stream. The hold ends with the caller's owner at the latest. */
  openHold(): Hold {
    return this.owner.openHold(this.account);
  }

  mayCall(target: Guarded): boolean {
    if (this.owner.ended) return false;
    if (this.#rights.has(target.right) && (this.tools === undefined || this.tools.permits(target))) return true;
    return this.isGranted(target);
  }

  isGranted(target: Guarded): boolean {
    if (this.grant === undefined) return false;
    // Any local user or loopback page can call without a token, so a grant adds nothing to --anonymous.
    if (this.isAnonymous && !this.#rights.has(target.right)) return false;
    return this.grant.permits(target) && (target.right !== 'admin' || this.whyNotAdmin === undefined);
  }

  /** The same credential, as shown by one of its secrets. End its `secret` when that no longer works. */
  withSecret(): Caller {
    const { tools, limiter, owner } = this;
    const secret = new Lifetime();
    const caller = new Caller(this.account, this.#rights, { tools, limiter, owner, secret });
    secret.onEnd(owner.onEnd(() => secret.end()));
    secret.onEnd(this.rightsGained.add(() => caller.addRights([...this.#rights])));
    return caller;
  }

  /**
   * The same credential, for one run of a tool that has a grant. The rights stay, and the owner is new, so
   * that the run meets no session which the credential has prepared. End that owner after the run.
   */
  withGrant(grant: Grant): Caller {
    const { tools, whyNotAdmin } = this;
    const owner = this.owner.child(grant.holder);
    return new Caller(this.account, this.#rights, { tools, whyNotAdmin, grant, owner });
  }

  /** The caller that a tool gets when a script with a grant calls it. A grant is never passed on. */
  withoutGrant({ right }: Guarded): Caller {
    const { tools, whyNotAdmin } = this;
    // Other scripts must not reach the shells in which granted commands run.
    const owner = right === 'shell' ? this.owner : this.owner.restricted;
    return new Caller(this.account, this.#rights, { tools, whyNotAdmin, owner });
  }

  /** The same credential, for running code that cannot be trusted with the admin right. */
  withoutAdmin(reason: string): Caller {
    const { tools, owner } = this;
    // The reason is for an admin's eyes, as it may name a file in the data folder.
    if (!this.#rights.has('admin')) {
      return new Caller(this.account, this.#rights, { tools, owner, whyNotAdmin: this.whyNotAdmin ?? UNTRUSTED });
    }
    const rights = [...this.#rights].filter((right) => right !== 'admin');
    return new Caller(this.account, rights, { tools, owner: owner.restricted, whyNotAdmin: reason });
  }
}
