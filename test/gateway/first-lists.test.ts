// Many clients list once, as soon as they connect. A server that has never run must be in that list.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { childFile, gateway, node } from '../support/gateway.ts';
import { post } from '../support/http.ts';
import { request, toolCall } from '../support/messages.ts';
import { eventually } from '../support/processes.ts';

const neverReady = node(childFile('troubled'), 'installing');
const quick = node(childFile('troubled'));
const answerTo = async (server, message) => JSON.stringify((await post(server.url, message)).json.result);

const TOOL_LISTS = {
  'tools/list': request('tools/list'),
  search: toolCall('bin__search_tools', { query: 'pid' }),
  bin__list_tools: toolCall('bin__list_tools'),
  'mcp.tools': toolCall('bin__js_execute', { script: 'return mcp.tools()' }),
  'mcp::tools': toolCall('bin__tcl_execute', { script: 'mcp::tools' }),
};

for (const [name, message] of Object.entries(TOOL_LISTS)) {
  test(`the first ${name} has the tools of a server that has never run`, async (t) => {
    assert.match(await answerTo(await gateway(t, { a: quick }, { cold: true }), message), /mcp__a__pid/);
  });
}

test('the first lists of prompts and resources have those of a server that has never run', async (t) => {
  const server = await gateway(t, { a: node(childFile('stateful')) }, { cold: true });
  const lists = ['prompts/list', 'resources/list'].map((method) => answerTo(server, request(method)));
  const [prompts, resources] = await Promise.all(lists);
  assert.match(prompts, /mcp__a__recall/);
  assert.match(resources, /note:\/\/now/);
});

test('a list goes ahead without a server that hangs, fails or waits to be called', async (t) => {
  const servers = { a: quick, hangs: neverReady, fails: { command: 'false' }, waits: { ...quick, auto_start: false } };
  const server = await gateway(t, servers, { cold: true });
  const listed = await answerTo(server, request('tools/list'));
  assert.deepEqual([...new Set(listed.match(/"name":"mcp__[a-z]+/g))], ['"name":"mcp__a']);
  assert.match(await server.info('hangs'), /State: starting/);
  assert.match(await server.info('waits'), /State: idle/);
});

test('a list that waits for a server goes on to wait for its replacement', async (t) => {
  const server = await gateway(t, { a: neverReady }, { cold: true });
  const listed = answerTo(server, request('tools/list'));
  await eventually(async () => /begun/.test(await server.info('a')));
  await server.call('sbin__mcp_add', { id: 'a', name: 'A', ...quick });
  assert.match(await listed, /mcp__a__pid/);
});

test("the tools that come late to a Pinion behind this one come to this one's list too", async (t) => {
  const inner = await gateway(t, { a: neverReady }, { cold: true });
  await answerTo(inner, request('tools/list'));
  const outer = await gateway(t, { in: { url: inner.url } }, { cold: true });
  assert.match(await answerTo(outer, request('tools/list')), /mcp__in__echo/);
  await inner.call('sbin__mcp_add', { id: 'a', name: 'A', ...quick });
  await eventually(async () => /mcp__in__mcp__a__pid/.test(await answerTo(outer, request('tools/list'))));
});
