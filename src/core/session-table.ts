import type { Owner } from './caller.ts';

export interface TableSession {
  /** A busy session neither expires nor is evicted. */
  readonly busy: boolean;
  /** How long the session is kept unused, which may change, and may be `Infinity`. */
  readonly idleMs: number;
  /** The table calls this once it has removed the session. */
  end(): void;
}

interface Entry {
  owner: Owner;
  name: string;
  lastUsed: number;
  expiry: NodeJS.Timeout | undefined;
}

interface OwnersSessions<Session> {
  byName: Map<string, Session>;
  disown(): void;
}

/** Named sessions of any kind. Each belongs to the credential that made it, and ends with it or when it is idle. */
export class SessionTable<Session extends TableSession> {
  readonly #entries: Map<Session, Entry> = new Map();
  readonly #groups: Map<Owner, OwnersSessions<Session>> = new Map();

  get size(): number {
    return this.#entries.size;
  }

  countOf(owner: Owner): number {
    return this.#groups.get(owner)?.byName.size ?? 0;
  }

  /** The sessions that count against the owner's limit. Callers without a token have one limit, whatever their origin. */
  countAgainst(owner: Owner): number {
    if (owner.origin === undefined) return this.countOf(owner);
    const anonymous = [...this.#groups.keys()].filter(({ origin }) => origin !== undefined);
    return anonymous.reduce((sum, each) => sum + this.countOf(each), 0);
  }

  namesOf(owner: Owner): string[] {
    return [...(this.#groups.get(owner)?.byName.keys() ?? [])];
  }

  has(session: Session): boolean {
    return this.#entries.has(session);
  }

  /** Finding a session counts as using it. */
  find(owner: Owner, name: string): Session | undefined {
    const session = this.#groups.get(owner)?.byName.get(name);
    if (session) this.touch(session);
    return session;
  }

  /** For names that are unique across owners. */
  findByName(name: string): Session | undefined {
    return [...this.#groups.values()].find(({ byName }) => byName.has(name))?.byName.get(name);
  }

  touch(session: Session): void {
    const entry = this.#entries.get(session);
    if (entry) entry.lastUsed = performance.now();
  }

  /** The name must be free. If the owner has ended, so does the session, at once. */
  add(owner: Owner, name: string, session: Session): Session {
    const entry: Entry = { owner, name, lastUsed: performance.now(), expiry: undefined };
    this.#entries.set(session, entry);
    this.#checkAfter(session.idleMs, session, entry);
    const group = this.#groups.get(owner);
    if (group) group.byName.set(name, session);
    else this.#addGroup(owner, new Map([[name, session]]));
    return session;
  }

  /** Removes a session without ending it. Returns whether it was there. */
  take(session: Session): boolean {
    const entry = this.#entries.get(session);
    if (entry === undefined) return false;
    clearTimeout(entry.expiry);
    this.#entries.delete(session);
    const group = this.#groups.get(entry.owner) as OwnersSessions<Session>;
    group.byName.delete(entry.name);
    if (group.byName.size === 0) {
      group.disown();
      this.#groups.delete(entry.owner);
    }
    return true;
  }

  end(session: Session): void {
    if (this.take(session)) session.end();
  }

  /** Ends the oldest idle session of the owner that has the most, so that none can push another's out. */
  evict(): void {
    const largestFirst = [...this.#groups.values()].sort((one, other) => other.byName.size - one.byName.size);
    for (const { byName } of largestFirst) {
      for (const session of byName.values()) {
        if (session.busy) continue;
        this.end(session);
        return;
      }
    }
  }

  #addGroup(owner: Owner, byName: Map<string, Session>): void {
    const group: OwnersSessions<Session> = { byName, disown: (): void => {} };
    this.#groups.set(owner, group);
    group.disown = owner.onEnd(() => {
      for (const session of byName.values()) this.end(session);
    });
  }

  #checkAfter(ms: number, session: Session, entry: Entry): void {
    if (ms !== Infinity) entry.expiry = setTimeout(() => this.#check(session, entry), ms).unref();
  }

  #check(session: Session, entry: Entry): void {
    if (session.busy) entry.lastUsed = performance.now();
    const leftMs = entry.lastUsed + session.idleMs - performance.now();
    if (leftMs > 0) this.#checkAfter(leftMs, session, entry);
    else this.end(session);
  }
}
