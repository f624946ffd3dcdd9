import { randomUUID } from 'node:crypto';
import type { Database } from './database.ts';
import type { Feed } from './feed.ts';
import { Pool } from './pool.ts';
import { columnsOf, escaped, keyOf, unescaped } from './row.ts';

/** A lease that has not been renewed for this long may be taken. */
export const LEASE_MS = 10_000;
const RENEW_MS = 1000;

export const LEASE_END = `clock_timestamp() + interval '${LEASE_MS} ms'`;
const HORIZON = 'least(clock_timestamp(), to_timestamp($4::float8 / 1000))';

const TAKE = `changed as (
  insert into pinion.leases (collection, name, is_log, holder, held_until) values ($1, $2, $3, $5, ${LEASE_END})
  on conflict (collection, name, is_log) do update set holder = $5, held_until = excluded.held_until
  where leases.held_until < ${HORIZON} returning 1)`;
const HELD = `unnest($1::text[], $2::text[], $3::boolean[], $4::uuid[]) as held (collection, name, is_log, holder)`;
const IS_HELD = `(leases.collection, leases.name, leases.is_log, leases.holder)
  = (held.collection, held.name, held.is_log, held.holder)`;
/** Gives the leases that were lost. One that was renewed lately, as by an append, is not written again. */
const RENEW = `with renewed as (
    update pinion.leases set held_until = ${LEASE_END} from ${HELD}
    where ${IS_HELD} and held_until < ${LEASE_END} - interval '${2 * RENEW_MS} ms')
  select holder from ${HELD} where not exists (select from pinion.leases where ${IS_HELD})`;
const RELEASE = `with unlocked as (delete from pinion.leases using ${HELD} where ${IS_HELD} and not leases.is_log)
  update pinion.leases set holder = null, held_until = '-infinity' from ${HELD} where ${IS_HELD} and leases.is_log`;

type Lease = [collection: string, name: string, isLog: boolean, holder: string];

/**
 * This instance's leases, of logs and of records' locks. Only time ends one, by the database's clock: a connection that
 * breaks says nothing of its instance. So a lease that cannot be released, or was taken in doubt, simply runs out.
 */
export class Leases {
  /** For statements that lock many leases. With one connection, no two of them can deadlock. */
  readonly lane: Pool;
  readonly #database: Database;
  readonly #feed: Feed;
  readonly #held: Map<string, Lease> = new Map();
  readonly #timer: NodeJS.Timeout = setInterval(() => this.#renew(), RENEW_MS).unref();
  #isRenewing = false;

  constructor(database: Database, feed: Feed) {
    this.#database = database;
    this.#feed = feed;
    this.lane = new Pool(database.parameters, 1);
  }

  /** Whether the lease is not known to have ended. */
  has(holder: string): boolean {
    return this.#held.has(holder);
  }

  /** Gives the id of the new holder. */
  async take(collection: string, name: string, isLog: boolean): Promise<string | undefined> {
    if ((await this.unheld(collection, [name], isLog)).length === 0) return undefined;
    const [key, holder] = [keyOf(collection, name), randomUUID()];
    if ((await this.#database.write(TAKE, [...key, isLog, this.#feed.leaseHorizon, holder])) === 0) return undefined;
    this.#held.set(holder, [...key, isLog, holder]);
    return holder;
  }

  async unheld(collection: string, names: readonly string[], isLog: boolean): Promise<string[]> {
    const statement = `select name from pinion.leases
      where collection = $1 and name = any($2) and is_log = $3 and held_until >= ${HORIZON}`;
    const values = [escaped(collection), names.map(escaped), isLog, this.#feed.leaseHorizon];
    const rows = await this.#database.query<{ name: string }>(statement, values);
    const held = new Set(rows.map(({ name }) => unescaped(name)));
    return names.filter((name) => !held.has(name));
  }

  /** Never rejects. */
  release(holder: string): Promise<void> {
    return this.#release([holder]);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#release([...this.#held.keys()]);
    this.lane.close();
  }

  async #release(holders: string[]): Promise<void> {
    const leases = holders.map((holder) => this.#held.get(holder)).filter((lease) => lease !== undefined);
    if (leases.length === 0) return;
    for (const holder of holders) this.#held.delete(holder);
    const pool = leases.length > 1 ? this.lane : this.#database.pool;
    await pool.use((connection) => connection.query(RELEASE, columnsOf(leases))).catch(() => {});
  }

  async #renew(): Promise<void> {
    if (this.#isRenewing || this.#held.size === 0) return;
    this.#isRenewing = true;
    try {
      this.#database.checkFit();
      const leases = columnsOf([...this.#held.values()]);
      const lost = await this.lane.use((connection) => connection.query<{ holder: string }>(RENEW, leases));
      for (const { holder } of lost) this.#held.delete(holder);
    } catch {
      // The feed reports an outage, and the next turn tries again.
    }
    this.#isRenewing = false;
  }
}
