// What a credential may do with other servers, whether or not they have ever run.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { HttpCaller } from '../support/callers.ts';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { bearer, metricsOf, post } from '../support/http.ts';
import { modern, request, toolCall } from '../support/messages.ts';
import { eventually, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

/** Children that have never run, and a token named after each list of patterns. */
async function coldGateway(t, servers, tokens = {}, args = []) {
  const RECORD = join(scratch(), 'record');
  const child = (id, more) => ({ ...node(childFile('named'), id), env: { RECORD }, auto_start: false, ...more });
  const folder = folderWith(Object.fromEntries(Object.entries(servers).map(([id, more]) => [id, child(id, more)])));
  for (const [name, tools] of Object.entries(tokens)) {
    writeTree({ [`tokens/${name}.json`]: tokenRecord(name, name, { rights: ['basic', 'gateway'], tools }) }, folder);
  }
  const audit = auditLog();
  const server = await ownServer(t, { args: [`--data-dir=${folder}`, audit.flag, ...args] });
  return Object.assign(server, {
    as: (name) => withCalls(server, bearer(name)),
    ask: (name, message, headers = {}) => post(server.url, message, { ...bearer(name), ...headers }),
    audited: async (count) => (await audit.next(count)).map(({ tool, outcome }) => `${tool} ${outcome}`),
    auditLines: audit.next,
    events: () => (existsSync(RECORD) ? readFileSync(RECORD, 'utf8').trimEnd().split('\n') : []),
  });
}

test("no spelling reaches one of Pinion's own tools by way of a child that has never run", async (t) => {
  const server = await coldGateway(t, { a: { prefix: 's' }, b: { prefix: '' } }, {}, ['--anonymous=basic,gateway']);
  for (const name of [`${'/'.repeat(260)}sbin/tcl_tool_reload`, '//sbin/tcl_tool_reload', 'sbin__no_such_tool']) {
    assert.ok((await server.call(name)).refused, name);
  }
  assert.deepEqual(await server.audited(3), [
    '(unknown) refused',
    'sbin__tcl_tool_reload refused',
    '(unknown) refused',
  ]);
  assert.deepEqual(server.events(), []);
});

for (const [way, call, shown] of [
  ['by name', (caller) => caller.call('mcp__a__sum', { a: 1 }), /^a sum 1$/],
  ['by path', (caller) => caller.call('/mcp/a/sum', { a: 1 }), /^a sum 1$/],
  ['from Tcl', (caller) => caller.run('mcp::call mcp__a__sum {a 1}'), /^a sum 1$/],
  [
    'through bin__exec_tool',
    (caller) => caller.call('bin__exec_tool', { tool_path: 'mcp__a__sum', params: { a: 1 } }),
    /"text": "a sum 1"/,
  ],
  [
    'through bin__execute_mcp',
    (caller) => caller.call('bin__execute_mcp', { server_id: 'a', tool_name: 'sum', params: { a: 1 } }),
    /^a sum 1$/,
  ],
]) {
  test(`a child's first call ${way} is like its second`, async (t) => {
    const server = await coldGateway(t, { a: {} }, { sum: ['mcp__a__sum', 'bin__*'] });
    for (const _ of ['cold', 'warm']) {
      assert.match((await call(server.as('sum'))).text, shown);
      assert.equal((await server.audited(way.startsWith('by') ? 1 : 2))[0], 'mcp__a__sum ok');
    }
  });
}

test('a call that is refused starts no child, and neither does looking at a tool', async (t) => {
  const server = await coldGateway(t, { a: {} }, { sum: ['mcp__a__sum'], all: undefined });
  assert.match((await server.call('mcp__a__sum')).text, /^mcp__a__sum needs the gateway right/);
  assert.match((await server.as('sum').call('mcp__a__secret')).text, /not among the --tools/);
  assert.deepEqual(await server.audited(2), ['mcp__a__sum refused', 'mcp__a__secret refused']);
  assert.match((await server.as('all').call('bin__inspect_tool', { tool_path: 'mcp__a__sum' })).text, /has never run/);
  assert.deepEqual(server.events(), []);
  assert.doesNotMatch(await metricsOf(server), /mcp__a__/);
});

test('a cold child with no prefix is found by its plain names', async (t) => {
  const server = await coldGateway(t, { a: { prefix: '' } }, { sum: ['sum'] });
  assert.match((await server.call('sum')).text, /^Unknown tool/);
  assert.deepEqual(await server.as('sum').call('sum', { a: 1 }), ok('a sum 1'));
});

test("a cold child's Mcp-Param headers are checked", async (t) => {
  const server = await coldGateway(t, { a: {} }, { all: undefined });
  const call = modern(toolCall('mcp__a__sum', { region: 'north' }));
  assert.equal((await server.ask('all', call, { 'Mcp-Param-Region': 'south' })).json.error.code, -32020);
  assert.ok((await server.ask('all', call, { 'Mcp-Param-Region': 'north' })).json.result);
  assert.deepEqual(server.events(), ['a start', 'a sum']);
});

test("a denial holds under the server's usual prefix and under its own", async (t) => {
  const tokens = { usual: ['*', '!mcp__a__secret'], own: ['p_*', '!p_secret'] };
  const server = await coldGateway(t, { a: { prefix: 'p_' } }, tokens);
  for (const token of Object.keys(tokens)) {
    assert.match((await server.as(token).call('p_secret')).text, /not among the --tools/);
    assert.deepEqual(await server.as(token).call('p_sum', { a: 1 }), ok('a sum 1'));
  }
  assert.ok(!server.events().includes('a secret'));
});

for (const prefix of ['p_', '']) {
  test(`a denial holds for a tool and a prompt that have lost the prefix '${prefix}' to another server`, async (t) => {
    const tokens = { some: [`!${prefix}sec*`, `!${prefix}greet`], all: undefined };
    const server = await coldGateway(t, { a: { prefix }, b: { prefix } }, tokens);
    assert.deepEqual(await server.as('some').call(`${prefix}sum`, { a: 1 }), ok('a sum 1'));
    assert.deepEqual(await server.as('some').call('mcp__b__sum', { a: 1 }), ok('b sum 1'));
    assert.match((await server.as('some').call('mcp__b__secret')).text, /not among the --tools/);
    const byServer = await server.as('some').call('bin__execute_mcp', { server_id: 'b', tool_name: 'secret' });
    assert.match(byServer.text, /not among the --tools/);
    const greet = request('prompts/get', { name: 'mcp__b__greet' });
    assert.equal((await server.ask('some', greet)).status, 403);
    assert.ok((await server.ask('all', greet)).json.result);
    assert.deepEqual((await server.ask('some', request('prompts/list'))).json.result.prompts, []);
  });
}

test('a server keeps its names when another is added, and when it is replaced', () => {
  const folder = scratch();
  const pinion = (...words) => runPinion([`--data-dir=${folder}`, ...words]).stdout.trim();
  const add = (id, prefix) =>
    pinion('mcp', 'add', id, id, `--prefix=${prefix}`, '--', process.execPath, childFile('named'), id);
  add('a', 'other_');
  for (const id of ['files', 'a', 'files']) add(id, 'f_');
  assert.equal(pinion('run', 'f_sum', 'a=1'), 'files sum 1');
  assert.equal(pinion('run', 'mcp__a__sum', 'a=1'), 'a sum 1');
});

test('a server that has never run is not shown for a name that it may not have', async (t) => {
  const tokens = { guess: ['bin__*', 'mcp__a__nosuch'], whole: ['bin__*', 'mcp__a__*'] };
  const server = await coldGateway(t, { a: {} }, tokens);
  assert.match((await server.as('guess').call('bin__mcp_list')).text, /^No external/);
  assert.match((await server.as('whole').call('bin__mcp_list')).text, /^a - /m);
});

test('arguments that are too deep to pass on are not blamed on the server', async (t) => {
  const server = await coldGateway(t, { a: {} }, { all: undefined });
  const deep = '['.repeat(20_000) + ']'.repeat(20_000);
  for (const [method, name] of [
    ['prompts/get', 'mcp__a__greet'],
    ['tools/call', 'mcp__a__sum'],
  ]) {
    const message = JSON.stringify(request(method, { name, arguments: { a: 'DEEP' } })).replace('"DEEP"', deep);
    assert.match((await server.ask('all', message)).body, /-32602.*nothing was sent: they are nested too deeply/);
  }
  assert.deepEqual(server.events(), ['a start']);
});

test('a token sees and uses only the servers whose tools it may call, and is audited', async (t) => {
  const starts = { auto_start: true };
  const tokens = { public: ['mcp__public__*', 'bin__mcp_list'], all: undefined };
  const server = await coldGateway(t, { hidden: starts, public: starts }, tokens);
  const listed = async (token, method, list) => (await server.ask(token, request(method))).json.result[list];
  await eventually(async () => (await listed('all', 'prompts/list', 'prompts')).length === 2);

  assert.deepEqual(await listed('public', 'prompts/list', 'prompts'), [{ name: 'mcp__public__greet' }]);
  assert.deepEqual(await listed('public', 'resources/list', 'resources'), [{ uri: 'public://note', name: 'public' }]);
  assert.equal((await listed('public', 'resources/templates/list', 'resourceTemplates')).length, 1);

  const session = { 'Mcp-Session-Id': `2025-06-18_0${'a'.repeat(32)}` };
  for (const [id, status, outcome] of [
    ['hidden', 403, 'refused'],
    ['public', 200, 'ok'],
  ]) {
    const [uri, name] = [`${id}://note`, `mcp__${id}__greet`];
    for (const [method, params, tool] of [
      ['resources/read', { uri }, `pinion:${id}/${uri}`],
      ['resources/read', { uri: `pinion:${id}/db://rows/secret` }, `pinion:${id}/db://rows/{id}`],
      ['resources/read', { uri: `${id}://secret` }, `pinion:${id}/(unlisted)`],
      ['resources/subscribe', { uri }, `pinion:${id}/${uri}`],
      ['prompts/get', { name }, name],
      ['completion/complete', { ref: { type: 'ref/prompt', name }, argument: { name: 'a', value: '' } }, name],
    ]) {
      assert.equal((await server.ask('public', request(method, params), session)).status, status, `${method} ${tool}`);
      const [line] = await server.auditLines();
      assert.deepEqual([line.method, line.server, line.tool, line.outcome], [method, id, tool, outcome]);
    }
  }
  // Both servers have this template, and the earlier one is out of reach.
  const { result } = (await server.ask('public', request('resources/read', { uri: 'db://rows/1' }))).json;
  assert.equal(result.contents[0].text, 'public note');

  const listener = new HttpCaller(server.url, bearer('public'));
  t.after(() => listener.close());
  const notifications = { resourceSubscriptions: ['hidden://note', 'public://note'] };
  listener.tell(modern(request('subscriptions/listen', { notifications })));
  const acknowledged = await eventually(() => listener.notified('notifications/subscriptions/acknowledged')[0]);
  assert.deepEqual(acknowledged.notifications.resourceSubscriptions, ['public://note']);

  const named = async (caller) => (await caller.call('bin__mcp_list')).text.match(/^\w+(?= - )/gm);
  assert.deepEqual(await Promise.all([server, server.as('public'), server.as('all')].map(named)), [
    null,
    ['public'],
    ['hidden', 'public'],
  ]);
});
