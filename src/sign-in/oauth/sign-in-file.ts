import { Lock } from '../../base/lock.ts';
import { log } from '../../base/log.ts';
import type { Mirror } from '../../store/store.ts';
import type { SignInRecord } from './record.ts';
import { SignInFailure } from './settings.ts';

/** Longer than the requests that a holder of the lock may make. */
const LOCK_WAIT_MS = 90_000;
const SAVE_AGAIN_MS = 1000;
const NOTE_USE_EVERY_MS = 3_600_000;

/** A stored sign-in, which any number of processes share. */
export class SignInFile {
  readonly name: string;
  /** Orders this process's changes. The store's lock orders those of all processes. */
  readonly changes: Lock = new Lock();
  readonly #mirror: Mirror<SignInRecord>;
  /** A record that the store would not take. It may hold the only copy of a rotated token. */
  #unsaved: { record: SignInRecord; over: string | undefined } | undefined;
  #saveTimer: NodeJS.Timeout | undefined;
  #useNotedAt = 0;

  constructor(mirror: Mirror<SignInRecord>, name: string) {
    this.#mirror = mirror;
    this.name = name;
  }

  get path(): string {
    return this.#mirror.placeOf(this.name);
  }

  /** Throws if the record is damaged. */
  read(): SignInRecord | undefined {
    this.#mirror.refresh(this.name);
    const damage = this.#mirror.damaged.get(this.name);
    if (damage) throw new SignInFailure(`its sign-in in ${damage} Mend the file, or delete it`);
    const record = this.#mirror.records.get(this.name);
    if (this.#unsaved?.over !== record?.login?.access_token) this.#unsaved = undefined;
    return this.#unsaved?.record ?? record;
  }

  /** Replaces the record with what `change` gives, while no other process can. `undefined` leaves it. */
  update(change: (record: SignInRecord | undefined) => Promise<SignInRecord | undefined>): Promise<void> {
    return this.#locked(async (isHeld) => {
      const changed = (await change(this.read())) ?? this.#unsaved?.record;
      // Without the lock, the server was removed meanwhile.
      if (changed && isHeld()) await this.#save(changed);
    });
  }

  /** Gives what the file held, unless that was damaged. */
  remove(): Promise<SignInRecord | undefined> {
    return this.#locked(async () => {
      const record = this.readIfWhole();
      this.#unsaved = undefined;
      await this.#mirror.remove(this.name);
      return record;
    });
  }

  readIfWhole(): SignInRecord | undefined {
    try {
      return this.read();
    } catch {
      return undefined;
    }
  }

  /** How long the sign-in has gone unused. The count begins when this is first asked. */
  unusedMs(): Promise<number> {
    return this.#mirror.idleMs(this.name);
  }

  noteUse(): void {
    if (Date.now() - this.#useNotedAt < NOTE_USE_EVERY_MS) return;
    this.#useNotedAt = Date.now();
    this.#mirror.touch(this.name);
  }

  #locked<Value>(work: (isHeld: () => boolean) => Promise<Value>): Promise<Value> {
    const freshWork = async (isHeld: () => boolean): Promise<Value> => {
      await this.#mirror.rescan(this.name);
      return work(isHeld);
    };
    return this.changes.run(() => this.#mirror.withLock(this.name, LOCK_WAIT_MS, freshWork));
  }

  async #save(record: SignInRecord): Promise<void> {
    const stored = this.#mirror.records.get(this.name)?.login;
    try {
      await this.#mirror.replace(this.name, record);
      this.#unsaved = undefined;
    } catch (error) {
      const wasRefreshed = stored?.id === record.login?.id && stored?.access_token !== record.login?.access_token;
      if (!wasRefreshed) throw error;
      if (!this.#unsaved) log('warning', `new tokens are only in memory for now: ${(error as Error).message}`);
      this.#unsaved = { record, over: stored?.access_token };
      clearTimeout(this.#saveTimer);
      this.#saveTimer = setTimeout(() => this.update(async () => undefined).catch(() => {}), SAVE_AGAIN_MS).unref();
    }
  }
}
