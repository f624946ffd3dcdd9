import assert from 'node:assert/strict';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { childFile, folderWith, gateway, node, unruly } from '../support/gateway.ts';
import { post } from '../support/http.ts';
import { request } from '../support/messages.ts';
import { eventually, isRunning, runPinion, scratch } from '../support/processes.ts';

const stored = (folder, id) => JSON.parse(readFileSync(join(folder, `servers/${id}.json`), 'utf8'));

test('a disabled server is stopped, and neither listed nor callable, until it is enabled', async (t) => {
  const server = await gateway(t, { a: { ...node(childFile('named'), 'a'), prefix: '' } });
  const pid = Number(/PID: (\d+)/.exec(await server.info('a'))[1]);
  await server.call('sbin__mcp_disable', { server_id: 'a' });
  await eventually(() => !isRunning(pid));
  assert.equal(stored(server.folder, 'a').format, 2);
  assert.equal((await server.listed()).includes('sum'), false);
  assert.deepEqual((await post(server.url, request('resources/list'))).json.result.resources, []);
  for (const [name, args] of [
    ['sum', {}],
    ['bin__execute_mcp', { server_id: 'a', tool_name: 'sum' }],
    ['sbin__mcp_connect', { server_id: 'a' }],
    ['sbin__mcp_restart', { server_id: 'a' }],
  ]) {
    assert.match((await server.call(name, args)).text, /The server a is disabled.*pinion mcp enable a/, name);
  }
  assert.match(await server.info('a'), /Status: Disabled/);

  assert.equal(server.cli('enable', 'a').stdout, "MCP server 'a' enabled\n");
  await eventually(async () => (await server.listed()).includes('sum'));
  assert.equal((await server.call('sum', { a: 1 })).text, 'a sum 1');
  assert.equal(stored(server.folder, 'a').format, 1);
});

test('a disabled server that has never run is not started to learn its tools', () => {
  const record = join(scratch(), 'record');
  const folder = folderWith({ a: { ...unruly(), env: { RECORD: record }, format: 2, disabled: true } });
  cpSync(join(import.meta.dirname, '../store/format-2/servers'), join(folder, 'servers'), { recursive: true });
  const pinion = (...args) => runPinion([`--data-dir=${folder}`, ...args]);
  assert.match(pinion('run', 'mcp__a__echo').stderr, /The server a is disabled/);
  assert.match(pinion('mcp', 'list').stdout, /a - Status: Disabled\npaused - Status: Disabled/);
  assert.equal(existsSync(record), false);
});

test('restart gives a new process', async (t) => {
  const server = await gateway(t, { a: unruly() });
  const before = await server.json('mcp__a__pid');
  assert.match((await server.call('sbin__mcp_restart', { server_id: 'a' })).text, /restarted, with 11 tools/);
  assert.equal(isRunning(before), false);
  assert.notEqual(await server.json('mcp__a__pid'), before);
});

test('add takes a folder and an era', () => {
  const folder = scratch();
  const add = (...flags) => runPinion([`--data-dir=${folder}`, 'mcp', 'add', 'a', 'A', ...flags, '--', 'true']);
  assert.equal(add(`--cwd=${folder}`, '--era=handshake', '--disabled').status, 0);
  assert.deepEqual([stored(folder, 'a').cwd, stored(folder, 'a').era], [folder, 'handshake']);
  assert.match(add(`--cwd=${folder}/missing`).stderr, /--cwd must be a folder/);
});

test('a loop is refused, directly or through another Pinion', async (t) => {
  const [one, other] = await Promise.all([gateway(t, {}), gateway(t, {})]);
  const add = (to, id, { url }) => to.call('sbin__mcp_add', { id, name: id, url });
  assert.match((await add(one, 'self', one)).text, /was not added: .*a loop/);
  assert.match((await add(one, 'other', other)).text, /added with \d+ tools/);
  assert.match((await add(other, 'one', one)).text, /was not added: .*a loop/);
  assert.match((await other.call('bin__mcp_list')).text, /No external MCP servers/);
  assert.equal((await one.call('mcp__other__bin__tcl_execute', { script: 'expr 6*7' })).text, '42');
});
