import { type HeldLog, type Logs, StoreFailure } from '../store.ts';
import type { Appender } from './appender.ts';
import { type Database, doubtOf } from './database.ts';
import type { Leases } from './leases.ts';
import { damageOf, placeOf } from './place.ts';
import { entriesOf, keyOf, type LogRow, sealAppend } from './row.ts';

const THE_LOG = 'collection = $1 and name = $2 and is_log';
export const READ_LOG = `select id as log, appends as count, serial, value
  from pinion.leases left join pinion.appends on log = id where ${THE_LOG} order by serial`;

interface Parts {
  database: Database;
  leases: Leases;
  appender: Appender;
}

class HeldRows implements HeldLog {
  readonly #parts: Parts;
  readonly #path: string;
  readonly #log: string;
  readonly #holder: string;
  #serial: number;
  /** The append that may or may not have the next serial. */
  #inDoubt: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #released: Promise<void> | undefined;

  constructor(parts: Parts, path: string, holder: string, { log, count }: LogRow) {
    this.#parts = parts;
    this.#path = path;
    this.#log = log;
    this.#holder = holder;
    this.#serial = count;
  }

  append(entries: readonly string[]): Promise<void> {
    if (this.#released) return Promise.reject(this.#lost());
    const text = JSON.stringify(entries);
    const appended = this.#queue.then(() => this.#append(text));
    this.#queue = appended.catch(() => {});
    return appended;
  }

  release(): Promise<void> {
    this.#released ??= this.#queue.then(() => this.#parts.leases.release(this.#holder));
    return this.#released;
  }

  async #append(text: string): Promise<void> {
    const { database, appender } = this.#parts;
    if ((this.#inDoubt ?? text) !== text)
      throw new StoreFailure('away', `An earlier append to ${placeOf(this.#path)} is in doubt.`);
    const value = sealAppend(database.cipher, this.#log, this.#serial, text);
    const hasCounted = await appender
      .add([this.#log, this.#holder, this.#serial, value])
      .catch((error: StoreFailure) => {
        if (error.kind !== 'doubt') throw this.#inDoubt === undefined ? error : doubtOf(error);
        this.#inDoubt = text;
        throw error;
      });
    if (!hasCounted) throw this.#lost();
    this.#inDoubt = undefined;
    this.#serial++;
  }

  #lost(): StoreFailure {
    return new StoreFailure('lost', `This Pinion no longer holds ${placeOf(this.#path)}.`);
  }
}

/** The logs of one collection. */
export class PostgresLogs implements Logs {
  readonly #parts: Parts;
  readonly #collection: string;

  constructor(parts: Parts, collection: string) {
    this.#parts = parts;
    this.#collection = collection;
  }

  async take(name: string): Promise<{ log: HeldLog; entries: string[] } | undefined> {
    const { leases } = this.#parts;
    const holder = await leases.take(this.#collection, name, true);
    if (holder === undefined) return undefined;
    try {
      const { first, entries } = await this.#read(name);
      return first && { log: new HeldRows(this.#parts, `${this.#collection}/${name}`, holder, first), entries };
    } catch (error) {
      await leases.release(holder);
      throw error;
    }
  }

  async read(name: string): Promise<string[]> {
    return (await this.#read(name)).entries;
  }

  async isHeld(name: string): Promise<boolean> {
    return (await this.unheld([name])).length === 0;
  }

  unheld(names: readonly string[]): Promise<string[]> {
    return this.#parts.leases.unheld(this.#collection, names, true);
  }

  async remove(name: string): Promise<void> {
    const steps = `changed as (delete from pinion.leases where ${THE_LOG} returning 1)`;
    await this.#parts.database.write(steps, keyOf(this.#collection, name));
  }

  async #read(name: string): Promise<{ first: LogRow | undefined; entries: string[] }> {
    const { database } = this.#parts;
    const rows = await database.query<LogRow>(READ_LOG, keyOf(this.#collection, name));
    try {
      return { first: rows[0], entries: entriesOf(rows, database.cipher) };
    } catch (error) {
      throw damageOf(`${this.#collection}/${name}`, error);
    }
  }
}
