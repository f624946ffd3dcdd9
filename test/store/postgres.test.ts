import { join } from 'node:path';
import { describe } from 'node:test';
import { needsPostgres, newDatabase, sql } from '../support/postgres.ts';
import { storeContract } from './contract.ts';
import { historyContract } from './history-contract.ts';
import { openFor } from './open-postgres.ts';

describe('PostgreSQL', needsPostgres, async () => {
  await storeContract({
    newPlace: newDatabase,
    opener: join(import.meta.dirname, 'open-postgres.ts'),
    silence: (url) => sql(url, `update pinion.leases set held_until = now() - interval '1 minute'`),
    noticesDeath: false,
  });

  historyContract(async (t) => {
    const url = await newDatabase();
    return Promise.all([1, 2].map(async () => (await openFor(t, url)).history()));
  });
});
