// What every store must do. A store's own test file calls `storeContract` with a way to reach it.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually } from '../support/processes.ts';

export function readCount(json) {
  if (typeof json?.count !== 'number') throw new Error('it is not a count');
  return json;
}

async function scanned(table) {
  const found = {};
  for await (const [name, record] of table.scan()) found[name] = record;
  return found;
}

/**
 * `newPlace` gives the address of an empty store, and `opener` is a module whose `open(place)` gives an instance of
 * the store there. `silence(place)` makes every holder's last sign of life older than the limit.
 * Only a store on one machine `noticesDeath` before that limit.
 */
export async function storeContract({ newPlace, opener, silence, noticesDeath = true }) {
  const { open } = await import(opener);

  /** Tests get two instances, and a way to start more in processes of their own. */
  const contract = (title, body) =>
    test(title, async (t) => {
      const place = await newPlace();
      const [one, two] = [await open(place), await open(place)];
      t.after(() => Promise.all([one.close(), two.close()]));
      const elsewhere = () => {
        const child = fork(join(import.meta.dirname, 'instance.ts'), [opener, place]);
        t.after(() => child.kill('SIGKILL'));
        const ask = async (...request) => {
          child.send(request);
          return (await once(child, 'message'))[0];
        };
        return { child, ask };
      };
      await body({ one, two, elsewhere, place, t });
    });

  contract('records are made, read, replaced and removed, by any instance', async ({ one, two }) => {
    const [mine, theirs] = [one, two].map((store) => store.table('counts', readCount));
    assert.deepEqual([await mine.isEmpty(), await mine.get('a'), await mine.remove('a')], [true, undefined, false]);
    assert.deepEqual([await mine.create('a', { count: 1 }), await theirs.create('a', { count: 2 })], [true, false]);
    await theirs.replace('b', { count: 3, text: 'é\n😀' });
    assert.deepEqual(await scanned(mine), { a: { count: 1 }, b: { count: 3, text: 'é\n😀' } });
    assert.deepEqual([await theirs.isEmpty(), await one.table('others', readCount).isEmpty()], [false, true]);
    assert.deepEqual([await theirs.remove('a'), await mine.get('a')], [true, undefined]);
  });

  contract('any text comes back as it was, with its keys in their order', async ({ one, two }) => {
    const record = { z: 'a\0b', '\0': '\ud800 \udfff\\u0000"', a: [2 ** 53, 1e308, 5e-324], count: 1, b: "'); --" };
    const name = `it's "é" \\%_{,}😀`;
    await one.table('counts', readCount).create(name, record);
    const mirror = two.mirror('counts', readCount);
    await mirror.rescan();
    for (const found of [Object.fromEntries(mirror.records), await scanned(mirror)]) {
      assert.equal(JSON.stringify(found), JSON.stringify({ [name]: record }));
    }
  });

  contract('a scan gives each of many records once', async ({ one }) => {
    const table = one.table('counts', readCount);
    const names = Array.from({ length: 210 }, (_, count) => String(count));
    await Promise.all(names.map((name) => table.create(name, { count: 1 })));
    assert.deepEqual(Object.keys(await scanned(table)), names);
  });

  contract("a record's idle time runs until any instance touches it", async ({ one, two }) => {
    const [mine, theirs] = [one, two].map((store) => store.table('counts', readCount));
    await mine.create('a', { count: 1 });
    await eventually(async () => (await mine.idleMs('a')) > 200);
    await eventually(async () => {
      theirs.touch('a');
      return (await mine.idleMs('a')) < 200;
    });
  });

  contract('a name reaches no other collection', async ({ one }) => {
    await one.table('counts', readCount).create('a', { count: 1 });
    const others = one.table('others', readCount);
    await others.create('b', { count: 1 });
    for (const name of ['../counts/a', 'a\0', 'a'.repeat(5000)]) assert.equal(await others.get(name), undefined);
  });

  contract('a damaged record fails alone, and an update leaves it as it is', async ({ one }) => {
    const table = one.table('counts', readCount);
    await table.create('good', { count: 1 });
    await table.create('bad', { count: 'x' });
    const damage = { kind: 'damaged', message: /bad.*it is not a count/ };
    await assert.rejects(table.get('bad'), damage);
    await assert.rejects(
      table.update('bad', () => ({ count: 0 })),
      damage,
    );
    const { good, bad } = await scanned(table);
    assert.deepEqual([good, bad.kind], [{ count: 1 }, 'damaged']);
  });

  contract('no update is lost, within a process or between them', async ({ one, elsewhere }) => {
    const table = one.table('counts', readCount);
    const others = [elsewhere(), elsewhere(), elsewhere()];
    await Promise.all(others.map(({ ask }) => ask('add', 0)));
    const add = () => table.update('n', (record) => ({ count: (record?.count ?? 0) + 1 }));
    await Promise.all([...others.map(({ ask }) => ask('add', 60)), ...Array.from({ length: 20 }, add)]);
    assert.equal(await table.update('n', () => undefined), undefined);
    assert.deepEqual(await table.get('n'), { count: 200 });
  });

  contract('an update never brings back a record that was removed', async ({ one, two }) => {
    const [mine, theirs] = [one, two].map((store) => store.table('counts', readCount));
    for (let round = 0; round < 20; round++) {
      await mine.create('n', { count: 0 });
      await Promise.all([mine.update('n', (record) => record && { count: 1 }), theirs.remove('n')]);
      assert.equal(await mine.get('n'), undefined);
    }
  });

  contract('the feed tells of changes by other instances, from the first on', async ({ one, two, t }) => {
    const [mine, theirs] = [one, two].map((store) => store.table('counts', readCount));
    let heard = [];
    t.after(mine.follow((names) => heard.push(...(names ?? ['any']))));
    await theirs.create('a', { count: 1 });
    await eventually(() => heard.includes('a') || heard.includes('any'));
    for (const change of [() => theirs.replace('b', { count: 1 }), () => theirs.remove('b')]) {
      heard = [];
      await change();
      await eventually(() => heard.includes('b'));
    }
  });

  contract('a mirror has its own writes at once, and others after a rescan or by watching', async ({ one, two, t }) => {
    const changed = new Set();
    const mirror = one.mirror('counts', readCount, (names) => names.map((name) => changed.add(name)));
    const theirs = two.table('counts', readCount);
    t.after(() => mirror.close());
    await mirror.create('a', { count: 1 });
    assert.deepEqual(mirror.records.get('a'), { count: 1 });
    await theirs.replace('a', { count: 2 });
    await mirror.rescan();
    assert.deepEqual(mirror.records.get('a'), { count: 2 });
    mirror.watch();
    await theirs.create('b', { count: 3 });
    await theirs.remove('a');
    await eventually(() => [...mirror.records.keys()].join() === 'b');
    assert.deepEqual([...changed].sort(), ['a', 'b']);
  });

  contract('a change is not taken for a first read, even by a mirror that was never read', async ({ one, two, t }) => {
    const heard = {};
    const mirrorOf = (store, who) =>
      store.mirror('tools', readCount, (_names, isFirstRead) => (heard[who] ??= isFirstRead));
    await two.table('tools', readCount).create('old', { count: 1 });
    await mirrorOf(one, 'reader').rescan();
    const watcher = mirrorOf(one, 'watcher');
    t.after(() => watcher.close());
    watcher.watch();
    await mirrorOf(two, 'writer').create('new', { count: 1 });
    await eventually(() => 'watcher' in heard);
    assert.deepEqual(heard, { reader: true, watcher: false, writer: false });
  });

  contract('collections are listed and dropped, which ends their locks', async ({ one, two }) => {
    const table = one.table('servers/a', readCount);
    await table.create('n', { count: 1 });
    assert.deepEqual([one.collectionsIn('servers'), one.collectionsIn('others')], [['a'], []]);
    await table.withLock('n', 60_000, async (isHeld) => {
      assert.equal(isHeld(), true);
      await assert.rejects(
        two.table('servers/a', readCount).withLock('n', 50, async () => {}),
        /could not be locked/,
      );
      assert.deepEqual([await two.drop('servers/a'), await two.drop('servers/a')], [true, false]);
      await eventually(() => !isHeld());
    });
    assert.equal(await table.get('n'), undefined);
  });

  contract('a log keeps any texts in order, and has one holder at a time', async ({ one, two }) => {
    const [mine, theirs] = [await one.logs('logs'), await two.logs('logs')];
    const texts = ['', 'a\nb\tc', '\0\ud800😀', '\n[]\t0\t\t00000000', 'x'.repeat(2 ** 20), 'last'];
    assert.deepEqual(await mine.read('a'), []);
    const { log, entries } = await mine.take('a');
    assert.deepEqual([entries, await mine.take('a'), await theirs.take('a')], [[], undefined, undefined]);
    await Promise.all([log.append(texts.slice(0, 2)), ...texts.slice(2).map((text) => log.append([text]))]);
    assert.deepEqual(await theirs.read('a'), texts);
    assert.deepEqual([await theirs.isHeld('a'), await theirs.unheld(['a', 'b'])], [true, ['b']]);
    await log.release();
    await assert.rejects(log.append(['late']), { kind: 'lost' });
    assert.deepEqual((await theirs.take('a')).entries, texts);
    assert.equal(await mine.take('a'), undefined);
    await two.close();
    assert.deepEqual((await mine.take('a')).entries, texts);
  });

  contract('processes that race for a log lose no entry, and repeat none', async ({ one, elsewhere }) => {
    const others = [elsewhere(), elsewhere(), elsewhere()];
    await Promise.all(others.map(({ ask }) => ask('add', 0)));
    await Promise.all(others.map(({ ask }) => ask('count', 50)));
    const expected = Array.from({ length: 150 }, (_, index) => String(index));
    assert.deepEqual(await (await one.logs('logs')).read('a'), expected);
  });

  contract("a dead holder's lease is free", async ({ one, elsewhere, place }) => {
    const logs = await one.logs('logs');
    const { child, ask } = elsewhere();
    await ask('take');
    await ask('append', 'first');
    assert.equal(await logs.take('a'), undefined);
    child.kill('SIGKILL');
    await once(child, 'exit');
    if (!noticesDeath) await silence(place);
    assert.deepEqual((await logs.take('a')).entries, ['first']);
  });

  contract('a paused holder cannot append after another has taken over', async ({ one, two, elsewhere, place }) => {
    const logs = await one.logs('logs');
    const { child, ask } = elsewhere();
    await ask('take');
    await ask('append', 'first');
    child.kill('SIGSTOP');
    assert.equal(await logs.take('a'), undefined);
    await silence(place);
    const { log } = await logs.take('a');
    child.kill('SIGCONT');
    assert.deepEqual([await ask('append', 'late'), await ask('append', 'later')], ['lost', 'lost']);
    assert.equal(await (await two.logs('logs')).take('a'), undefined);
    await log.append(['second']);
    assert.deepEqual(await logs.read('a'), ['first', 'second']);
  });

  contract('removing a log ends its lease', async ({ one, two }) => {
    const [mine, theirs] = [await one.logs('logs'), await two.logs('logs')];
    const { log } = await mine.take('a');
    await log.append(['first']);
    await theirs.remove('a');
    await assert.rejects(log.append(['late']), { kind: 'lost' });
    assert.deepEqual(await mine.read('a'), []);
  });
}
