// Supervision neither turns a passing trouble into a lasting one, nor hides one.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { Listeners } from '../../src/base/listeners.ts';
import { Upstream } from '../../src/client/upstream.ts';
import { Account, Budget } from '../../src/core/budget.ts';
import { CallContext } from '../../src/core/context.ts';
import { WorkClock } from '../../src/core/work-clock.ts';
import { CatalogCache } from '../../src/gateway/catalog/catalog.ts';
import { Server } from '../../src/gateway/server.ts';
import { HttpCaller } from '../support/callers.ts';
import { childFile, gateway, node, unruly } from '../support/gateway.ts';
import { bearer, post } from '../support/http.ts';
import { IO, modern, request, toolCall } from '../support/messages.ts';
import { eventually, isRunning, scratch } from '../support/processes.ts';
import { ok } from '../support/tcl.ts';

const troubled = (...habits) => node(childFile('troubled'), ...habits);
const pidOf = async (server) => Number((await server.call('mcp__a__pid')).text);
const noticeOf = async (server, ...call) =>
  (await post(server.url, toolCall(...call))).json.result._meta?.['pinion/restarted'];

function trouble() {
  const TROUBLE = join(scratch(), 'trouble');
  return { env: { TROUBLE }, begin: () => writeFileSync(TROUBLE, ''), end: () => rmSync(TROUBLE) };
}

/** A child in this process, whose `setTimeout` moves only with `t.mock.timers.tick`. */
function childOnMockClock(t, config) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const stderr = new Listeners();
  const limits = { maxMessageBytes: 2 ** 20, account: new Account(new Budget(2 ** 26), 'servers') };
  const host = { cache: new CatalogCache(scratch()), limits, stderr, catalogChanged() {} };
  const { supervisor: child } = new Server({ format: 1, id: 'a', name: 'a', era: 'handshake', ...config }, host);
  t.after(() => {
    t.mock.timers.reset();
    return child.stop('disconnected');
  });
  return { child, printed: () => new Promise((resolve) => stderr.add(resolve)) };
}

test('a first start that prints for 35 s is waited for', async (t) => {
  const { child, printed } = childOnMockClock(t, troubled('installing'));
  const started = child.use();
  await printed();
  for (let seconds = 0; seconds < 35; seconds += 7) {
    t.mock.timers.tick(7000);
    process.kill(child.status.pid, 'SIGUSR2');
    await printed();
  }
  process.kill(child.status.pid, 'SIGHUP');
  await started;
  assert.deepEqual([child.state, child.status.restarts], ['running', 0]);
});

test('a start that goes silent is given up', async (t) => {
  const { child, printed } = childOnMockClock(t, { ...troubled('installing'), max_retries: 0 });
  const started = child.use();
  await printed();
  const { pid } = child.status;
  t.mock.timers.tick(30_000);
  // The timers that would kill it are mocked too.
  process.kill(pid, 'SIGKILL');
  await assert.rejects(started, /did not start within 30000 ms of silence/);
});

test("a quiet call gets 10 minutes, or all its script's time, or what timeout_ms says", async () => {
  const limitOf = async (setting, differences) => {
    const limits = [];
    const peer = {
      questions: {},
      reopenings: new Listeners(),
      request: async (...given) => limits.push(given[2].timeoutMs),
    };
    const upstream = new Upstream(peer, { revision: '2025-06-18', capabilities: {} }, setting);
    await upstream.request('tools/call', {}, differences && new CallContext({}, undefined, differences));
    return limits[0];
  };
  const script = { clock: new WorkClock(Infinity) };
  assert.deepEqual(
    [await limitOf(undefined, {}), await limitOf(undefined, script), await limitOf()],
    [600_000, 0, 30_000],
  );
  assert.deepEqual([await limitOf(70, {}), await limitOf(70, script), await limitOf(70)], [70, 70, 70]);
});

test('a failed server whose tools are not known is tried again unasked', async (t) => {
  const cwd = join(scratch(), 'mounted-late');
  const { child } = childOnMockClock(t, { ...troubled(), cwd, max_retries: 0 });
  await assert.rejects(child.use(), /its cwd, \S+mounted-late, is missing/);
  assert.equal(child.state, 'failed');
  mkdirSync(cwd);
  t.mock.timers.tick(60_000);
  assert.equal(child.state, 'starting');
  await child.use();
  assert.ok(child.catalogKeeper.catalog.tools.length > 0);
});

test('when tools/list fails, the old list stays, the error shows, and it is asked again', async (t) => {
  const { env, begin, end } = trouble();
  const server = await gateway(t, { a: { ...troubled(), env } });
  const cached = () => JSON.parse(readFileSync(join(server.folder, 'catalogs/a.json'), 'utf8')).catalog;
  const list = async () => (await server.call('bin__mcp_list')).text;
  const before = await server.listed();
  begin();
  await server.call('mcp__a__change');
  await eventually(() => cached().failedLists);
  assert.match(await server.info('a'), /Last error: tools\/list failed with -32603: The database is busy/);
  assert.match(await list(), /a - Status: Connected \(its lists may be out of date/);
  assert.deepEqual([await server.listed(), cached().tools.length], [before, 6]);
  end();
  await eventually(() => !cached().failedLists);
  assert.match(await list(), /a - Status: Connected$/);
});

test('a first tools/list that fails is never cached, and the tools appear unasked', async (t) => {
  const { env, begin, end } = trouble();
  begin();
  const server = await gateway(t, { a: { ...troubled(), env } }, { cold: true });
  await eventually(async () => /Status: Disconnected.*database is busy/s.test(await server.info('a')));
  assert.ok(!existsSync(join(server.folder, 'catalogs/a.json')));
  end();
  await eventually(async () => (await server.listed()).includes('mcp__a__pid'));
});

test('a child that never answers a ping is left alone until it really hangs', async (t) => {
  const server = await gateway(t, { a: { ...troubled('pingless'), timeout_ms: 1000 } });
  const pid = await pidOf(server);
  assert.match((await server.call('sbin__mcp_ping', { server_id: 'a' })).text, /is responsive/);
  assert.equal(await pidOf(server), pid);
  await server.call('mcp__a__hang');
  await eventually(() => !isRunning(pid));
});

test('each credential is told once that a child has started again, and never of a first start', async (t) => {
  const server = await gateway(t, { a: { ...troubled(), idle_s: 1 } }, { env: { PINION_TOKEN: 'other' } });
  const caller = new HttpCaller(server.url);
  t.after(() => caller.close());
  await caller.ask(request('initialize', { protocolVersion: '2025-06-18', capabilities: {} }));
  await caller.ask(request('logging/setLevel', { level: 'warning' }));
  const call = async () => (await caller.ask(toolCall('mcp__a__pid'))).result;
  assert.equal((await call())._meta, undefined);
  await eventually(async () => /a - Status: Disconnected \(idle\)/.test((await server.call('bin__mcp_list')).text));
  assert.equal((await post(server.url, toolCall('mcp__a__pid'), bearer('other'))).json.result._meta, undefined);

  const told = await call();
  const notice = told._meta['pinion/restarted'];
  assert.match(notice, /server a has started again.*stopped after 1 s idle/);
  assert.equal(told.content.length, 1);
  assert.deepEqual(
    caller.notified('notifications/message').map(({ data }) => data),
    [notice],
  );
  const next = await call();
  // On a stalled machine it may have been stopped once more.
  assert.equal(next._meta === undefined, next.content[0].text === told.content[0].text);
});

test("a restart that a script's call meets is told in the script's result, at any depth", async (t) => {
  const server = await gateway(t, { a: troubled(), b: troubled() });
  const inner = "return tools.bin__tcl_execute({script: 'mcp::call mcp__b__pid'})";
  const script = `await Promise.all([tools.mcp__a__pid({}), tools.mcp__a__pid({})]); ${inner}`;
  assert.equal(await noticeOf(server, 'bin__js_execute', { script }), undefined);
  for (const server_id of ['a', 'b']) await server.call('sbin__mcp_restart', { server_id });
  assert.match(
    await noticeOf(server, 'bin__js_execute', { script }),
    /^The server a has started again.*\nThe server b has started again.*$/,
  );
  assert.equal(await noticeOf(server, 'bin__js_execute', { script }), undefined);
});

test('a restart is told through the tools that call others, and when the settings have changed', async (t) => {
  const server = await gateway(t, { a: troubled() });
  await server.call('mcp__a__pid');
  await server.call('sbin__mcp_restart', { server_id: 'a' });
  assert.match(await noticeOf(server, 'bin__execute_mcp', { server_id: 'a', tool_name: 'pid' }), /a has started again/);
  await server.call('sbin__mcp_restart', { server_id: 'a' });
  assert.match(await noticeOf(server, 'bin__exec_tool', { tool_path: 'mcp__a__pid' }), /a has started again/);
  // The new settings run once just for the list of tools, which is no news to a caller.
  const record = join(server.folder, 'servers/a.json');
  writeFileSync(record, JSON.stringify({ ...JSON.parse(readFileSync(record, 'utf8')), ...troubled('pingless') }));
  await eventually(async () => /pingless.*State: idle.*Tools: [1-9]/s.test(await server.info('a')));
  assert.match(await noticeOf(server, 'mcp__a__pid'), /its settings were changed/);
});

test('what a child is given, and what is made of its answers', async (t) => {
  const passed = {
    https_proxy: 'http://127.0.0.1:1',
    NO_PROXY: 'a.test',
    SSL_CERT_FILE: '/a',
    REQUESTS_CA_BUNDLE: '/b',
  };
  const servers = {
    a: troubled(),
    bare: { command: '/usr/bin/env', args: ['node', ...unruly().args] },
    auto: troubled('both'),
    forced: { ...troubled('both'), era: 'handshake' },
  };
  const PATH = scratch();
  const server = await gateway(t, servers, { env: { ...passed, PATH } });

  await t.test("it gets the proxy and CA variables, and Pinion's node last on its PATH", async () => {
    const env = await server.json('mcp__bare__env');
    assert.deepEqual(env, { ...env, ...passed, PATH: `${PATH}:${dirname(process.execPath)}` });
  });

  await t.test('it gets a progress token though the caller gave none', async () => {
    assert.deepEqual(await server.call('mcp__a__progress'), ok('number'));
    assert.deepEqual(await server.run('mcp::call mcp__a__progress'), ok('number'));
  });

  await t.test("Python's bare NaN fails the call with that reason", async () => {
    assert.match((await server.call('mcp__a__nan')).text, /not valid JSON: it holds a bare NaN/);
  });

  await t.test('with era: handshake, a child of both eras can ask what it asks only in a session', async () => {
    const ask = (id) =>
      post(server.url, modern(toolCall(`mcp__${id}__ask`), { [`${IO}clientCapabilities`]: { roots: {} } }));
    assert.match((await ask('auto')).json.error.message, /No session to ask in/);
    assert.equal(Object.values((await ask('forced')).json.result.inputRequests)[0].method, 'roots/list');
  });
});

test("a child's last words are in the log under its id, without secrets", async (t) => {
  const { env, begin } = trouble();
  begin();
  const a = { ...troubled('fatal'), env: { ...env, API_KEY: 'own-secret' }, max_retries: 0 };
  const server = await gateway(t, { a }, { env: { HTTPS_PROXY: 'http://kim:proxy-secret@127.0.0.1:1' } });
  await eventually(() =>
    /the server a said: fatal: boom.*\n.*the server a failed: it exited with code 1/.test(server.stderr),
  );
  assert.doesNotMatch(server.stderr, /-secret/);
});
