import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { StdioCaller } from '../support/callers.ts';
import { childFile, folderWith, gateway, node, unruly } from '../support/gateway.ts';
import { toolCall } from '../support/messages.ts';
import { descendantsOf, eventually, isRunning, PINION, scratch } from '../support/processes.ts';
import { ok } from '../support/tcl.ts';

const pidOf = async (server, id = 'a') => Number((await server.call(`mcp__${id}__pid`)).text);
const says = (server, id, pattern) =>
  eventually(async () => pattern.test(await server.info(id)), `${id} says ${pattern}`);

test('one child serves all callers, with a small environment of its own', async (t) => {
  const server = await gateway(
    t,
    { a: { ...unruly(), env: { OWN: '1' } } },
    { cold: true, env: { PINION_TOKEN: 'secret', OTHER: 'secret' } },
  );
  assert.equal(new Set(await Promise.all([0, 1, 2, 3].map(() => pidOf(server)))).size, 1);
  assert.deepEqual(Object.keys(await server.json('mcp__a__env')).sort(), ['HOME', 'OWN', 'PATH', 'PINION_FAMILY']);
});

test('a slow or broken child delays no other, and each kind is found out', async (t) => {
  const servers = {
    mute: unruly('mute'),
    missing: { command: 'no-such-program' },
    fragile: unruly('fragile'),
    deaf: unruly('deaf'),
    slow: node(childFile('unruly'), 'modern', 'slow'),
  };
  const server = await gateway(t, servers, { cold: true });
  for (const id of ['fragile', 'deaf', 'slow'])
    assert.deepEqual(await server.call(`mcp__${id}__echo`, { text: id }), ok(id));
  assert.match(await server.info('mute'), /Status: Connecting/);
  assert.match((await server.call('mcp__missing__x')).text, /could not be run \(ENOENT\)/);
});

test('a slow modern child may refuse the handshake before it answers the probe', async (t) => {
  const server = await gateway(t, { a: node(childFile('unruly'), 'modern', 'slow', 'hesitant') }, { cold: true });
  assert.deepEqual(await server.call('mcp__a__echo', { text: 'late' }), ok('late'));
});

test('a crash fails the calls in flight with the reason, repeats none, and is mended', async (t) => {
  const RECORD = join(scratch(), 'record');
  // With an idle time, its first run could end as soon as its tools were known.
  const server = await gateway(t, { a: { ...unruly(), idle_s: 0, env: { RECORD } } });
  const waiting = server.call('mcp__a__wait');
  await eventually(async () => (await server.json('mcp__a__status')).waiting === 1);
  for (const { text } of await Promise.all([waiting, server.call('mcp__a__crash')]))
    assert.match(text, /exited with code 7.*not repeated/);
  assert.deepEqual(await server.call('mcp__a__echo', { text: 'back' }), ok('back'));
  assert.equal(readFileSync(RECORD, 'utf8'), 'start\ncrash\nstart\n');
  assert.match(await server.info('a'), /Restarts: 1\nLast error: it exited with code 7/);
});

test('after its retries a child is marked failed, and can be revived', async (t) => {
  const server = await gateway(t, { a: { ...unruly(), max_retries: 1 } });
  for (const _ of [0, 1]) await server.call('mcp__a__crash');
  assert.match((await server.call('mcp__a__pid')).text, /marked failed.*pinion mcp connect a/);
  assert.match((await server.call('bin__mcp_list')).text, /^a - Status: Error$/m);
  assert.equal(server.cli('connect', 'a').status, 0);
  assert.ok(await pidOf(server));
});

test('a hung child is noticed and replaced, and one that is only slow is not', async (t) => {
  const server = await gateway(t, { a: { ...unruly(), timeout_ms: 1000 } });
  const first = await pidOf(server);
  assert.match(
    (await server.call('mcp__a__wait')).text,
    /no answer within 1000 ms; its timeout_ms \(mcp add --timeout-ms\)/,
  );
  assert.equal(await pidOf(server), first);
  assert.equal((await server.json('mcp__a__status')).cancelled, 1);
  await server.call('mcp__a__hang');
  await says(server, 'a', /Status: Connected.*did not answer a ping/s);
  assert.notEqual(await pidOf(server), first);
  await eventually(() => !isRunning(first));
});

test('servers that nobody calls cost no process', async (t) => {
  const RECORD = join(scratch(), 'record');
  const servers = Object.fromEntries(['a', 'b', 'c'].map((id) => [id, { ...unruly(), idle_s: 1, env: { RECORD } }]));
  const first = await gateway(t, servers, { cold: true });
  await eventually(async () => (await first.listed()).filter((name) => name.endsWith('__pid')).length === 3);
  await eventually(() => descendantsOf(first.child.pid).length === 0);

  const second = await gateway(t, servers, { cold: true, folder: first.folder });
  assert.deepEqual(await second.listed(), await first.listed());
  const pid = await pidOf(second, 'b');
  assert.equal(readFileSync(RECORD, 'utf8'), 'start\n'.repeat(4));
  await eventually(() => !isRunning(pid));
  assert.ok(await pidOf(second, 'b'));
});

for (const [how, end] of Object.entries({
  'is disconnected': (caller) => caller.ask(toolCall('sbin__mcp_disconnect', { server_id: 'a' })),
  'is removed': (caller) => caller.ask(toolCall('sbin__mcp_remove', { server_id: 'a' })),
  "meets the end of Pinion's input": (caller) => caller.server.child.stdin.end(),
  'sees Pinion killed': (caller) => caller.close(),
})) {
  test(`a stubborn child behind sh -c leaves no orphan when it ${how}`, async (t) => {
    const { command, args } = unruly('stubborn');
    const folder = folderWith({ a: { command: 'sh', args: ['-c', '"$@"; true', 'sh', command, ...args] } });
    const caller = new StdioCaller([...PINION, '--privileged', `--data-dir=${folder}`]);
    t.after(() => caller.close());
    await caller.ask(toolCall('mcp__a__pid'));
    const family = descendantsOf(caller.server.child.pid);
    assert.ok(family.length >= 3);
    await end(caller);
    await eventually(() => !family.some(isRunning));
  });
}

test('the commands act on the running server, and never print a secret', async (t) => {
  const server = await gateway(t, {});
  const { command, args } = unruly('--api-key', 'secret-one');
  const outputs = [];
  const cli = (...words) => outputs[outputs.push(server.cli(...words)) - 1];
  await eventually(() => statSync(join(server.folder, 'running'), { throwIfNoEntry: false }));
  assert.match(
    cli('add', 'a', 'A', '--env', 'API_KEY=secret-two', '--', command, ...args).stdout,
    /added with 11 tools/,
  );
  assert.match(
    cli('info', 'a').stdout,
    new RegExp(`Status: Connected.*PID: ${await pidOf(server)}.*started with \\[hidden\\]`, 's'),
  );
  assert.match(cli('ping', 'a').stdout, /is responsive/);
  assert.equal(statSync(join(server.folder, 'servers/a.json')).mode & 0o777, 0o600);
  cli('list', '--detailed', '--json');
  cli('disconnect', 'a');
  assert.match((await server.call('mcp__a__pid')).text, /is disconnected/);
  assert.equal(cli('ping', 'a').status, 1);
  assert.match(cli('info', 'b').stderr, /not found/);
  assert.equal(cli('remove', 'a').status, 0);
  assert.ok((await server.call('mcp__a__pid')).refused);
  assert.doesNotMatch(JSON.stringify(outputs) + server.stderr, /secret-/);
});

test('crashes with answered calls between them are not in a row', async (t) => {
  const server = await gateway(t, { a: { ...unruly(), max_retries: 1 } });
  for (const _ of [0, 1, 2]) {
    await server.call('mcp__a__crash');
    assert.ok(await pidOf(server));
  }
});

test('a name stays with its server while that is disabled, cannot start, or has never run', async (t) => {
  const shared = { ...unruly(), prefix: 'db_', max_retries: 0 };
  const server = await gateway(t, { prod: shared, staging: shared });
  const stagingsPid = (await server.call('mcp__staging__pid')).text;
  await server.call('sbin__mcp_disable', { server_id: 'prod' });
  assert.match((await server.call('db_pid')).text, /prod is disabled/);
  const broken = { ...shared, ...unruly('stillborn') };
  await server.call('sbin__mcp_add', { id: 'prod', name: 'prod', ...broken });
  assert.match((await server.call('db_pid')).text, /The server prod failed/);
  assert.equal((await server.call('mcp__staging__pid')).text, stagingsPid);

  const fresh = await gateway(t, { prod: broken, staging: shared });
  assert.match((await fresh.call('db_pid')).text, /The server prod failed/);
});
