// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in config files.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { HttpCaller } from '../support/callers.ts';
import { childFile, folderWith, node, unruly } from '../support/gateway.ts';
import { request } from '../support/messages.ts';
import { eventually, isRunning, ROOT, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';

/** A running Pinion with these servers in its config file. */
async function declaring(t, mcpServers, { stored = {}, env = {} } = {}) {
  const folder = writeTree({ 'config.json': { mcpServers } });
  const args = [...ADMIN, `--config=${folder}/config.json`, `--data-dir=${folderWith(stored)}`];
  const server = await ownServer(t, { args, env });
  const reloads = () => server.stderr.match(/reloaded/g)?.length ?? 0;
  return Object.assign(server, {
    async reload(config) {
      const before = reloads();
      writeTree({ 'config.json': config }, folder);
      server.child.kill('SIGHUP');
      await eventually(() => reloads() > before);
    },
    pid: async (id) => Number((await server.call(`mcp__${id}__pid`)).text),
  });
}

test('SIGHUP starts, stops and replaces just what changed, and a bad file changes nothing', async (t) => {
  const withEnv = (env) => ({ type: 'stdio', ...unruly(), env });
  const first = { kept: withEnv({ A: '1', B: '2' }), changed: withEnv({ A: '1' }), gone: unruly() };
  const server = await declaring(t, first, { env: { OUTER: 'outer' } });
  const ids = Object.keys(first);
  await Promise.all(ids.map((server_id) => server.call('sbin__mcp_connect', { server_id })));
  const [kept, changed, gone] = await Promise.all(ids.map(server.pid));

  await server.reload({ mcpServers: { kept: { command: 7 } } });
  assert.match(server.stderr, /not reloaded.*config\.json, line 1: the server "kept".*"command" must be a string/);
  assert.equal(await server.pid('gone'), gone);

  const second = { kept: withEnv({ B: '2', A: '1' }), changed: withEnv({ A: '${OUTER}' }), added: unruly() };
  await server.reload({ mcpServers: second });
  assert.equal(await server.pid('kept'), kept);
  assert.equal((await server.json('mcp__changed__env')).A, 'outer');
  await eventually(async () => (await server.listed()).includes('mcp__added__echo'));
  await eventually(() => !isRunning(changed) && !isRunning(gone));
  assert.equal((await server.call('mcp__gone__pid')).refused, true);
});

test('the file beats a stored server, and commands say where to edit', async (t) => {
  const from = (FROM) => ({ ...unruly(), env: { FROM } });
  const server = await declaring(t, { a: from('file') }, { stored: { a: from('store') } });
  assert.equal((await server.json('mcp__a__env')).FROM, 'file');
  await eventually(() => /the server a is stored, and also in \S+config\.json, line 1, which wins/.test(server.stderr));
  const say = async (verb, args = { server_id: 'a' }) => (await server.call(`sbin__mcp_${verb}`, args)).text;
  assert.match(await say('info'), /Declared in: \S+config\.json, line 1/);
  assert.match(await say('remove'), /The stored MCP server 'a' was removed/);
  const add = await say('add', { id: 'a', name: 'A', command: 'true' });
  for (const text of [add, await say('remove'), await say('disable'), await say('enable')]) {
    assert.match(text, /is set in \S+config\.json, line 1\. Change it there/);
  }
});

test('a replaced server keeps its subscribers', async (t) => {
  const named = node(childFile('conformance'), 'legacy');
  const server = await declaring(t, { a: named });
  await server.call('sbin__mcp_connect', { server_id: 'a' });
  const caller = new HttpCaller(server.url);
  t.after(() => caller.close());
  const uri = 'test://watched-resource';
  await caller.handshake('2025-11-25');
  await caller.listen();
  await caller.ask(request('resources/subscribe', { uri }));
  await server.reload({ mcpServers: { a: { ...named, env: { NEW: '1' } } } });
  await eventually(async () => /Status: Connected/.test((await server.call('bin__mcp_list')).text));
  await server.call('mcp__a__touch', { uri });
  const updates = await eventually(() => caller.notified('notifications/resources/updated')[0]);
  assert.equal(updates.uri, uri);
});

test('check validates the file, and starts nothing', () => {
  const check = (text) => runPinion(['check', `--config=${writeTree({ 'c.json': text })}/c.json`]);
  const record = join(scratch(), 'record');
  const a = { ...unruly(), env: { RECORD: record }, autoApprove: ['echo'], headers: {}, idle_s: '60' };
  const good = check({ mcpServers: { a, b: { command: './missing' } } });
  assert.match(good.stdout, /is valid, with 2 servers\.\nThe server b may not start: its command \.\/missing was not/);
  assert.match(good.stderr, /not honoured: autoApprove/);
  assert.deepEqual([good.status, existsSync(record)], [0, false]);
  for (const [servers, problem] of [
    ['{\n"a": {"command": "x", "disabeld": true}}', /line 2: .*no key "disabeld"\. Did you mean "?disabled/],
    ['{"a": {"command": "x"},\n"a": {"command": "y"}}', /line 2: "a" is set twice/],
    ['{"a b": {"command": "x"}}', /may hold only letters/],
    ['[]', /"mcpServers" must be an object/],
  ]) {
    const { status, stderr } = check(`{"mcpServers": ${servers}}`);
    assert.match(stderr, problem);
    assert.equal(status, 1);
  }
});

test('the library takes mcpServers', async (t) => {
  const { createPinion } = createRequire(import.meta.url)(join(ROOT, 'dist/index.cjs'));
  const pinion = createPinion({ dataDir: scratch(), mcpServers: { a: unruly() } });
  t.after(pinion.close);
  assert.equal((await pinion.call('mcp__a__echo', { text: 'hi' })).content[0].text, 'hi');
  assert.throws(() => createPinion({ mcpServers: { a: {} } }), /"a" is not valid: it needs either a command or a url/);
});
