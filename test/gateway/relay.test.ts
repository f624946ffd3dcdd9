import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { freePort } from '../../bench/ports.ts';
import { HttpCaller } from '../support/callers.ts';
import { childFile, gateway, node, official, unruly } from '../support/gateway.ts';
import { bearer, metricsOf, post } from '../support/http.ts';
import { IO, modern, request, textOf, toolCall } from '../support/messages.ts';
import { eventually, start, writeTree } from '../support/processes.ts';
import { ok, ownServer } from '../support/tcl.ts';

const ROOTS = { [`${IO}clientCapabilities`]: { roots: {} } };
const EVERYTHING = official('server-everything');

async function legacyCaller(t, server, capabilities = {}, credential = {}) {
  const caller = new HttpCaller(server.url, credential);
  t.after(() => caller.close());
  await caller.ask(request('initialize', { protocolVersion: '2025-06-18', capabilities }));
  await caller.ask(request('logging/setLevel', { level: 'debug' }));
  return caller;
}

async function remote(t, args, PORT) {
  const running = start(args, { PORT: String(PORT) });
  t.after(running.stop);
  await eventually(() => fetch(`http://127.0.0.1:${PORT}/nothing`).catch(() => undefined));
  return running;
}

test('the official servers serve the official client', async (t) => {
  const files = writeTree({ note: 'noted' });
  const server = await gateway(t, {
    ev: node(EVERYTHING),
    ev2: node(EVERYTHING),
    fs: node(official('server-filesystem'), files),
    sdk: node(childFile('sdk')),
  });
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url)));
  t.after(() => client.close());
  await client.listTools();
  const call = async (name, args, options) =>
    (await client.callTool({ name, arguments: args }, undefined, options)).content[0].text;
  assert.equal(await call('mcp__fs__read_text_file', { path: `${files}/note` }), 'noted');
  assert.equal(await call('mcp__sdk__echo', { message: 'hi' }), 'Echo: hi');
  assert.match(await server.info('sdk'), /Revision: 2026-07-28/);

  const steps = [];
  await call(
    'mcp__ev__trigger-long-running-operation',
    { duration: 0.2, steps: 2 },
    { onprogress: ({ progress, total }) => steps.push([progress, total]) },
  );
  assert.deepEqual(steps[0], [1, 2]);
  assert.ok((await client.getPrompt({ name: 'mcp__ev2__simple-prompt' })).messages.length > 0);
  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  assert.equal(new Set(uris).size, uris.length);
  for (const uri of [uris[0], `pinion:ev2/${uris[0]}`, 'demo://resource/dynamic/text/5']) {
    assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
  }
  assert.deepEqual(await server.run('mcp::call mcp__ev__get-sum {a 1 b 2}'), ok('The sum of 1 and 2 is 3.'));
  assert.deepEqual(
    await server.call('bin__execute_mcp', { server_id: 'ev', tool_name: 'echo', params: { message: 'a' } }),
    ok('Echo: a'),
  );
});

for (const [kind, args, path] of [
  ['legacy Streamable HTTP', [EVERYTHING, 'streamableHttp'], 'mcp'],
  ['HTTP+SSE', [EVERYTHING, 'sse'], 'sse'],
  ['stateless HTTP', [childFile('sdk')], 'mcp'],
]) {
  test(`a remote on ${kind} is reached, and again once it has restarted`, async (t) => {
    const port = await freePort();
    const first = await remote(t, args, port);
    const headers = { Authorization: ['Bearer $', '{KEY}'].join('') };
    const server = await gateway(
      t,
      { r: { url: `http://127.0.0.1:${port}/${path}`, headers, references: 'values' } },
      { env: { KEY: 'remote-secret' } },
    );
    const echo = () => server.call('mcp__r__echo', { message: 'hi' });
    assert.deepEqual(await echo(), ok('Echo: hi'));
    await first.stop();
    assert.ok((await echo()).isError);
    await remote(t, args, port);
    assert.deepEqual(await echo(), ok('Echo: hi'));
  });
}

for (const era of ['legacy', 'modern']) {
  const child = node(childFile('unruly'), era);

  test(`a ${era} child's question reaches a caller of either era`, async (t) => {
    const server = await gateway(t, { a: child }, { env: { PINION_TOKEN: 'other' } });
    const roots = { roots: [{ uri: 'file:///mine' }] };
    const caller = await legacyCaller(t, server, { roots: {} });
    const reply = caller.ask(toolCall('bin__tcl_execute', { script: 'mcp::call mcp__a__ask' }));
    const { id } = await eventually(() => caller.inbox.find(({ method }) => method === 'roots/list'));
    caller.tell({ jsonrpc: '2.0', id, result: roots });
    assert.deepEqual(JSON.parse(textOf(await reply)), { roots });

    const send = async (more, headers) =>
      (await post(server.url, modern(request('tools/call', { name: 'mcp__a__ask', ...more }), ROOTS), headers)).json;
    const { inputRequests, requestState } = (await send({})).result;
    const again = { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: roots } };
    assert.equal((await send(again, { Authorization: 'Bearer other' })).error.code, -32602);
    assert.deepEqual(JSON.parse(textOf(await send(again))), { roots });
    assert.equal((await send(again)).error.code, -32602);
    assert.match((await server.call('mcp__a__ask')).text, /roots capability/);
  });

  test(`cancelling reaches a ${era} child, and the call's _meta is passed on`, async (t) => {
    const server = await gateway(t, { a: child });
    const caller = new HttpCaller(server.url);
    const call = modern(toolCall('mcp__a__wait'));
    caller.tell(call);
    await eventually(async () => (await server.json('mcp__a__status')).waiting === 1);
    caller.cancel(call);
    await eventually(async () => (await server.json('mcp__a__status')).cancelled === 1);
    const meta = JSON.parse(textOf(await caller.ask(toolCall('mcp__a__meta', {}, { traceparent: 't', mine: 1 }))));
    assert.deepEqual([meta.traceparent, meta.mine], ['t', 1]);
  });

  test(`a ${era} child's updates reach those who subscribed, even after a restart`, async (t) => {
    const server = await gateway(t, { a: node(childFile('conformance'), era) });
    const uri = 'test://watched-resource';
    const [old, bystander, listener] = [
      await legacyCaller(t, server),
      await legacyCaller(t, server),
      await legacyCaller(t, server),
    ];
    await Promise.all([old.listen(), bystander.listen(), old.ask(request('resources/subscribe', { uri }))]);
    listener.tell(modern(request('subscriptions/listen', { notifications: { resourceSubscriptions: [uri] } })));
    await eventually(() => listener.notified('notifications/subscriptions/acknowledged').length);
    process.kill(Number(/PID: (\d+)/.exec(await server.info('a'))[1]), 'SIGKILL');
    await eventually(async () => /Status: Connected.*Restarts: 1/s.test(await server.info('a')));
    await server.call('mcp__a__touch', { uri });
    await server.call('mcp__a__test_trigger_tool_change');
    const updates = (caller) => caller.notified('notifications/resources/updated').length;
    await eventually(
      () => updates(old) && updates(listener) && bystander.notified('notifications/tools/list_changed').length,
    );
    assert.equal(updates(bystander), 0);
  });
}

test("with two callers in a shared child, neither gets what may be the other's", async (t) => {
  const server = await gateway(t, { a: unruly() });
  const [one, other] = [await legacyCaller(t, server, { roots: {} }), await legacyCaller(t, server, { roots: {} })];
  one.tell(toolCall('mcp__a__wait'));
  await eventually(async () => (await server.json('mcp__a__status')).waiting === 1);
  assert.match((await other.ask(toolCall('mcp__a__ask'))).error.message, /cannot tell which/);
  one.close();
  assert.deepEqual(
    [...one.inbox, ...other.inbox].filter(({ method }) => method),
    [],
  );
});

for (const method of ['notifications/message', 'roots/list']) {
  test(`a ${method} that a child sends just after one caller's answer never reaches another`, async (t) => {
    const server = await gateway(t, { a: unruly('talkative') });
    const [one, other] = [await legacyCaller(t, server, { roots: {} }), await legacyCaller(t, server, { roots: {} })];
    const paused = other.ask(toolCall('mcp__a__pause', { ms: 1000 }));
    await eventually(async () => /^pinion_requests_running 1/m.test(await metricsOf(server)));
    await one.ask(toolCall('mcp__a__later', { method, afterMs: 20 }));
    await paused;
    assert.deepEqual(other.notified(method), []);
  });
}

test("a child's late log never reaches another credential, though the two calls never met", async (t) => {
  const server = await gateway(t, { a: unruly('talkative') }, { env: { PINION_TOKEN: 'other' } });
  const [one, other] = [await legacyCaller(t, server), await legacyCaller(t, server, {}, bearer('other'))];
  const logLater = toolCall('mcp__a__later', { method: 'notifications/message', afterMs: 300 });
  for (const caller of [one, other]) {
    await one.ask(logLater);
    await caller.ask(toolCall('mcp__a__pause', { ms: 600 }));
  }
  assert.deepEqual(
    [one, other].map((caller) => caller.notified('notifications/message').length),
    [1, 0],
  );
});

test('a result or an error that is too deep to be written fails only its own call', async (t) => {
  const server = await gateway(t, { a: unruly('talkative') });
  for (const where of ['result', 'error']) {
    const call = toolCall('mcp__a__deep', { where });
    for (const message of [call, modern(call), [call]]) {
      const [reply] = [(await post(server.url, message)).json].flat();
      assert.deepEqual([reply.id, reply.error.code], [call.id, -32603]);
      if (where === 'result') assert.match(reply.error.message, /nested too deeply/);
    }
  }
  assert.deepEqual(await server.call('mcp__a__echo', { text: 'alive' }), ok('alive'));
});

test('a sloppy child is tidied up', async (t) => {
  const server = await gateway(t, { s: unruly('sloppy') });
  const tools = (await post(server.url, request('tools/list'))).json.result.tools.filter(({ name }) =>
    name.startsWith('mcp__'),
  );
  assert.deepEqual(
    tools.map(({ name }) => name.replace(/_[\da-f]{6}$/, '#').slice(8, 16)),
    ['a_b', 'a_b#', 'echo', 'huge', 'mess', 'xxxxxxxx'],
  );
  assert.equal(tools.at(-1).name.length, 64);
  assert.deepEqual(tools.at(-1).inputSchema, { type: 'object', properties: { list: { type: 'array', items: {} } } });
  const { content } = (await post(server.url, modern(toolCall('mcp__s__mess'), { [`${IO}logLevel`]: 'debug' }))).json
    .result;
  assert.deepEqual(
    content.map(({ text }) => text),
    ['bare', '{"type":"video","url":"x"}'],
  );
  assert.deepEqual(await server.call('mcp__s__huge'), ok('é'.repeat(3e6)));
});

test('tools can be allowed, denied and renamed, and never take the place of another', async (t) => {
  const server = await gateway(t, {
    a: { ...unruly(), prefix: '', allow: ['e*', 'pid'], deny: ['env'] },
    b: { ...unruly(), prefix: '', allow: ['pid'] },
  });
  assert.deepEqual(await server.json('bin__list_tools', { namespace: 'xmcp', format: 'simple' }), [
    'mcp__a__echo',
    'mcp__b__pid',
    'pid',
  ]);
  for (const name of ['env', 'mcp__a__env', 'crash']) assert.ok((await server.call(name)).refused, name);
  assert.ok((await server.call('bin__execute_mcp', { server_id: 'a', tool_name: 'env' })).isError);
});

test('without the gateway right, nothing of a child is seen', async (t) => {
  const { folder } = await gateway(t, { a: node(childFile('conformance'), 'legacy') });
  const plain = await ownServer(t, { args: [`--data-dir=${folder}`] });
  assert.match((await plain.call('mcp__a__test_simple_text')).text, /needs the gateway right/);
  assert.deepEqual((await post(plain.url, request('resources/list'))).json.result, { resources: [] });
  assert.equal((await post(plain.url, request('resources/read', { uri: 'test://static-text' }))).status, 403);
});

test("Unicode's line ends reach a child that reads with readline, and an event stream, inside one line", async (t) => {
  const server = await gateway(t, { a: unruly() });
  const text = 'a\u0085b\u2028c\u2029';
  assert.equal((await server.call('mcp__a__echo', { text })).text, text);
  const response = await fetch(`http://127.0.0.1:${server.port}/mcp`, {
    method: 'POST',
    headers: { Accept: 'text/event-stream' },
    body: JSON.stringify(toolCall('mcp__a__echo', { text })),
  });
  assert.match(await response.text(), /^data: .*"a\\u0085b\\u2028c\\u2029".*\n\n/m);
});
