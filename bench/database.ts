// What the PostgreSQL store costs Pinion, and what a run costs the database. The database is on the same machine.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { procFile } from '../src/sandbox/process-tree.ts';
import { overStdio } from './client.ts';
import { sideBySide } from './measure.ts';
import { type Postgres, sql, withPostgres } from './postgres.ts';
import { ROOMY, writeInRuns } from './runs.ts';
import { dataFolder, folderOf, onHttp, onStdio, TOKEN } from './setup.ts';
import { using } from './subject.ts';
import type { Plan, Readings } from './trials.ts';
import { echoWithToken } from './workloads.ts';

const MICROSECONDS_PER_TICK = 10_000;
const CALLS_A_SECOND: Record<number, number> = { 1: 1000, 32: 150 };
/** A transaction that writes takes an id, and one that only reads does not. */
const COUNTS = `select pg_snapshot_xmax(pg_current_snapshot())::text::float8 as commits,
  (select sum(calls)::float8 from pg_stat_statements) as statements,
  pg_wal_lsn_diff(pg_current_wal_insert_lsn(), '0/0')::float8 as wal`;

/** Of the server and all its processes, including those that have ended. */
function cpuMicroseconds({ folder }: Postgres): number {
  const server = Number.parseInt(readFileSync(join(folder, 'data/postmaster.pid'), 'utf8'), 10);
  const children = procFile(server, `task/${server}/children`).split(' ').filter(Boolean).map(Number);
  const ticks = [server, ...children].flatMap(
    (pid) => procFile(pid, 'stat').split(') ')[1]?.split(' ').slice(11, 15) ?? [],
  );
  return ticks.reduce((sum, each) => sum + Number(each), 0) * MICROSECONDS_PER_TICK;
}

/** What the database does during the work, divided by `units`. */
async function workOf(
  postgres: Postgres,
  name: string,
  units: number,
  work: () => Promise<unknown>,
): Promise<Readings> {
  const [before = {}] = await sql<Readings>(postgres.admin, COUNTS);
  const [cpu, began] = [cpuMicroseconds(postgres), performance.now()];
  await work();
  const spent: Readings = { processor: cpuMicroseconds(postgres) - cpu };
  const rate = (1000 * units) / (performance.now() - began);
  const [after = {}] = await sql<Readings>(postgres.admin, COUNTS);
  for (const [key, value] of Object.entries(after)) spent[key] = value - (before[key] as number);
  const each = Object.entries(spent).map(([key, value]) => [`${name}/${key}`, value / units]);
  return { ...Object.fromEntries(each), [`${name}/rate`]: rate };
}

async function measure(postgres: Postgres, seconds: number): Promise<Readings> {
  const database = `--database-url=${postgres.admin}`;
  await sql(postgres.admin, 'create extension pg_stat_statements');
  const data = dataFolder({ token: true, child: true });
  execFileSync(process.execPath, onStdio(database, 'store', 'import', folderOf(data)));
  const [inFolder, inDatabase] = await sideBySide(
    [data, database].map((store) => [onHttp(store), echoWithToken(TOKEN)]),
    seconds,
  );
  const readings: Readings = {
    'database echo/folder': inFolder?.cpu as number,
    'database echo/ours': inDatabase?.cpu as number,
  };
  return using(onStdio(database, ...ROOMY), async (subject) => {
    const call = overStdio(subject);
    for (const runs of [1, 32]) {
      const count = Math.ceil((CALLS_A_SECOND[runs] as number) * seconds);
      const work = (): Promise<void> => writeInRuns(call, runs, count);
      await work();
      Object.assign(readings, await workOf(postgres, `database ${runs}`, runs * count, work));
    }
    await sleep(1000);
    return { ...readings, ...(await workOf(postgres, 'database idle', seconds, () => sleep(1000 * seconds))) };
  });
}

export async function databaseTrial({ wants, seconds }: Plan): Promise<Readings> {
  if (!wants('database')) return {};
  const settings = { shared_preload_libraries: 'pg_stat_statements' };
  return (await withPostgres('The database store', (postgres) => measure(postgres, seconds), settings)) ?? {};
}
