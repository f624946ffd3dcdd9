import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADMIN, ownServer, sharedServer } from '../support/tcl.ts';

const server = sharedServer({ args: ADMIN });
const names = (tools) => tools.map(({ mcp_name }) => mcp_name);
const [MEAN, PLOT] = ['user__ana__stats__mean', 'user__kim__test__plot'];

test('the catalog', async (t) => {
  await server.add('list', { name: 'plot', description: 'Draws the MEAN of a series' });
  await server.add('return 1', {
    user: 'ana',
    package: 'stats',
    name: 'mean',
    parameters: [{ name: 'xs', type_name: 'list' }],
  });

  await t.test('search is ranked and case-blind', async () => {
    assert.deepEqual(names((await server.json('bin__search_tools', { query: 'Mean' })).results), [MEAN, PLOT]);
    const { results, count } = await server.json('bin__search_tools', { query: 'series mean', limit: 1 });
    assert.deepEqual([names(results), results[0].source_type, count], [[PLOT], 'user_tcl', 1]);
  });

  await t.test('filters work', async () => {
    const list = (args) => server.json('bin__list_tools', { format: 'simple', ...args });
    assert.deepEqual(await list({ namespace: 'user' }), [MEAN, PLOT]);
    assert.deepEqual(await list({ namespace: 'user:kim' }), [PLOT]);
    assert.deepEqual(await list({ filter: 'DRAWS' }), [PLOT]);
    assert.deepEqual(await list({ namespace: 'user', limit: 1 }), [MEAN]);
    assert.equal((await server.call('bin__tcl_tool_list', { namespace: 'docs' })).text, 'docs__molt_book');
    assert.match((await server.call('bin__list_tools', { server: 'none' })).text, /^No tools found/);
    const { tools } = await server.json('bin__list_tools', { search: 'stats', include_schemas: true });
    assert.deepEqual([tools[0].parameters, tools[0].schema.properties.xs.type], [1, 'array']);
  });

  await t.test('a tool is inspected, and a miss suggests a name', async () => {
    const { namespace, tcl_info } = await server.json('bin__inspect_tool', { tool_path: '/ana/stats/mean' });
    assert.deepEqual([namespace, tcl_info.script_preview, tcl_info.script_length], ['user:ana', 'return 1', 8]);
    assert.ok((await server.json('bin__inspect_tool', { tool_path: 'sbin__tcl_tool_add' })).system_info.privileged);
    assert.match(
      (await server.call('bin__inspect_tool', { tool_path: `${MEAN}s` })).text,
      new RegExp(`Did you mean ${MEAN}`),
    );
    const { namespaces } = await server.json('bin__list_namespaces');
    assert.equal(namespaces.find((each) => each.namespace === 'user:ana').tool_count, 1);
  });
});

test('the guide has every topic, and falls back to the overview', async () => {
  const topics = ['overview', 'basic_syntax', 'commands', 'examples', 'links', 'unknown'];
  const pages = await Promise.all(topics.map(async (topic) => (await server.call('docs__molt_book', { topic })).text));
  assert.equal(new Set(pages).size, 5);
  assert.equal(pages.at(-1), pages[0]);
});

test('tools/list is short by default, and minimal whatever is saved', async (t) => {
  const listed = await server.listed();
  assert.ok(listed.includes('bin__list_tools') && !listed.includes('bin__list_namespaces'));
  const minimal = await ownServer(t, { args: [...ADMIN, '--list-tools=minimal'] });
  const name = await minimal.add('return hidden');
  assert.deepEqual(await minimal.listed(), [
    'bin__exec_tool',
    'bin__inspect_tool',
    'bin__js_execute',
    'bin__run_cancel',
    'bin__run_list',
    'bin__run_wait',
    'bin__search_tools',
    'bin__tcl_execute',
  ]);
  assert.equal((await minimal.call('bin__exec_tool', { tool_path: name })).text, 'hidden');
});

test('the catalog shows and calls only what the caller may call', async (t) => {
  const plain = await ownServer(t, { args: ['--privileged'] });
  assert.match((await plain.call('bin__list_tools', { namespace: 'sbin' })).text, /^No tools found/);
  assert.match(
    (await plain.call('bin__exec_tool', { tool_path: 'sbin__tcl_tool_reload' })).text,
    /needs the admin right/,
  );
});
