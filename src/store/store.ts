// All that lasts goes through this interface. Nothing in it assumes a shared disk or a synchronous read.
import { because } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { HistoryStore } from './history.ts';

/**
 * `full`, `away`: there is no room, or the database does not answer. Nothing was written, and the same may be tried again.
 * `doubt`: the database went away during a write, which may have been made. `lost`: the log's lease has ended.
 * `damaged`: one record or log cannot be read, and is left as it is. `unavailable`: any other failure.
 */
export type FailureKind = 'full' | 'away' | 'doubt' | 'lost' | 'damaged' | 'unavailable';

/** A store that has had no news for this long may have missed a revocation. */
export const CUT_OFF_MS = 30_000;

export class StoreFailure extends UserError {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string) {
    super(message);
    this.kind = kind;
    because('unavailable', this);
  }
}

/** Checks a record's JSON, and throws to say why it is not a record. */
export type ReadRecord<Value> = (json: unknown, name: string) => Value;

/** JSON records by name. A write is whole or absent, and durable when it resolves. */
export interface Table<Value> {
  get(name: string): Promise<Value | undefined>;
  isEmpty(): Promise<boolean>;
  /** Gives every record, in no order, without holding them all or holding up the main thread. */
  scan(): AsyncIterable<[name: string, record: Value | StoreFailure]>;
  /** Returns false if the name is taken. */
  create(name: string, json: unknown): Promise<boolean>;
  replace(name: string, json: unknown): Promise<void>;
  /**
   * Compare-and-set: stores what `change` makes of the record, and calls it again if another writer came first.
   * `undefined` from `change` writes nothing. Gives what was written.
   */
  update(name: string, change: (record: Value | undefined) => Value | undefined): Promise<Value | undefined>;
  /** Returns false if there was no such record. */
  remove(name: string): Promise<boolean>;
  /** Runs `work` while no other has the record's lock. `isHeld` turns false if the collection is dropped meanwhile. */
  withLock<Outcome>(name: string, waitMs: number, work: (isHeld: () => boolean) => Promise<Outcome>): Promise<Outcome>;
  /** The time since the record was touched, or since this was first asked. For records that are removed under their lock. */
  idleMs(name: string): Promise<number>;
  touch(name: string): void;
  /** The feed of changes by any instance. `undefined` means that any record may have changed. Returns how to stop. */
  follow(listener: (names: string[] | undefined) => void): () => void;
  /** Where a record is, for messages. */
  placeOf(name: string): string;
}

/** Gets the names of the records that were added, changed or removed. `isFirstRead` means that none has changed. */
export type OnChange = (names: string[], isFirstRead: boolean) => void;

/**
 * A table with a copy in memory, for look-ups on the call path. The copy has its own writes once they resolve. A store
 * that cannot be read without waiting loads these collections before it is used, and follows writes in their order.
 */
export interface Mirror<Value> extends Table<Value> {
  readonly records: ReadonlyMap<string, Value>;
  /** Why each damaged record was not loaded. */
  readonly damaged: ReadonlyMap<string, string>;
  /** Set while records cannot be read for a reason that will pass. A record that is missing then may still exist. */
  readonly shortage: Error | undefined;
  /** Fills the copy with what the store knows without waiting: all of it, or one record. */
  refresh(name?: string): void;
  /** Like `refresh`, but may leave out the records whose names do not begin with the prefix. */
  peek(prefix: string): void;
  /** Like `refresh`, but has every write that has finished anywhere. A failure shows in `shortage`. */
  rescan(name?: string): MaybePromise<void>;
  /** Moves a record to a file at once. A store that spans machines cannot. */
  moveOut?(name: string, path: string): void;
  /** Keeps the copy current, until `close`. */
  watch(): void;
  close(): void;
}

/** A log with its lease. Another may take that once its instance is known to be dead, or has been silent for 10 s. */
export interface HeldLog {
  /**
   * Adds all of the entries or none, durably, in the order of the calls. Rejects as `lost` after a takeover.
   * After `doubt`, only the same append may follow. It then counts once, or the next holder finds whether it did.
   */
  append(entries: readonly string[]): Promise<void>;
  /** Waits for the appends under way. Never rejects. */
  release(): Promise<void>;
}

/** Append-only logs by name. A torn last append is dropped, and other damage rejects as `damaged`. */
export interface Logs {
  /** Takes the lease, and makes the log if there is none. Gives `undefined`, cheaply, while the lease is held. */
  take(name: string): Promise<{ log: HeldLog; entries: string[] } | undefined>;
  /** Needs no lease. A log that does not exist is empty. */
  read(name: string): Promise<string[]>;
  /** Whether an instance that is alive has the lease. */
  isHeld(name: string): Promise<boolean>;
  /** Those of the names that are not held. */
  unheld(names: readonly string[]): Promise<string[]>;
  /** Also ends the lease, whoever holds it. */
  remove(name: string): Promise<void>;
}

export interface Store {
  /** Whether instances on other machines may share the store. */
  readonly spansMachines: boolean;
  /** Whether the mirrors have had no news for `CUT_OFF_MS`. Cheap enough for every call. */
  readonly isCutOff: boolean;
  /** Must have ended before a mirror or `collectionsIn` is read. Rejects with what is wrong, and may be asked again. */
  ready(): Promise<void> | undefined;
  table<Value>(collection: string, read: ReadRecord<Value>): Table<Value>;
  mirror<Value>(collection: string, read: ReadRecord<Value>, onChange?: OnChange): Mirror<Value>;
  logs(collection: string): Promise<Logs>;
  history(): Promise<HistoryStore>;
  /** The names of the collections `PARENT/NAME`, as far as the store knows them without waiting. */
  collectionsIn(parent: string): string[];
  /** Removes a collection with its records. Returns false if there was none. */
  drop(collection: string): Promise<boolean>;
  /** Where a collection is, for messages. */
  placeOf(collection: string): string;
  /** Ends this instance's leases. */
  close(): Promise<void>;
}
