// The store when its database, or the way to it, fails.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import pg from 'pg';
import { nowMs, sharedNow } from '../../src/base/clock.ts';
import { LEASE_MS } from '../../src/store/postgres/leases.ts';
import { Replica } from '../../src/store/postgres/replica.ts';
import { CUT_OFF_MS } from '../../src/store/store.ts';
import { databaseProxy, needsPostgres, newDatabase, PASSWORD, sql, startPostgres } from '../support/postgres.ts';
import { eventually } from '../support/processes.ts';
import { readCount } from './contract.ts';
import { openFor } from './open-postgres.ts';

const MARK = 'the-marked-write';
const add = (record) => ({ count: (record?.count ?? 0) + 1 });
const succeeds = (work) =>
  eventually(() =>
    work().then(
      () => true,
      () => false,
    ),
  );

/** `far` reaches the database through a proxy. With no key, the proxy can tell a write by its text. */
async function nearAndFar(t) {
  const url = await newDatabase();
  const proxy = await databaseProxy(url);
  const [near, far] = await Promise.all([openFor(t, url, ''), openFor(t, proxy.url, '')]);
  t.after(proxy.close);
  return { url, proxy, near, far };
}

/** The next marked statement arrives, and its answer does not. `then` runs once `hasArrived`. */
function loseAnswer(proxy, hasArrived, then = () => {}) {
  proxy.onData = (bytes, link) => {
    if (!bytes.includes(MARK)) return;
    proxy.onData = undefined;
    link.mute();
    eventually(hasArrived).then(link.cut).then(then);
  };
}

test('a store is cut off once its latest answer was asked for too long ago', () => {
  const replica = new Replica();
  const verdicts = [CUT_OFF_MS - 5000, CUT_OFF_MS + 1, 0].map((ago) => {
    replica.noteAnswer(nowMs() - ago);
    return replica.isCutOff;
  });
  assert.deepEqual(verdicts, [false, true, false]);
});

describe('PostgreSQL', { ...needsPostgres, concurrency: true }, () => {
  for (const outage of ['refuse', 'silence']) {
    test(`${outage}: writes fail and are never made, mirrors keep their copy, and all recovers`, async (t) => {
      const { proxy, near, far } = await nearAndFar(t);
      const [mirror, theirs] = [far.mirror('tokens', readCount), near.table('tokens', readCount)];
      const heard = [];
      far.table('runs', readCount).follow((names) => heard.push(...(names ?? ['any'])));
      mirror.watch();
      await mirror.create('revoked', { count: 1 });
      proxy[outage]();
      await Promise.all([theirs.remove('revoked'), theirs.create('new', { count: 2 })]);
      await near.table('runs', readCount).create('run', { count: 1 });
      const writes = Array.from({ length: 40 }, (_, n) =>
        mirror.create(`lost${n}`, { count: n }).catch((error) => error),
      );
      await mirror.rescan();
      for (const { kind, message } of [mirror.shortage, ...(await Promise.all(writes))]) {
        assert.equal(kind, 'away');
        assert.match(message, /^The database 127.0.0.1:\d+\/test\d+ cannot be reached/);
        assert.ok(!message.includes(PASSWORD));
      }
      assert.deepEqual([...mirror.records.keys()], ['revoked']);
      proxy.restore();
      await eventually(() => mirror.records.has('new'));
      assert.deepEqual([[...mirror.records.keys()], mirror.shortage], [['new'], undefined]);
      assert.ok(heard.includes('any'));
      assert.equal(await mirror.create('lost0', { count: 1 }), true);
    });
  }

  test('a change is found with no notification, also if a later one was committed first', async (t) => {
    const { url, near } = await nearAndFar(t);
    const mirror = near.mirror('tokens', readCount);
    mirror.watch();
    const slow = new pg.Client(url);
    await slow.connect();
    t.after(() => slow.end());
    await slow.query(`begin; insert into pinion.records values ('tokens', 'slow', '{"count":1}')`);
    await mirror.create('quick', { count: 1 });
    await mirror.rescan();
    await slow.query('commit');
    await eventually(() => mirror.records.has('slow'));
  });

  test('a write whose answer is lost is made once, and reported as it was made', async (t) => {
    const { proxy, near, far } = await nearAndFar(t);
    const [mine, theirs] = [far, near].map((store) => store.table('counts', readCount));
    loseAnswer(proxy, () => theirs.get(MARK));
    assert.equal(await mine.create(MARK, { count: 1 }), true);
    // Another instance writes before the first has asked again.
    loseAnswer(proxy, () => theirs.update('n', (record) => record && add(record)));
    await mine.update('n', (record) => ({ ...add(record), MARK }));
    assert.deepEqual(await theirs.get('n'), { count: 2 });
    loseAnswer(proxy, async () => !(await theirs.get(MARK)));
    assert.equal(await mine.remove(MARK), true);
  });

  test('a write whose request is lost is made once', async (t) => {
    const { proxy, far } = await nearAndFar(t);
    proxy.onData = (bytes, link) => {
      if (!bytes.includes(MARK)) return;
      proxy.onData = undefined;
      link.cut();
      return false;
    };
    const table = far.table('counts', readCount);
    await table.update('n', (record) => ({ ...add(record), MARK }));
    assert.deepEqual([await table.get('n'), proxy.onData], [{ count: 1, MARK }, undefined]);
  });

  test('a write says that it is in doubt, if the database stays away', async (t) => {
    const { proxy, near, far } = await nearAndFar(t);
    loseAnswer(proxy, () => near.table('counts', readCount).get(MARK), proxy.refuse);
    const doubt = { kind: 'doubt', message: /may or may not have been made/ };
    await assert.rejects(far.table('counts', readCount).create(MARK, { count: 1 }), doubt);
  });

  test('an append in doubt counts once when it is repeated, and nothing can overtake it', async (t) => {
    const { proxy, near, far } = await nearAndFar(t);
    const theirs = await near.logs('logs');
    const { log } = await (await far.logs('logs')).take('a');
    await log.append(['first']);
    loseAnswer(proxy, async () => (await theirs.read('a')).length === 2, proxy.refuse);
    for (const _try of [1, 2]) await assert.rejects(log.append([MARK]), { kind: 'doubt' });
    proxy.restore();
    await assert.rejects(log.append(['other']), /in doubt/);
    await log.append([MARK]);
    await log.append(['last']);
    assert.deepEqual(await theirs.read('a'), ['first', MARK, 'last']);
  });

  test("a write that waits for another's transaction fails with no doubt", async (t) => {
    const { url, near } = await nearAndFar(t);
    const table = near.table('counts', readCount);
    await table.create('n', { count: 1 });
    const other = new pg.Client(url);
    await other.connect();
    await other.query('begin; select from pinion.records for update');
    await assert.rejects(table.update('n', add), { kind: 'away', message: /lock timeout/ }).finally(() => other.end());
    assert.deepEqual(await table.update('n', add), { count: 2 });
  });

  test('appends to many logs share a transaction, in which a lost lease fails alone', async (t) => {
    const { url, near } = await nearAndFar(t);
    const logs = await near.logs('logs');
    const held = await Promise.all(Array.from({ length: 20 }, (_, n) => logs.take(String(n))));
    await logs.remove('0');
    const outcomes = await Promise.allSettled(held.map(({ log }) => log.append(['entry'])));
    assert.deepEqual(
      outcomes.flatMap(({ reason }, n) => (reason ? [n, reason.kind] : [])),
      [0, 'lost'],
    );
    const counts = 'select count(*) as appends, count(distinct xmin::text) as commits from pinion.appends';
    assert.deepEqual(await sql(url, counts), [{ appends: '19', commits: '1' }]);
  });

  test('the lease and the lock of an instance that is cut off run out, and it can then write under neither', async (t) => {
    const { proxy, near, far } = await nearAndFar(t);
    const [mine, theirs] = [far, near].map((store) => store.table('counts', readCount));
    const [logs, theirLogs] = [await far.logs('logs'), await near.logs('logs')];
    await theirLogs.take('renewed');
    const { log } = await logs.take('a');
    await mine.withLock('n', 0, async (isHeld) => {
      proxy.refuse();
      await theirs.withLock('n', 30_000, () => theirs.replace('n', { count: 1 }));
      await eventually(() => theirLogs.take('a'));
      proxy.restore();
      await assert.rejects(mine.replace('n', { count: 2 }), { kind: 'lost' });
      await eventually(() => !isHeld());
    });
    await assert.rejects(log.append(['late']), { kind: 'lost' });
    assert.deepEqual(await theirLogs.unheld(['renewed']), []);
  });

  test('after a crash of the database, nothing is lost and each holder keeps its lease', async (t) => {
    const server = await startPostgres();
    const url = await server.newDatabase();
    const [one, two] = [await openFor(t, url), await openFor(t, url)];
    t.after(server.close);
    const [mirror, theirs] = [two.mirror('tokens', readCount), await two.logs('logs')];
    mirror.watch();
    const { log } = await (await one.logs('logs')).take('a');
    await log.append(['first']);
    await server.stop('immediate');
    const stoppedAt = sharedNow();
    await assert.rejects(theirs.read('a'), { kind: 'away' });
    await eventually(() => sharedNow() > stoppedAt + LEASE_MS);
    await server.start();
    assert.equal(await theirs.take('a'), undefined);
    await succeeds(() => log.append(['second']));
    await one.table('tokens', readCount).create('new', { count: 1 });
    await eventually(() => mirror.records.has('new'));
    assert.deepEqual(await theirs.read('a'), ['first', 'second']);
  });
});
