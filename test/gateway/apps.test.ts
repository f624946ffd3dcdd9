// MCP Apps, the links in results, and names that are shortened for a host.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/processes.ts';
import { ERAS, relaying, scripted, tool } from '../support/relay.ts';

const PAGE = 'ui://chart/page.html';
const shows = (uri) => ({ ui: { resourceUri: uri }, 'ui/resourceUri': uri });
const visibleTo = (...visibility) => ({ _meta: { ui: { visibility } } });
const TOOLS = [
  tool('show', { _meta: shows(PAGE) }),
  tool('redraw', visibleTo('app')),
  tool('plan', visibleTo('model')),
];
const app = (name, era) => scripted({ name, tools: TOOLS }, era);
const read = async (client, uri) => (await client.ask('resources/read', { uri })).result?.contents[0];

for (const era of ERAS) {
  test(`a ${era} server's app works for callers of both eras`, async (t) => {
    const server = await relaying(t, { a: app('a', era) });
    for (const callerEra of ERAS) {
      const client = await server.client({ era: callerEra });
      const listed = Object.fromEntries((await client.tools()).map(({ name, _meta }) => [name, _meta]));
      assert.deepEqual([listed.mcp__a__show, listed.mcp__a__redraw], [shows(PAGE), visibleTo('app')._meta]);
      const mimeType = 'text/html;profile=mcp-app';
      assert.deepEqual(await read(client, PAGE), {
        uri: PAGE,
        text: `a ${PAGE}`,
        mimeType,
        _meta: { ui: { domain: 'a' } },
      });
      const { declared } = await client.json('redraw');
      assert.deepEqual(declared.extensions, { 'io.modelcontextprotocol/ui': { mimeTypes: [mimeType] } });
      const given = { content: [{ type: 'text', text: 'a' }], structuredContent: { a: 1 }, _meta: { view: 7 } };
      const { result } = await client.call('show', { result: given });
      assert.deepEqual([result.structuredContent, result._meta.view], [{ a: 1 }, 7]);
      assert.match(await client.text('plan'), /Unknown tool/);
    }
  });
}

test('a tool that is only for an app is kept from search, scripts and the tools that call by name', async (t) => {
  const client = await (await relaying(t, { a: app('a') })).client();
  const js = (script) => client.text('bin__js_execute', { script });
  const tcl = (script) => client.text('bin__tcl_execute', { script });
  const search = client.text('bin__search_tools', { query: 'redraw show' });
  for (const names of await Promise.all([search, js('return mcp.tools()'), tcl('mcp::tools')])) {
    assert.match(names, /mcp__a__show/);
    assert.doesNotMatch(names, /mcp__a__redraw/);
  }
  for (const refusal of [
    await js('return mcp.call("mcp__a__redraw")'),
    await tcl('mcp::call redraw'),
    await client.text('bin__exec_tool', { tool_path: 'mcp__a__redraw' }),
    await client.text('bin__execute_mcp', { server_id: 'a', tool_name: 'redraw' }),
  ]) {
    assert.match(refusal, /only for its server's app/);
  }
});

test("two servers' apps keep their own pages, and a bare name is authorised and never guessed", async (t) => {
  const tokens = { second: ['mcp__b__*'], denied: ['!mcp__*__redraw'], bare: ['redraw'] };
  const others = { c: scripted({ tools: [tool('plain')] }), d: scripted({ tools: [tool('echo', visibleTo('app'))] }) };
  const server = await relaying(t, { a: app('a'), b: app('b'), ...others }, { tokens });
  const client = await server.client();
  const renamed = 'ui://pinion.b/chart/page.html';
  assert.deepEqual((await client.tools()).find(({ name }) => name === 'mcp__b__show')._meta, shows(renamed));
  assert.equal((await read(client, PAGE)).text, `a ${PAGE}`);
  for (const uri of [renamed, `pinion:b/${PAGE}`]) assert.equal((await read(client, uri)).text, `b ${PAGE}`);
  assert.match(await client.text('redraw'), /ambiguous: it could be mcp__a__redraw or mcp__b__redraw/);
  assert.match(await client.text('plain'), /Unknown tool/);
  await eventually(() => /an app that calls echo .* mcp__d__echo/.test(server.stderr));

  const second = await server.client({ token: 'second' });
  assert.equal((await second.json('redraw')).name, 'b');
  assert.equal(await read(second, PAGE), undefined);
  for (const token of ['denied', 'bare']) {
    assert.match(await (await server.client({ token })).text('redraw'), /^Unknown tool: redraw/);
  }
});

test('a link leads to the server that gave it, listed or not', async (t) => {
  const results = {
    'resources/templates/list': { resourceTemplates: [{ uriTemplate: 'db://rows/{id}', name: 'row' }] },
  };
  const database = (name) => scripted({ name, tools: [tool('find')], results });
  const tokens = { prod: ['mcp__prod__*'] };
  const server = await relaying(t, { prod: database('prod'), staging: database('staging') }, { tokens });
  const client = await server.client();
  async function linkFrom(id, uri) {
    const content = [
      { type: 'resource_link', uri, name: 'a' },
      { type: 'resource', resource: { uri, text: '' } },
    ];
    const [link, embedded] = (await client.call(`mcp__${id}__find`, { result: { content } })).result.content;
    assert.equal(embedded.resource.uri, link.uri);
    return link.uri;
  }
  for (const [id, uri, expected = uri] of [
    ['prod', 'db://rows/1'],
    ['staging', 'db://rows/1', 'pinion:staging/db://rows/1'],
    ['staging', 'db://other', 'pinion:staging/db://other'],
    ['staging', 'report://7'],
    ['prod', 'report://7', 'pinion:prod/report://7'],
    ['staging', 'https://example.test/a'],
  ]) {
    assert.equal(await linkFrom(id, uri), expected);
    assert.equal((await read(client, expected)).text, `${id} ${uri}`);
  }
  const outsider = await server.client({ token: 'prod' });
  for (const uri of ['report://7', 'pinion:staging/db://rows/1']) assert.equal(await read(outsider, uri), undefined);
});

test('--max-name-length shortens the list, and changes the meaning of no name or pattern', async (t) => {
  const own = ['repository_branch_protection_read', 'repository_branch_protection_delete'];
  const whole = own.map((name) => `mcp__hub__${name}`);
  const servers = { hub: scripted({ tools: own.map((name) => tool(name)) }) };
  const first = await relaying(t, servers, { flags: ['--max-name-length=30'] });
  const tools = await (await first.client()).tools();
  assert.ok(tools.every(({ name }) => name.length <= 30));
  const short = own.map((name) => tools.find(({ description }) => description === name).name);

  const tokens = {
    a: ['*_read'],
    b: ['!*_delete'],
    c: [whole[0]],
    d: [`!${whole[1]}`],
    e: [short[0]],
    f: [`!${short[1]}`],
  };
  for (const [length, spellings] of [
    [30, [short, whole]],
    [64, [whole]],
  ]) {
    const server = await relaying(t, servers, { tokens, flags: [`--max-name-length=${length}`] });
    for (const token of Object.keys(tokens)) {
      const client = await server.client({ token, era: 'modern' });
      const listed = (await client.tools()).map(({ name }) => name).filter((name) => name.startsWith('mcp__'));
      assert.deepEqual(listed, [spellings[0][0]], token);
      for (const [allowed, denied] of spellings) {
        assert.equal((await client.json(allowed)).tool, own[0]);
        assert.match(await client.text(denied), /not among the --tools/);
      }
    }
  }
});
