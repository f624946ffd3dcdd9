import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { FolderStore } from '../../src/store/folder/store.ts';
import { LASTING, Report, TRANSIENT } from '../../src/store/transfer/items.ts';
import { readFolder } from '../../src/store/transfer/read-folder.ts';
import { exportStore } from '../../src/store/transfer/transfer.ts';
import { databaseProxy, needsPostgres, newDatabase, POSTGRES_BIN, sql } from '../support/postgres.ts';
import { eventually, ROOT, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ownServer } from '../support/tcl.ts';
import { entry } from './history-contract.ts';
import { KEY, openFor } from './open-postgres.ts';

const asIs = (json) => json;
const ENTRIES = ['', '\0\ud800😀\n', 'x'.repeat(2 ** 20)];
const HISTORY = [entry(1, { message: 'é' }), entry(2, { outcome: 'ok' })];

async function newPinion() {
  const env = { PINION_DATABASE_URL: await newDatabase(), PINION_DATABASE_KEY: KEY };
  return { url: env.PINION_DATABASE_URL, pinion: (...args) => runPinion(args, { env }) };
}

function recordsIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => path.endsWith('.json'));
  const shared = paths.filter((path) => LASTING.includes(path.split('/')[0]));
  return Object.fromEntries(shared.map((path) => [path, readFileSync(join(folder, path), 'utf8')]));
}

test('every shared collection of store.md is moved, or is known to pass', () => {
  const [, shared] = readFileSync(join(ROOT, 'docs/store.md'), 'utf8').split('| Shared |');
  const listed = [...shared.split('\n\n')[0].matchAll(/`([a-z-]+)\//g)].map(([, name]) => name);
  assert.deepEqual([...new Set(listed)].sort(), [...LASTING, ...TRANSIENT, 'history', 'leases'].sort());
});

test('a folder that changes while it is read is refused', async () => {
  const folder = writeTree({ 'tokens/a.json': {} });
  const reading = async () => {
    for await (const _item of readFolder(folder, new Report())) writeTree({ 'tools/late.json': {} }, folder);
  };
  await assert.rejects(reading, /changed while it was read/);
});

test('a folder that a Pinion serves is refused', async (t) => {
  const folder = writeTree({ 'tools/README': '' });
  await ownServer(t, { args: [`--data-dir=${folder}`] });
  await eventually(() => /is in use. Nothing was imported/.test(runPinion(['store', 'import', folder]).stderr));
});

describe('PostgreSQL', needsPostgres, () => {
  test('every format that was ever written goes into the database and comes out as it was', async (t) => {
    const { url, pinion } = await newPinion();
    const many = Array.from({ length: 600 }, (_, n) => [`run-results/r${n}.json`, { n }]);
    const exact = '{"z": 12345678901234567890, "2": 1.0, "1": "\\u0000\\ud800"}';
    const from = writeTree({ ...Object.fromEntries(many), 'run-results/exact.json': exact });
    for (const name of readdirSync(import.meta.dirname).filter((each) => /^(format|written)-/.test(each))) {
      cpSync(join(import.meta.dirname, name), from, { recursive: true });
    }
    const source = new FolderStore(from);
    await (await (await source.logs('journals')).take('a')).log.append(ENTRIES);
    await (await source.history()).append(HISTORY);
    assert.match(pinion('store', 'import', from).stderr, /journals\/a.log is in use. Nothing was imported/);
    await source.close();

    const imported = pinion('store', 'import', from);
    assert.match(
      imported.stdout,
      /journals: 1, .*run-results: 601, .*history: 2\n.*stay in the folder: catalogs/,
      imported.stderr,
    );
    const tokens = runPinion(['token', 'list', `--data-dir=${from}`]).stdout;
    assert.equal(pinion('token', 'list').stdout, tokens);
    const { log } = await (await (await openFor(t, url)).logs('journals')).take('a');
    await log.append(['more']);

    const to = join(scratch(), 'backup');
    assert.equal(pinion('store', 'export', to).status, 0);
    assert.deepEqual(recordsIn(to), recordsIn(from));
    const copy = new FolderStore(to);
    t.after(() => copy.close());
    assert.deepEqual((await (await copy.logs('journals')).take('a')).entries, [...ENTRIES, 'more']);
    assert.deepEqual((await (await copy.history()).query({ limit: 9, tool: 'echo' })).entries, HISTORY);
    assert.deepEqual(
      [to, join(to, 'run-results/r0.json')].map((path) => statSync(path).mode & 0o777),
      [0o700, 0o600],
    );
  });

  test('neither replaces anything unless it is asked to, and a failed import leaves nothing', async (t) => {
    const { url, pinion } = await newPinion();
    const tokens = (await openFor(t, url)).mirror('tokens', asIs);
    await tokens.create('present', {});
    const namesAfter = async (args, expected) => {
      const { stdout, stderr } = pinion('store', ...args);
      assert.match(stdout + stderr, expected);
      await tokens.rescan();
      return [...tokens.records.keys()].join();
    };
    const good = writeTree({ 'tokens/new.json': '\ufeff{}\r\n' });
    for (const [args, expected] of [
      [['import', good], /not empty \(tokens: 1\).*--replace/],
      [['import', '--replace', scratch()], /holds no store/],
      [['import', '--replace', writeTree({ 'tokens/a.json': {}, '.unfinished-export/a': '' })], /did not finish/],
      [
        ['import', '--replace', writeTree({ 'tokens/a.json': {}, 'tools/b.json': '{' })],
        /b.json .*not valid JSON.*\nNothing/,
      ],
      [['export', good], /already holds tokens/],
    ]) {
      assert.equal(await namesAfter(args, expected), 'present');
    }
    assert.equal(await namesAfter(['import', '--replace', good], /tokens: 1/), 'new');
  });

  test('a backup is not restored under a server, and its unfinished runs are counted', async (t) => {
    const { url, pinion } = await newPinion();
    const [env, backup] = [{ PINION_DATABASE_URL: url, PINION_DATABASE_KEY: KEY }, scratch()];
    pinion('run', 'js_execute', 'background=true', 'script=await new Promise((done) => setTimeout(done, 600_000))');
    pinion('store', 'export', backup);
    const server = await ownServer(t, { env });
    await eventually(async () => (await sql(url, `select from pinion.leases where collection = 'instances'`)).length);
    assert.match(
      pinion('store', 'import', '--replace', backup).stderr,
      /at work on the database, so nothing was replaced/,
    );
    server.child.kill('SIGTERM');
    await server.exited;
    assert.match(pinion('store', 'import', '--replace', backup).stdout, /Unfinished runs: 1\. They go on/);
  });

  test('an export is of one moment, names what is damaged, and leaves nothing if it fails', async (t) => {
    const { url } = await newPinion();
    const store = await openFor(t, url);
    await store.table('runs', asIs).create('a', {});
    await sql(url, `insert into pinion.records values ('runs', 'bad', 'v1:AAAA')`);
    await (await (await store.logs('journals')).take('a')).log.append(['before']);
    const proxy = await databaseProxy(url);
    const exportWhile = (folder, atLogs) => {
      proxy.onData = (bytes, link) => void (bytes.includes('where is_log') && atLogs(link));
      return exportStore({ databaseUrl: proxy.url, databaseKey: KEY }, folder);
    };
    const [to, failed] = [scratch(), scratch()];
    await assert.rejects(
      exportWhile(failed, (link) => link.cut()),
      /cannot be reached/,
    );
    assert.deepEqual(readdirSync(failed), []);
    const { problems } = await exportWhile(to, () =>
      execFileSync(join(POSTGRES_BIN, 'psql'), ['-c', 'delete from pinion.leases', url]),
    );
    assert.match(problems.join(), /^runs\/bad in the database .*cannot be decrypted/);
    assert.deepEqual(
      [Object.keys(recordsIn(to)), await (await new FolderStore(to).logs('journals')).read('a')],
      [['runs/a.json'], ['before']],
    );
  });
});
