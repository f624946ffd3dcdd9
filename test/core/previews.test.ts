import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { writeTree } from '../support/processes.ts';
import { relaying, scripted, tool } from '../support/relay.ts';
import { SHELL } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

const ROWS = { rows: Array.from({ length: 500 }, (_, id) => ({ id })) };
const LARGE = { content: [{ type: 'text', text: JSON.stringify(ROWS) }], structuredContent: ROWS };
const IMAGE = { type: 'image', data: 'A'.repeat(8000), mimeType: 'image/png' };
const GIVE = 'mcp__child__give';

function withLimit(t) {
  const tools = [tool('give', { outputSchema: { type: 'object', required: ['rows'] } })];
  return relaying(t, { child: scripted({ tools }) }, { flags: ['--max-result-kb=2'], tokens: { narrow: [GIVE] } });
}

test('a large result comes as a preview, which the official client accepts', async (t) => {
  const server = await withLimit(t);
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url)));
  t.after(() => client.close());
  await client.listTools();
  const params = { result: { ...LARGE, content: [...LARGE.content, IMAGE] } };
  for (const call of [
    { name: GIVE, arguments: params },
    { name: 'bin__exec_tool', arguments: { tool_path: GIVE, params } },
  ]) {
    const { content, structuredContent } = await client.callTool(call);
    assert.match(content[0].text, /mcp\.result\("result_\w+"\).*\nShape: \{rows: \[500 × \{id: number\}\]\}\n/);
    assert.deepEqual([content.slice(1), structuredContent], [[IMAGE], undefined]);
    const [id] = /result_\w+/.exec(content[0].text);
    assert.equal((await server.js(`return (await mcp.result('${id}')).rows.length`)).text, '500');
    assert.equal((await server.run(`json get [mcp::result ${id}] rows 499 id`)).text, '499');
  }
  assert.equal((await server.call('echo', { text: 'a'.repeat(2048) })).text.length, 2048);
  assert.match((await server.call('echo', { text: 'a'.repeat(2049) })).text, /kept as result_/);
  assert.equal((await server.call(GIVE, { result: { ...LARGE, isError: true } })).isError, true);
});

test('a script gets the whole result, and so does a client that could not open a kept one', async (t) => {
  const server = await withLimit(t);
  const args = { result: LARGE };
  assert.equal((await server.js(`return (await tools.${GIVE}(${JSON.stringify(args)})).rows.length`)).text, '500');
  const narrow = await server.client({ token: 'narrow' });
  assert.deepEqual((await narrow.call(GIVE, args)).result.structuredContent, ROWS);
});

test('a kept result is only data, and says so if it is only a part', async (t) => {
  const cwd = writeTree({ large: 'a line\n'.repeat(50_000), small: 'a line\n'.repeat(1000) });
  const server = await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off', '--max-result-kb=2'] });
  const textsOf = async (name, args) =>
    (await post(server.url, toolCall(name, args))).json.result.content.map(({ text }) => text);
  const opened = (preview, use) =>
    textsOf('bin__js_execute', { script: `(await mcp.result('${/result_\w+/.exec(preview)}'))${use}` });

  const [preview, remark] = await textsOf('bin__js_execute', { script: 'Array(2000).fill(1)', session: 'new' });
  assert.match(remark, /is new/);
  assert.deepEqual(await opened(preview, '.slice(-3)'), [',1]']);
  const [failure] = await textsOf('bin__js_execute', { script: 'throw new Error("a".repeat(3000))' });
  assert.deepEqual(await opened(failure, '.slice(0, 15)'), ['Error at line 1']);

  for (const [name, argsFor] of [
    ['read_file', (path) => ({ path })],
    ['read_file', (path) => ({ path, encoding: 'base64' })],
    ['shell_run', (path) => ({ command: `cat ${path}` })],
  ]) {
    assert.match((await textsOf(name, argsFor('small')))[0], /gives it whole/);
    const [part] = await textsOf(name, argsFor('large'));
    assert.match(part, /gives only the part/);
    assert.match((await opened(part, ' && 1'))[1], /holds only the part/);
  }
});
