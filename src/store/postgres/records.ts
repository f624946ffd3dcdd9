import { setTimeout as sleep } from 'node:timers/promises';
import { StoreFailure } from '../store.ts';
import type { Database } from './database.ts';
import type { Feed } from './feed.ts';
import type { Leases } from './leases.ts';
import { placeOf } from './place.ts';
import { type Replica, type Row, rootOf } from './replica.ts';
import { escaped, keyOf, rowOf, type StoredRow, sealRecord, unescaped } from './row.ts';

const PAGE_ROWS = 200;
const LOCK_AGAIN_MS = 50;

const THE_RECORD = 'collection = $1 and name = $2 and value is not null';
const NEW_VERSION = 'version = pg_current_xact_id()';
export const REMOVAL = `value = null, ${NEW_VERSION}, used_at = null, removed_at = now()`;
export const OR_REPLACE = `on conflict (collection, name) do update set value = excluded.value, ${NEW_VERSION}, removed_at = null`;
/** Whether the lock `$4`, if there is one, is still held. */
const IS_FENCED = `($4::uuid is null or exists (
  select from pinion.leases where collection = $1 and name = $2 and not is_log and holder = $4 for share))`;
const INSERT = `insert into pinion.records (collection, name, value) select $1, $2, $3 where ${IS_FENCED} ${OR_REPLACE}`;
const AND_BELOW = `(collection = $1 or collection > $1 || '/' and collection < $1 || '0')`;

/** The statements on `pinion.records`. */
export class Records {
  readonly #database: Database;
  readonly #leases: Leases;
  readonly #feed: Feed;
  readonly #replica: Replica;
  /** The holder of each lock that this instance has, by the record's key. */
  readonly #locks: Map<string, string> = new Map();

  constructor(database: Database, leases: Leases, feed: Feed, replica: Replica) {
    this.#database = database;
    this.#leases = leases;
    this.#feed = feed;
    this.#replica = replica;
  }

  async get(collection: string, name: string): Promise<Row | undefined> {
    const statement = `select collection, name, version, value from pinion.records where ${THE_RECORD}`;
    const [row] = await this.#database.query<StoredRow>(statement, keyOf(collection, name));
    return row && rowOf(row, this.#database.cipher);
  }

  async isEmpty(collection: string): Promise<boolean> {
    const statement = 'select from pinion.records where collection = $1 and value is not null limit 1';
    return (await this.#database.query(statement, [escaped(collection)])).length === 0;
  }

  async *scan(collection: string): AsyncIterable<[string, Row]> {
    const statement = `select collection, name, version, value from pinion.records
      where collection = $1 and name >= $2 and value is not null order by name limit ${PAGE_ROWS + 1}`;
    for (let from: string | undefined = ''; from !== undefined; ) {
      const rows: StoredRow[] = await this.#database.query(statement, [escaped(collection), from]);
      from = rows.splice(PAGE_ROWS)[0]?.name;
      for (const row of rows) yield [unescaped(row.name), rowOf(row, this.#database.cipher) as Row];
    }
  }

  create(collection: string, name: string, text: string): Promise<boolean> {
    const steps = `changed as (${INSERT} where records.value is null returning 1)`;
    return this.#write(collection, steps, [...this.#valuesOf(collection, name, text), null]);
  }

  /** Under the record's lock, this writes only if the lock is still held. */
  async replace(collection: string, name: string, text: string): Promise<void> {
    const values = [...this.#valuesOf(collection, name, text), this.#locks.get(`${collection}/${name}`)];
    if (await this.#write(collection, `changed as (${INSERT} returning 1)`, values)) return;
    throw new StoreFailure('lost', `This Pinion no longer has the lock of ${placeOf(`${collection}/${name}`)}.`);
  }

  /** Replaces a record, or with no text removes it. Returns false if there is none, or it is no longer `expected`. */
  swap(collection: string, name: string, text: string | undefined, expected?: Row): Promise<boolean> {
    const change = text === undefined ? REMOVAL : `value = $4, ${NEW_VERSION}`;
    const steps = `changed as (update pinion.records set ${change}
      where ${THE_RECORD} and version = coalesce($3, version) returning 1)`;
    const key = keyOf(collection, name);
    const value = text === undefined ? [] : [sealRecord(this.#database.cipher, key, text)];
    return this.#write(collection, steps, [...key, expected?.version, ...value]);
  }

  /** The locks go first, so that no holder of one can write a record after the others have gone. */
  async drop(collection: string): Promise<boolean> {
    const values = [escaped(collection)];
    await this.#database.write(`changed as (delete from pinion.leases where ${AND_BELOW} returning 1)`, values);
    const steps = `changed as (update pinion.records set ${REMOVAL} where ${AND_BELOW} and value is not null returning 1)`;
    return this.#write(collection, steps, values);
  }

  async withLock<Outcome>(
    collection: string,
    name: string,
    waitMs: number,
    work: (isHeld: () => boolean) => Promise<Outcome>,
  ): Promise<Outcome> {
    const path = `${collection}/${name}`;
    const deadline = performance.now() + waitMs;
    let holder = await this.#leases.take(collection, name, false);
    while (holder === undefined) {
      if (performance.now() > deadline)
        throw new Error(`${placeOf(path)} could not be locked within ${waitMs / 1000} s`);
      await sleep(LOCK_AGAIN_MS);
      holder = await this.#leases.take(collection, name, false);
    }
    this.#locks.set(path, holder);
    try {
      return await work(() => this.#leases.has(holder));
    } finally {
      if (this.#locks.get(path) === holder) this.#locks.delete(path);
      await this.#leases.release(holder);
    }
  }

  async idleMs(collection: string, name: string): Promise<number> {
    const statement = `update pinion.records set used_at = coalesce(used_at, now()) where ${THE_RECORD}
      returning (extract(epoch from now() - used_at) * 1000)::float8 as idle`;
    return (await this.#database.query<{ idle: number }>(statement, keyOf(collection, name)))[0]?.idle ?? 0;
  }

  async touch(collection: string, name: string): Promise<void> {
    await this.#database.query(
      `update pinion.records set used_at = now() where ${THE_RECORD}`,
      keyOf(collection, name),
    );
  }

  #valuesOf(collection: string, name: string, text: string): string[] {
    const key = keyOf(collection, name);
    return [...key, sealRecord(this.#database.cipher, key, text)];
  }

  async #write(collection: string, steps: string, values: unknown[]): Promise<boolean> {
    const isChanged = (await this.#database.write(steps, values)) > 0;
    if (isChanged) this.#feed.announce();
    // The write stands even if the database goes away now. The replica then has it as late as any other instance's.
    if (this.#replica.wanted.has(rootOf(collection))) await this.#feed.catchUp().catch(() => {});
    return isChanged;
  }
}
