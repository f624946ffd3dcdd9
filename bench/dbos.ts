// DBOS on a PostgreSQL of its own, as the peer of runs. It is no dependency of Pinion.
import { text } from 'node:stream/consumers';
import { fetched } from './builds.ts';
import { withPostgres } from './postgres.ts';
import { peer } from './setup.ts';
import { using } from './subject.ts';

/** Gives `NaN` on a machine without PostgreSQL. */
export async function dbosStepsPerSecond(workflows: number, seconds: number): Promise<number> {
  const rate = await withPostgres('DBOS', ({ port, folder }) => {
    const url = `postgresql://postgres@localhost:${port}/dbos?host=${folder}`;
    return using([...peer('dbos'), fetched('dbos'), url, String(workflows), String(seconds)], async ({ child }) => {
      const printed = (await Promise.all([text(child.stdout), text(child.stderr)])).join('');
      const shown = /^rate (\d+)$/m.exec(printed)?.[1];
      if (shown === undefined) throw new Error(`DBOS did not run: ${printed}`);
      return Number(shown);
    });
  });
  return rate ?? Number.NaN;
}
