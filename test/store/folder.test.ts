import assert from 'node:assert/strict';
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { needsProgram } from '../support/needs.ts';
import { scratch } from '../support/processes.ts';
import { readCount, storeContract } from './contract.ts';
import { open } from './open-folder.ts';

function asking(child) {
  return async (...request) => {
    child.send(request);
    return (await once(child, 'message'))[0];
  };
}

const opener = join(import.meta.dirname, 'open-folder.ts');

await storeContract({
  newPlace: () => join(scratch(), 'a-path-that-is-too-long-for-a-socket-'.repeat(4)),
  opener,
  silence(place) {
    for (const name of readdirSync(join(place, 'leases'))) utimesSync(join(place, 'leases', name), 1, 1);
  },
});

/** A log of three appends, whose holder has not released it. */
async function written(t) {
  const place = scratch();
  const store = open(place);
  t.after(() => store.close());
  const logs = await store.logs('logs');
  const { log } = await logs.take('a');
  for (const entries of [['one'], ['two'], ['three', 'four']]) await log.append(entries);
  const copy = (bytes) => writeFileSync(join(place, 'logs/copy.log'), bytes);
  return { place, store, logs, copy, bytes: readFileSync(join(place, 'logs/a.log')) };
}

test('an append that is torn anywhere is dropped whole, and the log goes on', async (t) => {
  const { logs, copy, bytes } = await written(t);
  for (let length = bytes.lastIndexOf('\n'); length < bytes.length; length++) {
    for (const zeros of [0, 50]) {
      copy(Buffer.concat([bytes.subarray(0, length), Buffer.alloc(zeros)]));
      const { log, entries } = await logs.take('copy');
      assert.deepEqual(entries, ['one', 'two']);
      await log.append(['again']);
      await log.release();
      assert.deepEqual(await logs.read('copy'), ['one', 'two', 'again']);
    }
  }
});

test('a changed byte is damage, to that log alone', async (t) => {
  const { place, logs, copy, bytes } = await written(t);
  // Damage to the last line's own end cannot be told from a tear.
  for (let index = 0; index < bytes.lastIndexOf(']'); index++) {
    const changed = Buffer.from(bytes);
    changed[index] ^= 1;
    copy(changed);
    await assert.rejects(logs.take('copy'), { kind: 'damaged', message: /copy\.log/ }, `byte ${index}`);
    assert.deepEqual(readFileSync(join(place, 'logs/copy.log')), changed);
  }
  assert.equal((await logs.read('a')).length, 4);
});

test('an append that does not fit fails as full, and can be made again', needsProgram('prlimit'), async (t) => {
  const place = scratch();
  const child = fork(join(import.meta.dirname, 'instance.ts'), [opener, place]);
  t.after(() => child.kill('SIGKILL'));
  const ask = asking(child);
  const limit = (bytes) => execFileSync('prlimit', ['--pid', String(child.pid), `--fsize=${bytes}:`]);
  const text = 'x'.repeat(500);
  await ask('take');
  limit(300);
  assert.deepEqual([await ask('append', text), await ask('append', text)], ['full', 'full']);
  limit('unlimited');
  assert.equal(await ask('append', text), 'done');
  assert.deepEqual(await (await open(place).logs('logs')).read('a'), [text]);
});

test('after a crash of the machine, a log gets back the lines that only the shared sync had', async (t) => {
  const place = scratch();
  const child = fork(join(import.meta.dirname, 'instance.ts'), [opener, place]);
  t.after(() => child.kill('SIGKILL'));
  const ask = asking(child);
  const path = join(place, 'logs/a.log');
  await ask('take');
  // The third text is too large to be copied, so the log is synced, and later copies are written over the earlier.
  const texts = ['first', 'x'.repeat(300), 'y'.repeat(2 ** 19), 'é\r', 'fifth', 'sixth'];
  let synced;
  for (const text of texts) {
    await ask('append', text);
    if (text === texts[2]) synced = statSync(path).size;
  }
  child.kill('SIGKILL');
  await once(child, 'exit');
  const whole = readFileSync(path);
  const [ahead] = readdirSync(join(place, 'leases')).filter((name) => name.endsWith('.ahead'));
  const copies = readFileSync(join(place, 'leases', ahead));
  for (let length = synced; length <= whole.length; length += 7) {
    writeFileSync(path, whole.subarray(0, length));
    writeFileSync(join(place, 'leases', ahead), copies);
    const reads = await Promise.all([1, 2].map(async () => (await open(place).logs('logs')).read('a')));
    assert.deepEqual(reads, [texts, texts]);
    assert.ok(!readdirSync(join(place, 'leases')).includes(ahead));
  }
});

test('all that the store makes is private', async (t) => {
  const { place, store } = await written(t);
  await store.table('counts', readCount).update('a', () => ({ count: 1 }));
  const names = readdirSync(place, { recursive: true });
  assert.equal(names.length, 8);
  for (const name of names) assert.equal(statSync(join(place, name)).mode & 0o077, 0, name);
});
