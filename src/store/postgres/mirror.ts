import { log } from '../../base/log.ts';
import { type Mirror, type OnChange, type ReadRecord, StoreFailure } from '../store.ts';
import type { Backend } from './backend.ts';
import { placeOf } from './place.ts';
import { type Replica, type Row, rootOf } from './replica.ts';
import { PostgresTable } from './table.ts';

/** A collection of the replica, as values. */
export class PostgresMirror<Value> extends PostgresTable<Value> implements Mirror<Value> {
  readonly records: Map<string, Value> = new Map();
  readonly damaged: Map<string, string> = new Map();
  readonly #onChange: OnChange;
  readonly #root: string;
  /** The version that each record had when it was read. */
  readonly #versions: Map<string, string> = new Map();
  #stamp: object | undefined;
  #isRead = false;
  /** A failed rescan counts until the replica's next update. */
  #failure: { error: Error; updates: number } | undefined;
  #stopWatching: (() => void) | undefined;

  constructor(
    backend: () => Promise<Backend>,
    replica: Replica,
    collection: string,
    read: ReadRecord<Value>,
    onChange: OnChange,
  ) {
    super(backend, replica, collection, read);
    this.#onChange = onChange;
    this.#root = rootOf(collection);
    replica.wanted.add(this.#root);
  }

  get shortage(): Error | undefined {
    if (this.#failure?.updates === this.replica.updates) return this.#failure.error;
    if (this.#isLoaded) return undefined;
    return new StoreFailure('away', `${placeOf(this.collection)} has not been loaded yet. Try again.`);
  }

  refresh(): void {
    this.#read(false);
  }

  peek(): void {
    this.refresh();
  }

  async rescan(): Promise<void> {
    try {
      await (await this.backend()).feed.catchUp();
    } catch (error) {
      this.#failure = { error: error as Error, updates: this.replica.updates };
    }
    this.refresh();
  }

  override create(name: string, json: unknown): Promise<boolean> {
    return this.#thenRefresh(super.create(name, json));
  }

  override replace(name: string, json: unknown): Promise<void> {
    return this.#thenRefresh(super.replace(name, json));
  }

  override update(name: string, change: (record: Value | undefined) => Value | undefined): Promise<Value | undefined> {
    return this.#thenRefresh(super.update(name, change));
  }

  override remove(name: string): Promise<boolean> {
    return this.#thenRefresh(super.remove(name));
  }

  watch(): void {
    this.#stopWatching ??= this.follow(() => this.#read(this.replica.updates > 1));
  }

  close(): void {
    this.#stopWatching?.();
    this.#stopWatching = undefined;
  }

  get #isLoaded(): boolean {
    return this.replica.loaded.includes(this.#root);
  }

  /** `isAfterChange` tells a change to a collection that was never read from its first read. */
  #read(isAfterChange: boolean): void {
    const collection = this.replica.find(this.collection);
    if (this.#isRead ? collection?.stamp === this.#stamp : !this.#isLoaded) return;
    const isFirstRead = !this.#isRead && !isAfterChange;
    this.#isRead = true;
    this.#stamp = collection?.stamp;
    const rows = collection?.rows ?? new Map<string, Row>();
    const changed: string[] = [];
    for (const name of this.#versions.keys()) if (!rows.has(name) && this.#forget(name)) changed.push(name);
    for (const [name, row] of rows)
      if (this.#versions.get(name) !== row.version && this.#load(name, row)) changed.push(name);
    if (changed.length > 0) this.#onChange(changed, isFirstRead);
  }

  #thenRefresh<Outcome>(write: Promise<Outcome>): Promise<Outcome> {
    return write.finally(() => this.#read(true));
  }

  #forget(name: string): boolean {
    this.#versions.delete(name);
    this.damaged.delete(name);
    return this.records.delete(name);
  }

  /** Returns whether the record changed. */
  #load(name: string, row: Row): boolean {
    this.#versions.set(name, row.version);
    const record = this.parse(name, row);
    if (record instanceof StoreFailure) {
      log('warning', record.message);
      this.damaged.set(name, record.message);
      return this.records.delete(name);
    }
    this.damaged.delete(name);
    const before = this.records.get(name);
    if (before !== undefined && JSON.stringify(before) === JSON.stringify(record)) return false;
    this.records.set(name, record);
    return true;
  }
}
