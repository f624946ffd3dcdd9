import type { HistoryStore } from '../history.ts';
import type { Logs, Mirror, OnChange, ReadRecord, Store, Table } from '../store.ts';
import type { Backend } from './backend.ts';
import { PostgresMirror } from './mirror.ts';
import { placeOf } from './place.ts';
import { Replica } from './replica.ts';
import { PostgresTable } from './table.ts';

/** The store in a PostgreSQL database. An instance makes it synchronously, so all that connects is loaded on first use. */
export class PostgresStore implements Store {
  readonly spansMachines = true;
  readonly #replica: Replica = new Replica();
  readonly #url: string;
  readonly #key: string;
  #opening: Promise<Backend> | undefined;

  constructor(url: string, key: string) {
    this.#url = url;
    this.#key = key;
  }

  get isCutOff(): boolean {
    return this.#replica.isCutOff;
  }

  ready(): Promise<void> | undefined {
    if (this.#replica.updates === 0) return this.backend().then(({ feed }) => feed.catchUp());
  }

  table<Value>(collection: string, read: ReadRecord<Value>): Table<Value> {
    return new PostgresTable(this.backend, this.#replica, collection, read);
  }

  mirror<Value>(collection: string, read: ReadRecord<Value>, onChange: OnChange = (): void => {}): Mirror<Value> {
    return new PostgresMirror(this.backend, this.#replica, collection, read, onChange);
  }

  async logs(collection: string): Promise<Logs> {
    return (await this.backend()).logs(collection);
  }

  async history(): Promise<HistoryStore> {
    return (await this.backend()).history;
  }

  collectionsIn(parent: string): string[] {
    return this.#replica.collectionsIn(parent);
  }

  async drop(collection: string): Promise<boolean> {
    return (await this.backend()).records.drop(collection);
  }

  placeOf(collection: string): string {
    return placeOf(collection);
  }

  async close(): Promise<void> {
    await (await this.#opening?.catch(() => undefined))?.close();
  }

  readonly backend = (): Promise<Backend> => {
    this.#opening ??= import('./backend.ts')
      .then(({ openBackend }) => openBackend(this.#url, this.#key, this.#replica))
      .catch((error: unknown) => {
        this.#opening = undefined;
        throw error;
      });
    return this.#opening;
  };
}
