import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { HttpCaller } from '../support/callers.ts';
import { cleanEnv, eventually, PINION, runPinion, scratch, writeTree } from '../support/processes.ts';
import { needsSandbox } from '../support/shell.ts';
import { ADMIN, newTool, ok, ownServer } from '../support/tcl.ts';

const on = (folder) => ({ args: [...ADMIN, `--data-dir=${folder}`] });
const adding = (folder, tool) => [
  '--privileged',
  `--data-dir=${folder}`,
  'run',
  'sbin__tcl_tool_add',
  JSON.stringify(tool),
];
const fileOf = (name, more = {}) => ({ format: 1, ...newTool(`return ${name}`, { name, version: 'latest' }), ...more });

test('tools saved in format 1 open whole', async (t) => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, 'format-1'), folder, { recursive: true });
  const server = await ownServer(t, on(folder));
  assert.deepEqual(await server.call('user__kim__num__sum', { values: [1, 2] }), ok('3'));
  assert.deepEqual(await server.call('user__kim__num__weigh', {}), ok('5 kg'));
  assert.deepEqual(await server.call('user__kim__old__raw', { values: [1, 'a'] }), ok('[1,"a"]'));
});

test('tools saved in format 2 open whole', async (t) => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, 'format-2'), folder, { recursive: true });
  const server = await ownServer(t, { args: ['--privileged', '--anonymous=basic,admin', `--data-dir=${folder}`] });
  assert.deepEqual(await server.call('user__kim__ops__reload'), ok('Reloaded 2 tools from persistent storage'));
  assert.deepEqual(await server.call('user__kim__num__twice', { n: 21 }), ok('42'));
});

test('a tool is written in the oldest format that holds it', async (t) => {
  const folder = scratch();
  const server = await ownServer(t, on(folder));
  for (const [more, format] of [
    [{}, 1],
    [{ grants: [], replace: true }, 1],
    [{ language: 'tcl' }, 1],
    [{ grants: ['echo'] }, 2],
    [{ language: 'js' }, 2],
  ]) {
    const file = JSON.parse(readFileSync(join(folder, `tools/${await server.add('list', more)}.json`), 'utf8'));
    assert.deepEqual([file.format, 'grants' in file, 'replace' in file], [format, more.grants?.length > 0, false]);
  }
  writeTree({ 'tools/user__kim__test__mixed.json': fileOf('mixed', { grants: ['*'] }) }, folder);
  await eventually(async () => /need "format": 2/.test((await server.call('user__kim__test__mixed')).text));
});

test('of several servers that replace one tool at once, all succeed, and all end with the same', async (t) => {
  const folder = scratch();
  const servers = await Promise.all([0, 1].map(() => ownServer(t, on(folder))));
  for (let round = 0; round < 5; round++) {
    const name = `race${round}`;
    const results = await Promise.all(
      servers.map((each, index) =>
        each.call('sbin__tcl_tool_add', newTool(`return ${index}`, { name, replace: true })),
      ),
    );
    assert.deepEqual(results.map(({ text }) => text.split(' ')[2]).sort(), ['added', 'replaced']);
    const last = ok(String(results.findIndex(({ text }) => text.includes('replaced'))));
    for (const each of servers)
      await eventually(async () => (await each.call(`user__kim__test__${name}`)).text === last.text);
  }
});

test('the files are private, in the usual data folder', () => {
  const env = { XDG_DATA_HOME: scratch() };
  runPinion(['--privileged', 'run', 'sbin__tcl_tool_add', JSON.stringify(newTool('list', { name: 'mine' }))], { env });
  const modeOf = (path) => statSync(join(env.XDG_DATA_HOME, path)).mode & 0o777;
  assert.deepEqual(
    ['pinion', 'pinion/tools', 'pinion/tools/user__kim__test__mine.json'].map(modeOf),
    [0o700, 0o700, 0o600],
  );
});

test("a running server sees the command line's changes, and tells its callers", async (t) => {
  const folder = join(scratch(), 'new');
  const server = await ownServer(t, on(folder));
  const caller = new HttpCaller(server.url);
  t.after(() => caller.close());
  await caller.handshake('2025-06-18');
  await caller.listen();
  assert.equal(runPinion(adding(folder, newTool('return here', { name: 'late' }))).status, 0);
  await eventually(() => caller.notified('notifications/tools/list_changed').length > 0);
  assert.deepEqual(await server.call('user__kim__test__late'), ok('here'));
  runPinion(['--privileged', `--data-dir=${folder}`, 'run', 'tcl_tool_remove', 'path=user__kim__test__late']);
  await eventually(async () => (await server.call('user__kim__test__late')).refused);
});

test('of several servers that add one name at once, exactly one succeeds', async (t) => {
  const folder = scratch();
  const servers = await Promise.all([0, 1, 2].map(() => ownServer(t, on(folder))));
  for (let round = 0; round < 10; round++) {
    const name = `race${round}`;
    const results = await Promise.all(
      servers.map((each, index) => each.call('sbin__tcl_tool_add', newTool(`return ${index}`, { name }))),
    );
    const winners = results.flatMap(({ isError }, index) => (isError ? [] : [String(index)]));
    assert.equal(winners.length, 1);
    for (const each of servers) assert.deepEqual(await each.call(`user__kim__test__${name}`), ok(winners[0]));
  }
});

test('what was acknowledged survives kill -9', async (t) => {
  const folder = scratch();
  const acknowledged = [];
  for (let round = 1; round <= 4; round++) {
    const server = await ownServer(t, on(folder));
    const writers = [0, 1, 2].map(async () => {
      for (;;) acknowledged.push(await server.add(`# ${'x'.repeat(50_000)}\nreturn whole`));
    });
    const ended = Promise.allSettled(writers);
    await eventually(() => acknowledged.length >= 5 * round);
    await server.stop();
    await ended;
  }
  const server = await ownServer(t, on(folder));
  for (const name of acknowledged) assert.deepEqual(await server.call(name), ok('whole'));
  assert.match((await server.call('sbin__tcl_tool_reload')).text, /^Reloaded \d+ tools from persistent storage$/);
});

test('a full disk gives an error and leaves no file', needsSandbox, () => {
  const folder = scratch();
  const add = [process.execPath, ...PINION, ...adding(folder, newTool(`#${'x'.repeat(100_000)}`))];
  const small = ['--dev-bind', '/', '/', '--size', '32768', '--tmpfs', folder];
  // The history records the failure, in the room that the tool's draft has given back.
  const script = `"$@"; echo "exit $?"; find ${folder} -type f -not -path '*/history/*'`;
  const { stdout, stderr } = spawnSync('bwrap', [...small, 'sh', '-c', script, 'sh', ...add], {
    env: cleanEnv(),
    encoding: 'utf8',
  });
  assert.match(stderr, /the disk is full/);
  assert.equal(stdout, 'exit 1\n');
});

test('a damaged file is reported and left alone while the rest load', async (t) => {
  const damaged = {
    'tools/user__kim__test__cut.json': JSON.stringify(fileOf('cut')).slice(0, 40),
    'tools/user__kim__test__future.json': JSON.stringify(fileOf('future', { format: 3 })),
    'tools/user__kim__test__moved.json': JSON.stringify(fileOf('other')),
  };
  const edited = `\ufeff${JSON.stringify(fileOf('edited'), undefined, 2).replaceAll('\n', '\r\n')}\r\n\r\n`;
  const folder = writeTree({ ...damaged, 'tools/user__kim__test__edited.json': edited });
  const server = await ownServer(t, on(folder));
  assert.deepEqual(await server.call('user__kim__test__edited'), ok('edited'));
  assert.match((await server.call('user__kim__test__future')).text, /format 3, which needs a newer Pinion/);
  assert.match((await server.call('sbin__tcl_tool_add', newTool('list', { name: 'cut' }))).text, /left as it is/);
  const overFuture = newTool('list', { name: 'future', replace: true });
  assert.match((await server.call('sbin__tcl_tool_add', overFuture)).text, /left as it is/);
  assert.ok((await server.call('sbin__tcl_tool_remove', { path: 'user__kim__test__cut' })).isError);
  assert.equal((await server.call('sbin__tcl_tool_reload')).text.split('\n').length, 4);
  await eventually(() => /cut.json was not loaded/.test(server.stderr));
  for (const [path, text] of Object.entries(damaged)) assert.equal(readFileSync(join(folder, path), 'utf8'), text);
  assert.equal(readdirSync(join(folder, 'tools')).filter((name) => name.endsWith('.json')).length, 4);
});
