import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compareVersions } from '../../src/scripting/saved/versions.ts';
import { HttpCaller } from '../support/callers.ts';
import { eventually } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { ADMIN, newTool, ok, sharedServer } from '../support/tcl.ts';

const server = sharedServer({ args: ADMIN });
const parameter = (name, type_name, required = true) => ({ name, type_name, required, description: name });

test('a saved tool is listed, announced, and callable directly and through bin__exec_tool', async (t) => {
  const caller = new HttpCaller(server.url);
  t.after(() => caller.close());
  await caller.handshake('2025-06-18');
  await caller.listen();
  const name = await server.add('expr {$n * 2}', { parameters: [parameter('n', 'int')] });
  await eventually(() => caller.notified('notifications/tools/list_changed').length > 0);
  assert.ok((await server.listed()).includes(name));
  assert.deepEqual(await server.call(name, { n: 21 }), ok('42'));
  assert.deepEqual(await server.call('bin__exec_tool', { tool_path: name, params: { n: 2 } }), ok('4'));
  assert.deepEqual(
    await server.call('sbin__tcl_tool_remove', { path: name }),
    ok(`Tool '${name}' removed successfully`),
  );
  assert.match((await server.call(name, { n: 1 })).text, /^Unknown tool/);
});

test('a name without a version calls the newest, and older ones stay callable', async () => {
  for (const version of ['1.9', '1.10', '1.2']) await server.add(`return ${version}`, { name: 'versioned', version });
  const call = async (name) => (await server.call(name)).text;
  assert.equal(await call('user__kim__test__versioned'), '1.10');
  assert.equal(await call('user__kim__test__versioned__v1_9'), '1.9');
  assert.equal(await call('/kim/test/versioned:1.2'), '1.2');
  await server.call('sbin__tcl_tool_remove', { path: 'user__kim__test__versioned' });
  assert.equal(await call('user__kim__test__versioned'), '1.9');
  const inOrder = ['0.9', '1', '1.0.1', '1.9', '1.10-beta', '1.10-rc.2', '1.10-rc.10', '1.10', 'v2', 'latest'];
  assert.deepEqual(inOrder.toReversed().sort(compareVersions), inOrder);
});

test('replace takes the place of the same version, and only once its checks pass', async () => {
  const save = async (script, more) =>
    (await server.call('sbin__tcl_tool_add', newTool(script, { name: 'mended', ...more }))).text;
  const name = await server.add('return old', { name: 'mended', grants: ['echo'] });
  assert.match(await save('return new'), /already exists. To change it, save it again with "replace": true/);
  assert.match(await save('if {', { replace: true }), /syntax error/);
  assert.match(await save('return bad', { replace: true, examples: [{ expected: 'new' }] }), /Example 1 gave/);
  assert.deepEqual(await server.call(name), ok('old'));
  const replaced = await save('return new', { replace: true, examples: [{ expected: 'new' }] });
  assert.match(replaced, /^Tool '\w+' replaced successfully and persisted\nIt no longer has the grants echo/);
  assert.deepEqual(await server.call(name), ok('new'));
});

test('saving a version that the plain name does not call says so', async () => {
  const save = async (version) =>
    (await server.call('sbin__tcl_tool_add', newTool('list', { name: 'hidden', version }))).text;
  assert.doesNotMatch(await save('2'), /plain name/);
  assert.match(await save('1'), /plain name user__kim__test__hidden does not call it, but the newer \w+__v2/);
  assert.doesNotMatch(await save(undefined), /plain name/);
  assert.match(await save('3'), /does not call it, but the one saved with no version/);
});

test('arguments are values, whatever they hold', async () => {
  const name = await server.add(
    'json array [json string $text] [json string [lindex $items 1]] [json string [dict get $map k]]',
    {
      parameters: [parameter('text', 'string'), parameter('items', 'LIST'), parameter('map', 'dict')],
    },
  );
  const random = seeded(3);
  for (const text of ['[exit]', '$x', '}; exit; {', ...Array.from({ length: 100 }, () => random.text())]) {
    assert.deepEqual(await server.json(name, { text, items: [text, text], map: { k: text } }), [text, text, text]);
  }
});

test('arguments are checked; omitted and undeclared ones are not set', async () => {
  const name = await server.add('list [info exists n] [info exists flag] [info exists other]', {
    parameters: [parameter('n', 'integer'), parameter('flag', 'bool', false)],
  });
  assert.deepEqual(await server.call(name, { n: 1, other: 2 }), ok('1 0 0'));
  assert.match((await server.call(name, {})).text, /Missing required parameter: n/);
  assert.match((await server.call(name, { n: '1' })).text, /"n" must be integer, not string/);
  assert.match((await server.call(name, { n: 1, flag: 1 })).text, /"flag" must be boolean, not number/);
});

test('a tool may give a full schema, with defaults', async () => {
  const properties = { size: { type: 'integer', minimum: 1, default: 5 }, unit: { enum: ['kg', 'g'] } };
  const name = await server.add('return $size$unit', { schema: { properties, required: ['unit'] } });
  assert.deepEqual(await server.call(name, { unit: 'g' }), ok('5g'));
  assert.match((await server.call(name, { unit: 'g', size: 0 })).text, /"size" must be >= 1/);
});

test('a tool that fails a check is not saved, and the error says why', async () => {
  const doubles = { parameters: [parameter('n', 'integer')] };
  const taken = (await server.add('list')).split('__').at(-1);
  for (const [tool, reason] of [
    [newTool('list', { name: taken }), /already exists/],
    [newTool('list', { name: '../up' }), /may hold only letters/],
    [newTool('list', { user: 'a__b' }), /may hold only letters/],
    [newTool('list', { version: '1/2' }), /must be like 1.0/],
    [newTool('list', { name: 'n'.repeat(130) }), /at most 128/],
    [newTool('set a 1\nif {$a} {'), /syntax error at line 2: missing close-brace/],
    [newTool('proc f {} {\n  list\n  set a "x"y\n}'), /syntax error at line 3/],
    [newTool('#'.repeat(2 ** 20 + 1)), /at most 1 MB/],
    [newTool('list', { parameters: [parameter('a(b)', 'string')] }), /names a variable/],
    [newTool('list', { schema: { properties: { a: { type: 'text' } } } }), /schema is not valid/],
    [newTool('list', { inputSchema: {} }), /goes in "schema"/],
    [
      newTool('expr {$n * 3}', { ...doubles, examples: [{ arguments: { n: 2 }, expected: 4 }] }),
      /Example 1 gave "6", not "4"/,
    ],
    [newTool('error no', { examples: [{}] }), /Example 1 failed/],
  ]) {
    const before = await server.listed();
    const { text, isError } = await server.call('sbin__tcl_tool_add', tool);
    assert.ok(isError, text);
    assert.match(text, reason);
    assert.deepEqual(await server.listed(), before);
  }
  await server.add('expr {$n * 2}', { ...doubles, examples: [{ arguments: { n: 2 }, expected: 4 }] });
  await server.add('if {0} {expr {1 / 0}}; error "not run while it is checked"');
});
