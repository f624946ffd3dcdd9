import { nowMs, setStoreAhead, sharedNow } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import { type Connection, SILENCE_MS } from './connection.ts';
import { type Database, NOW } from './database.ts';
import { Pool } from './pool.ts';
import type { Change, Replica } from './replica.ts';
import { rowOf, type StoredRow, unescaped } from './row.ts';
import type { Meta } from './schema.ts';

const POLL_MS = 400;
/** Notifications cause no more polls than one in this time. */
const MIN_GAP_MS = 10;
const POLL_SILENCE_MS = 2000;
/** Removed records are kept this long. A feed that is half of it behind reads everything again. */
export const REMOVED_KEPT_MS = 600_000;
/** A gap between answers that is longer than this was an outage. */
const OUTAGE_MS = 2000;
/** After an outage, other instances get this long to renew their leases. */
const GRACE_MS = 3000;

const IS_MIRRORED = `split_part(collection, '/', 1) = any($1)`;

/** The first row says when, and of which snapshot, the others tell. `$2` asks to wake the other instances. */
const statementFor = (records: string): string => `
  select json_build_object('version', version, 'key_salt', key_salt, 'key_check', key_check, 'table', tableoid, 'now', ${NOW},
           'snapshot', pg_current_snapshot()::text, 'woke', (select true from pg_notify('pinion', '') where $2)) as state,
         null as collection, null as name, null as version, null as value
  from pinion.meta
  union all
  select null, collection, name, version::text, case when ${IS_MIRRORED} then value end from pinion.records
  where ${records}`;

const EVERYTHING = statementFor(`value is not null and ${IS_MIRRORED}`);
/** What the last snapshot could not see. The upper bound leaves out versions from a dump of another server. */
const CHANGES = statementFor(`
  version >= pg_snapshot_xmax($3) and version < pg_snapshot_xmax(pg_current_snapshot())
  or version = any(array(select pg_snapshot_xip($3)))`);

/** `table` differs once the schema has been made anew, as by a restore. */
type State = Meta & { table: string; now: number; snapshot: string };

/** Moves the shared clock only as far as an answer proves it wrong, so a slow answer does no harm. */
function setClock(databaseTime: number, tripMs: number): void {
  setStoreAhead(Math.min(Math.max(sharedNow(), databaseTime), databaseTime + tripMs) - Date.now());
}

/**
 * Keeps the replica current. Each poll asks what was committed since the last one's snapshot, so nothing depends on a
 * notification's arrival: it only brings the next poll forward. It is sent after a write, and not in its transaction,
 * where it would make all commits wait for each other.
 */
export class Feed {
  readonly #database: Database;
  readonly #replica: Replica;
  readonly #pool: Pool;
  /** A snapshot holds only for its connection: after a crash or a failover, transaction ids may be used again. */
  #last: (State & { connection: Connection; askedAt: number }) | undefined;
  #outage: { began: number; graceEndsAt: number } | undefined;
  #current: Promise<void> | undefined;
  #next: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isWanted = false;
  #hasWritten = false;
  #problem: string | undefined;
  #isClosed = false;

  constructor(database: Database, replica: Replica) {
    this.#database = database;
    this.#replica = replica;
    this.#pool = new Pool(database.parameters, 1);
    this.#schedule(POLL_MS);
  }

  /** By the database's clock, the latest time at which a lease can be said to have run out. An outage may have been its holder's too. */
  get leaseHorizon(): number {
    if (this.#outage && nowMs() < this.#outage.graceEndsAt) return this.#outage.began;
    return (this.#last?.now ?? Infinity) + OUTAGE_MS;
  }

  /** Resolves once the replica has every write that had finished anywhere. Callers share the polls. */
  catchUp(): Promise<void> {
    if (this.#current === undefined) {
      this.#current = this.#poll().finally(() => {
        [this.#current, this.#next] = [undefined, undefined];
        this.#schedule(this.#isWanted && !this.#problem ? MIN_GAP_MS : POLL_MS);
      });
      return this.#current;
    }
    this.#next ??= this.#current.then(() => this.#current ?? this.catchUp());
    return this.#next;
  }

  /** Has every instance poll soon, after a write of this one. */
  announce(): void {
    this.#hasWritten = true;
    this.#hurry();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#pool.close();
  }

  readonly #hurry = (): void => {
    if (!this.#isWanted && !this.#current) this.#schedule(MIN_GAP_MS);
    this.#isWanted = true;
  };

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#isClosed) this.#timer = setTimeout(() => this.catchUp().catch(() => {}), delayMs).unref();
  }

  async #poll(): Promise<void> {
    clearTimeout(this.#timer);
    try {
      await this.#pool.use((connection) => this.#read(connection));
      if (this.#problem) log('info', 'the database is back.');
      this.#problem = undefined;
    } catch (error) {
      this.#database.pool.closeIdle();
      if (this.#last && !this.#isClosed) this.#report((error as Error).message);
      throw error;
    }
  }

  #report(problem: string): void {
    if (this.#problem === undefined) log('warning', problem);
    this.#problem = problem;
  }

  async #read(connection: Connection, mayContinue: boolean = true): Promise<void> {
    const last = this.#last;
    const roots = [...this.#replica.wanted];
    if (last?.connection !== connection) {
      connection.onNews = this.#hurry;
      await connection.query('listen pinion');
    }
    const askedAt = nowMs();
    const isRecent = last?.connection === connection && askedAt - last.askedAt < REMOVED_KEPT_MS / 2;
    const since = mayContinue && isRecent && roots.length === this.#replica.loaded.length ? [last.snapshot] : [];
    const values = [roots, this.#hasWritten, ...since];
    this.#isWanted = this.#hasWritten = false;
    const [statement, limitMs] = since.length > 0 ? [CHANGES, POLL_SILENCE_MS] : [EVERYTHING, SILENCE_MS];
    const rows = await connection.query<StoredRow & { state: State | null }>(statement, values, limitMs);
    const state = rows.find((row) => row.state)?.state as State;
    this.#database.checkFit(state);
    if (since.length > 0 && state.table !== last?.table) return this.#read(connection, false);

    if (last && askedAt - last.askedAt > OUTAGE_MS) this.#outage = { began: last.now, graceEndsAt: nowMs() + GRACE_MS };
    this.#last = { ...state, connection, askedAt };
    this.#replica.noteAnswer(askedAt);
    setClock(state.now, nowMs() - askedAt);
    const changes = rows
      .filter((row) => !row.state)
      .map((row): Change => [unescaped(row.collection), unescaped(row.name), rowOf(row, this.#database.cipher)]);
    if (since.length > 0) this.#replica.apply(changes);
    else this.#replica.replace(roots, changes);
  }
}
