import { type ReadRecord, StoreFailure, type Table } from '../store.ts';
import { parseJsonText } from '../text-file.ts';
import type { Backend } from './backend.ts';
import { damageOf, placeOf } from './place.ts';
import type { Records } from './records.ts';
import type { Replica, Row } from './replica.ts';

/** One collection's rows, as values. */
export class PostgresTable<Value> implements Table<Value> {
  protected readonly backend: () => Promise<Backend>;
  protected readonly replica: Replica;
  protected readonly collection: string;
  readonly #read: ReadRecord<Value>;

  constructor(backend: () => Promise<Backend>, replica: Replica, collection: string, read: ReadRecord<Value>) {
    this.backend = backend;
    this.replica = replica;
    this.collection = collection;
    this.#read = read;
  }

  placeOf(name: string): string {
    return placeOf(`${this.collection}/${name}`);
  }

  async get(name: string): Promise<Value | undefined> {
    return this.#whole(name, await (await this.#rows()).get(this.collection, name));
  }

  async isEmpty(): Promise<boolean> {
    return (await this.#rows()).isEmpty(this.collection);
  }

  async *scan(): AsyncIterable<[string, Value | StoreFailure]> {
    for await (const [name, row] of (await this.#rows()).scan(this.collection)) yield [name, this.parse(name, row)];
  }

  async create(name: string, json: unknown): Promise<boolean> {
    return (await this.#rows()).create(this.collection, name, JSON.stringify(json));
  }

  async replace(name: string, json: unknown): Promise<void> {
    await (await this.#rows()).replace(this.collection, name, JSON.stringify(json));
  }

  async update(name: string, change: (record: Value | undefined) => Value | undefined): Promise<Value | undefined> {
    const rows = await this.#rows();
    for (;;) {
      const row = await rows.get(this.collection, name);
      const changed = change(this.#whole(name, row));
      if (changed === undefined) return undefined;
      const text = JSON.stringify(changed);
      const written = row ? rows.swap(this.collection, name, text, row) : rows.create(this.collection, name, text);
      if (await written) return changed;
    }
  }

  async remove(name: string): Promise<boolean> {
    return (await this.#rows()).swap(this.collection, name, undefined);
  }

  async withLock<Outcome>(
    name: string,
    waitMs: number,
    work: (isHeld: () => boolean) => Promise<Outcome>,
  ): Promise<Outcome> {
    return (await this.#rows()).withLock(this.collection, name, waitMs, work);
  }

  async idleMs(name: string): Promise<number> {
    return (await this.#rows()).idleMs(this.collection, name);
  }

  touch(name: string): void {
    this.#rows()
      .then((rows) => rows.touch(this.collection, name))
      .catch(() => {});
  }

  follow(listener: (names: string[] | undefined) => void): () => void {
    return this.replica.changed.add((collection = this.collection, names = undefined) => {
      if (collection === this.collection) listener(names);
    });
  }

  async #rows(): Promise<Records> {
    return (await this.backend()).records;
  }

  protected parse(name: string, row: Row): Value | StoreFailure {
    try {
      return this.#read(parseJsonText(row.text()), name);
    } catch (error) {
      return damageOf(`${this.collection}/${name}`, error);
    }
  }

  #whole(name: string, row: Row | undefined): Value | undefined {
    const record = row && this.parse(name, row);
    if (record instanceof StoreFailure) throw record;
    return record;
  }
}
