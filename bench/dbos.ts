// DBOS on a PostgreSQL of its own, as the peer of runs. Neither is a dependency of Pinion.
import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fetched } from './builds.ts';
import { peer } from './setup.ts';
import { using } from './subject.ts';

const DEBIAN = '/usr/lib/postgresql';
/** PostgreSQL refuses to run as root. */
const NOBODY = 65534;

function postgresPrograms(): string | undefined {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  return [...(process.env.PATH ?? '').split(':'), ...debian].find((folder) => existsSync(join(folder, 'initdb')));
}

/** With the default settings, so every commit is synced. */
async function withPostgres<Value>(programs: string, use: (url: string) => Promise<Value>): Promise<Value> {
  const folder = mkdtempSync(join(tmpdir(), 'pinion-postgres-'));
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, NOBODY, NOBODY);
  const run = (program: string, ...args: string[]): unknown =>
    execFileSync(join(programs, program), ['-D', 'data', ...args], {
      ...user,
      cwd: folder,
      stdio: ['ignore', 'ignore', 2],
    });
  const stop = (): void => {
    if (existsSync(join(folder, 'data/postmaster.pid'))) run('pg_ctl', 'stop', '--mode=immediate');
    rmSync(folder, { recursive: true, force: true });
  };
  process.prependListener('exit', stop);
  try {
    run('initdb', '--username=postgres', '--auth=trust', '--no-sync');
    run('pg_ctl', 'start', '--wait', '--log=log', `--options=-k ${folder} -h ''`);
    return await use(`postgresql://postgres@localhost/dbos?host=${folder}`);
  } finally {
    process.off('exit', stop);
    stop();
  }
}

/** Gives `NaN`, and says why, on a machine without PostgreSQL. */
export async function dbosStepsPerSecond(workflows: number, seconds: number): Promise<number> {
  const programs = postgresPrograms();
  if (programs === undefined) {
    console.error('DBOS is left out, because PostgreSQL is not installed.');
    return Number.NaN;
  }
  return withPostgres(programs, (url) =>
    using([...peer('dbos'), fetched('dbos'), url, String(workflows), String(seconds)], async ({ child }) => {
      const printed = (await Promise.all([text(child.stdout), text(child.stderr)])).join('');
      const rate = /^rate (\d+)$/m.exec(printed)?.[1];
      if (rate === undefined) throw new Error(`DBOS did not run: ${printed}`);
      return Number(rate);
    }),
  );
}
