import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { sweep } from '../../src/store/postgres/backend.ts';
import { needsPostgres, newDatabase, sql } from '../support/postgres.ts';
import { readCount, storeContract } from './contract.ts';
import { entry, historyContract } from './history-contract.ts';
import { openFor } from './open-postgres.ts';

describe('PostgreSQL', needsPostgres, async () => {
  await storeContract({
    newPlace: newDatabase,
    opener: join(import.meta.dirname, 'open-postgres.ts'),
    silence: (url) => sql(url, `update pinion.leases set held_until = now() - interval '1 minute'`),
    noticesDeath: false,
  });

  test('a sweep removes old receipts and removals, and nothing else', async (t) => {
    const url = await newDatabase();
    const store = await openFor(t, url);
    const table = store.table('counts', readCount);
    for (const name of ['old', 'again']) await table.create(name, { count: 1 }).then(() => table.remove(name));
    await sql(url, `update pinion.records set removed_at = '2020-01-01'`);
    await sql(url, `update pinion.receipts set made_at = '2020-01-01', deadline = '2020-01-02'`);
    await table.create('again', { count: 2 });
    await sweep((await store.backend()).database);
    assert.deepEqual(await sql(url, 'select name, outcome from pinion.records, pinion.receipts'), [
      { name: 'again', outcome: 1 },
    ]);
  });

  test('a query finds what lies behind many newer entries', async (t) => {
    const history = await (await openFor(t, await newDatabase(), '')).history();
    const rare = [entry(0, { tool: 'rare' }), entry(9, { tool: 'rare' })];
    await history.append([...rare, ...Array.from({ length: 21_000 }, () => entry(5))]);
    assert.deepEqual((await history.query({ limit: 2, tool: 'rare' })).entries, rare);
  });

  historyContract(async (t) => {
    const url = await newDatabase();
    return Promise.all([1, 2].map(async () => (await openFor(t, url)).history()));
  });
});
