// Many clients list once, as soon as they connect. A server that has never run must be in that list.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { childFile, gateway, node } from '../support/gateway.ts';
import { post } from '../support/http.ts';
import { request, toolCall } from '../support/messages.ts';

const everything = node(join(import.meta.dirname, '../../node_modules/.bin/mcp-server-everything'));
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
  const server = await gateway(t, { a: everything }, { cold: true });
  const lists = ['prompts/list', 'resources/list'].map((method) => answerTo(server, request(method)));
  const [prompts, resources] = await Promise.all(lists);
  assert.match(prompts, /mcp__a__simple-prompt/);
  assert.match(resources, /demo:\/\//);
});

test('a list goes ahead without a server that hangs, fails or waits to be called', async (t) => {
  const servers = { a: quick, hangs: neverReady, fails: { command: 'false' }, waits: { ...quick, auto_start: false } };
  const server = await gateway(t, servers, { cold: true });
  const listed = await answerTo(server, request('tools/list'));
  assert.deepEqual([...new Set(listed.match(/"name":"mcp__[a-z]+/g))], ['"name":"mcp__a']);
  assert.match(await server.info('hangs'), /State: starting/);
  assert.match(await server.info('waits'), /State: idle/);
});
