// Connects to the database, and makes the parts that work on it.
import { UserError } from '../../base/user-error.ts';
import type { Logs } from '../store.ts';
import { Appender } from './appender.ts';
import { LONG_STATEMENT_MS, whereIs } from './connection.ts';
import { Database } from './database.ts';
import { Feed, REMOVED_KEPT_MS } from './feed.ts';
import { PostgresHistory } from './history.ts';
import { checkKeyLength, unlock } from './key.ts';
import { Leases } from './leases.ts';
import { PostgresLogs } from './logs.ts';
import { MAX_POOLED_CONNECTIONS, Pool } from './pool.ts';
import { Records } from './records.ts';
import type { Replica } from './replica.ts';
import { migrate, versionProblem } from './schema.ts';
import { readUrl } from './url.ts';

const SWEEP_MS = 60_000;

/** Removes what only served to settle a write or to tell of a removal, and the locks of instances that died. */
const SWEEP = `with
  receipts as (delete from pinion.receipts where deadline < now() - interval '1 minute'),
  locks as (delete from pinion.leases where not is_log and held_until < now() - interval '1 day')
  delete from pinion.records where removed_at < now() - interval '${REMOVED_KEPT_MS} ms'`;

/** No timeout ends a session whose instance was paused halfway through a statement or its answer. */
const END_STUCK_SESSIONS = `select pg_terminate_backend(pid) from pg_stat_activity
  where (datname, usename, application_name) = (current_database(), user, current_setting('application_name'))
    and state = 'active' and query_start < now() - interval '${2 * LONG_STATEMENT_MS} ms'`;

export interface Backend {
  database: Database;
  feed: Feed;
  records: Records;
  history: PostgresHistory;
  logs(collection: string): Logs;
  close(): Promise<void>;
}

export async function openDatabase(url: string, key: string): Promise<Database> {
  checkKeyLength(key);
  const parameters = readUrl(url);
  const where = whereIs(parameters);
  const pool = new Pool(parameters, MAX_POOLED_CONNECTIONS);
  try {
    return await pool.use(async (connection) => {
      const meta = await migrate(connection, where);
      const problem = versionProblem(meta.version);
      if (problem) throw new UserError(`${where} ${problem}`);
      return new Database(parameters, pool, await unlock(connection, meta, key, where));
    });
  } catch (error) {
    pool.close();
    throw error;
  }
}

/** What fails is done the next time, or by another instance. */
export async function sweep(database: Database): Promise<void> {
  for (const statement of [END_STUCK_SESSIONS, SWEEP]) await database.query(statement, [], LONG_STATEMENT_MS);
}

export async function openBackend(url: string, key: string, replica: Replica): Promise<Backend> {
  const database = await openDatabase(url, key);
  const feed = new Feed(database, replica);
  const leases = new Leases(database, feed);
  const appender = new Appender(database, leases);
  const sweeps = setInterval(() => sweep(database).catch(() => {}), SWEEP_MS).unref();
  return {
    database,
    feed,
    records: new Records(database, leases, feed, replica),
    history: new PostgresHistory(database),
    logs: (collection: string): Logs => new PostgresLogs({ database, leases, appender }, collection),
    async close(): Promise<void> {
      clearInterval(sweeps);
      feed.close();
      await leases.close();
      database.pool.close();
    },
  };
}
