import { Unreachable } from './connection.ts';
import { type Database, doubtOf } from './database.ts';
import { LEASE_END, type Leases } from './leases.ts';
import { columnsOf } from './row.ts';

const MAX_BATCH_BYTES = 4 * 2 ** 20;

/** An append counts only under its lease and at its serial. So sending one again is safe, and tells whether it counted. */
const APPEND = `with batch as (
    select * from unnest($1::bigint[], $2::uuid[], $3::integer[], $4::text[]) as batch (log, holder, serial, value)
  ), fenced as (
    update pinion.leases set appends = serial + 1, held_until = ${LEASE_END} from batch
    where id = log and leases.holder = batch.holder and appends in (serial, serial + 1)
    returning log, batch.holder, serial, value
  ), added as (
    insert into pinion.appends select log, serial, value from fenced on conflict do nothing
  )
  select holder from fenced`;

export type Append = [log: string, holder: string, serial: number, value: string];

interface Waiting {
  append: Append;
  resolve(hasCounted: boolean): void;
  reject(error: unknown): void;
}

/** Sends the appends of all logs that come together as one statement, so that they share a commit. */
export class Appender {
  readonly #database: Database;
  readonly #leases: Leases;
  readonly #waiting: Waiting[] = [];
  #isSending = false;

  constructor(database: Database, leases: Leases) {
    this.#database = database;
    this.#leases = leases;
  }

  /** Gives false if the lease is lost. A holder has one append under way at most. */
  add(append: Append): Promise<boolean> {
    if (!this.#isSending) setImmediate(() => this.#sendAll());
    this.#isSending = true;
    return new Promise((resolve, reject) => this.#waiting.push({ append, resolve, reject }));
  }

  async #sendAll(): Promise<void> {
    while (this.#waiting.length > 0) {
      await this.#send(this.#nextBatch());
      // The runs that were just answered get a turn to join the next batch.
      await new Promise(setImmediate);
    }
    this.#isSending = false;
  }

  #nextBatch(): Waiting[] {
    let bytes = 0;
    const last = this.#waiting.findIndex(({ append }) => {
      bytes += append[3].length;
      return bytes > MAX_BATCH_BYTES;
    });
    return this.#waiting.splice(0, last < 0 ? Infinity : last + 1);
  }

  async #send(batch: Waiting[]): Promise<void> {
    const columns = columnsOf(batch.map(({ append }) => append));
    let isInDoubt = false;
    try {
      this.#database.checkFit();
      const rows = await this.#leases.lane.use((connection) =>
        connection.query<{ holder: string }>(APPEND, columns).catch((error: unknown) => {
          isInDoubt ||= error instanceof Unreachable;
          throw error;
        }),
      );
      const holders = new Set(rows.map(({ holder }) => holder));
      for (const { append, resolve } of batch) resolve(holders.has(append[1]));
    } catch (error) {
      for (const { reject } of batch) reject(isInDoubt ? doubtOf(error as Error) : error);
      if (error instanceof Unreachable) for (const { reject } of this.#waiting.splice(0)) reject(error);
    }
  }
}
