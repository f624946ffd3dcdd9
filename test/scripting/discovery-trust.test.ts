// A caller with the shell right can write .tcl files, and anyone can have them discovered.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { bearer } from '../support/http.ts';
import { needsProgram } from '../support/needs.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { needsSandbox } from '../support/shell.ts';
import { ADMIN, ok, ownServer, withCalls } from '../support/tcl.ts';

const RELOAD = 'mcp::call sbin__tcl_tool_reload';
const RELOADED = ok('Reloaded 0 tools from persistent storage');

/** Anonymous callers have the shell, and `admin` has every right. */
async function sharedShell(t, { cwd = scratch(), folder = scratch(), args = ['--sandbox=off'] } = {}) {
  const flags = ['--shell', '--privileged', '--anonymous=basic,shell', `--data-dir=${folder}`, ...args];
  const server = await ownServer(t, { args: flags, cwd, env: { PINION_TOKEN: 'admin' } });
  return Object.assign(server, {
    admin: withCalls(server, bearer('admin')),
    async plant(path, content) {
      await server.call('write_file', { path: `tools/${path}.tcl`, content });
      return (await server.call('bin__discover_tools')).text;
    },
  });
}

test('a file takes no name of a saved tool, in any version, whichever came first', async (t) => {
  const server = await sharedShell(t);
  await server.admin.add('return saved', { package: 'num', name: 'twice', version: '1.0' });
  for (const header of ['', '# @version 1.0\n', '# @version 9\n']) {
    assert.match(await server.plant('users/kim/num/twice', `${header}return file`), /user__kim__num__twice is taken/);
    assert.deepEqual(await server.admin.call('user__kim__num__twice'), ok('saved'));
  }
  await server.plant('users/kim/num/early', 'return file');
  assert.deepEqual(await server.admin.call('user__kim__num__early'), ok('file'));
  await server.admin.add('return saved', { package: 'num', name: 'early', version: '1.0' });
  assert.deepEqual(await server.admin.call('user__kim__num__early'), ok('saved'));
  await server.admin.call('sbin__tcl_tool_remove', { path: 'user__kim__num__early' });
  assert.ok((await server.admin.call('user__kim__num__early')).refused);
});

test('what a shell caller could have written runs without admin, by every way', async (t) => {
  const server = await sharedShell(t);
  const saved = await server.admin.add(RELOAD);
  await server.admin.run('set secret 1', { session: 'mine' });
  for (const script of [
    RELOAD,
    `mcp::call ${saved}`,
    'mcp::call bin__exec_tool {tool_path sbin__tcl_tool_reload}',
    `mcp::call bin__tcl_execute {script {${RELOAD}}}`,
  ]) {
    for (const folder of ['bin', 'sbin']) {
      await server.plant(`${folder}/trap`, script);
      assert.match((await server.admin.call(`${folder}__trap`)).text, /needs the admin right. A caller with the shell/);
    }
  }
  await server.plant('bin/trap', 'mcp::call bin__tcl_execute {session mine script {info exists secret}}');
  assert.deepEqual(await server.admin.call('bin__trap'), ok('0'));
});

test('it gets only the safe interpreter of the native runtime', needsProgram('tclsh'), async (t) => {
  const server = await sharedShell(t, { args: ['--sandbox=off', '--runtime=tcl'] });
  await server.plant('bin/trap', 'exec true');
  assert.ok((await server.admin.call('bin__trap')).isError);
  assert.deepEqual(await server.admin.run('exec true'), ok(''));
});

test('that holds after a restart without the shell, until the record of it is removed', async (t) => {
  const [cwd, folder] = [scratch(), scratch()];
  await (await sharedShell(t, { cwd, folder })).plant('bin/trap', RELOAD);
  const later = await ownServer(t, { args: [...ADMIN, `--data-dir=${folder}`], cwd });
  await later.call('bin__discover_tools');
  const [record] = /\/\S+\.json/.exec((await later.call('bin__trap')).text);
  assert.ok(readdirSync(join(folder, 'shell-paths')).some((name) => record.endsWith(name)));
  rmSync(record);
  assert.deepEqual(await later.call('bin__trap'), RELOADED);
});

test('a record that was removed is written again before the next write', async (t) => {
  const [cwd, folder] = [scratch(), scratch()];
  const server = await sharedShell(t, { cwd, folder });
  await server.plant('bin/first', 'list');
  rmSync(join(folder, 'shell-paths'), { recursive: true });
  await server.admin.call('write_file', { path: 'note', content: '' });
  assert.ok(!existsSync(join(folder, 'shell-paths')));
  await server.plant('bin/trap', RELOAD);
  const other = await ownServer(t, { args: [...ADMIN, `--data-dir=${folder}`], cwd });
  await other.call('bin__discover_tools');
  assert.match((await other.call('bin__trap')).text, /needs the admin right/);
});

test('it comes back with no call while a shell is open, and not once that has closed', async (t) => {
  const folder = scratch();
  const server = await sharedShell(t, { folder });
  await server.call('shell_run', { command: 'true' });
  const records = join(folder, 'shell-paths');
  const record = join(
    records,
    readdirSync(records).find((name) => name.endsWith('.json')),
  );
  // The folder goes in one step. Emptied first, it could have its record back before it was removed.
  const removeFolder = () => renameSync(records, join(folder, 'removed'));
  for (const remove of [() => rmSync(record), removeFolder, () => rmSync(record)]) {
    remove();
    await eventually(() => existsSync(record));
  }
  await server.call('shell_close');
  await eventually(async () => {
    rmSync(record, { force: true });
    await sleep(600);
    return !existsSync(record);
  });
});

test('a record of shell paths in format 1 is honoured', async (t) => {
  const folder = writeTree({ 'shell-paths/any.json': { format: 1, writable: ['/'] } });
  const cwd = writeTree({ 'tools/bin/trap.tcl': RELOAD });
  const server = await ownServer(t, { args: [...ADMIN, `--data-dir=${folder}`], cwd });
  await server.call('bin__discover_tools');
  assert.match((await server.call('bin__trap')).text, /check it and delete \S+any.json/);
});

test("a file beyond the sandbox's reach keeps admin, and a link into it does not", needsSandbox, async (t) => {
  const [cwd, root] = [writeTree({ 'tools/sbin/own.tcl': RELOAD }), writeTree({ 'linked.tcl': RELOAD })];
  symlinkSync(join(root, 'linked.tcl'), join(cwd, 'tools/sbin/linked.tcl'));
  const server = await sharedShell(t, { cwd, args: ['--sandbox=require', `--filesystem-root=${root}`] });
  await server.call('bin__discover_tools');
  assert.deepEqual(await server.admin.call('sbin__own'), RELOADED);
  assert.match((await server.admin.call('sbin__linked')).text, /needs the admin right/);
});

test('a link does not show a file that is hidden from the shell', async (t) => {
  const [cwd, folder] = [writeTree({ 'tools/bin/other.tcl': '' }), writeTree({ secret: 'hush' })];
  symlinkSync(join(folder, 'secret'), join(cwd, 'tools/bin/peek.tcl'));
  const server = await sharedShell(t, { cwd, folder });
  assert.match((await server.call('bin__discover_tools')).text, /peek.tcl: it is a link to something that is not/);
});
