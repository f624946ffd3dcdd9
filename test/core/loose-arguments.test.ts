import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseExact, stringifyExact } from '../../src/base/exact-json.ts';
import { asMeant } from '../../src/core/loose-arguments.ts';
import { withPolicy } from '../support/policy.ts';
import { writeTree } from '../support/processes.ts';
import { relaying, scripted, tool } from '../support/relay.ts';
import { SHELL } from '../support/shell.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';

const OBJECT = { type: 'object' };
const meant = (schema, value, more = {}) => {
  const inputSchema = { type: 'object', properties: { a: schema }, $defs: { thing: OBJECT } };
  return asMeant(Object.freeze({ a: value }), { inputSchema, ...more }, { hold() {} }).a;
};

test('JSON text is converted only where the schema allows one reading', () => {
  for (const schema of [OBJECT, { $ref: '#/$defs/thing' }, { anyOf: [OBJECT, { type: 'null' }] }]) {
    assert.deepEqual(meant(schema, ' {"b": 1}'), { b: 1 });
    for (const text of ['[1]', '{b: 1}', '', 'null']) assert.equal(meant(schema, text), text);
  }
  const either = [{ type: ['object', 'string'] }, { anyOf: [OBJECT, {}] }, { anyOf: [OBJECT, true] }];
  for (const schema of [{}, { type: 'string' }, { $ref: 'elsewhere' }, ...either])
    assert.equal(meant(schema, '{}'), '{}');
  assert.deepEqual(meant({ type: 'array', items: OBJECT }, '["{}", {}]'), [{}, {}]);
  assert.deepEqual(meant({ type: 'array', prefixItems: [{}], items: OBJECT }, ['{}']), ['{}']);
  assert.equal(meant({ type: 'integer' }, '1'), '1');
  assert.equal(meant(OBJECT, null), null);
});

test('arguments are converted 8 levels deep, and numbers keep their digits', () => {
  const inputSchema = { type: 'object', properties: { a: { $ref: '#' } } };
  const convert = (json) => stringifyExact(asMeant(parseExact(json), { inputSchema }, { hold() {} }));
  const nested = (depth, inner) => '{"a":'.repeat(depth) + inner + '}'.repeat(depth);
  assert.equal(convert(nested(8, '"{}"')), nested(8, '{}'));
  assert.equal(convert(nested(9, '"{}"')), nested(9, '"{}"'));
  assert.equal(
    convert('{"id":12345678901234567890,"a":"{\\"id\\":12345678901234567891}"}'),
    '{"id":12345678901234567890,"a":{"id":12345678901234567891}}',
  );
});

test('a built-in tool takes what stands for nothing, and a script stays strict', async (t) => {
  const cwd = writeTree({ file: 'one\ntwo\n' });
  const server = await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off'] });
  const text = async (name, args) => (await server.call(name, args)).text;
  assert.equal(await text('bin__js_execute', { script: 'return 1', session: '', timeout_ms: null }), '1');
  assert.equal(await text('read_file', { path: 'file', offset: '2', limit: '', encoding: '' }), 'two\n');
  assert.match(await text('read_file', { path: 'file', offset: '1.5' }), /"offset" must be integer/);
  assert.match(await text('echo', { text: null }), /"text" must be string, not null/);
  assert.equal(await text('echo', { text: '{"a": 1}' }), '{"a": 1}');
  assert.equal(await text('bin__exec_tool', { tool_path: 'echo', params: '{"text": "a"}' }), 'a');
  const edits = '[{"old_text": "two", "new_text": "", "replace_all": null}]';
  await server.call('edit_file', { path: 'file', edits });
  assert.equal(await text('read_file', { path: 'file' }), 'one\n\n');
  assert.match(await text('edit_file', { path: 'file', edits: '[{"old": 1}]' }), /"edits.0.old" is not known/);
  const strict = await server.js('return await tools.read_file({ path: "file", limit: null })');
  assert.match(strict.text, /"limit" must be integer, not null/);
});

test('a saved tool gets an object, and no argument of its own is dropped', async (t) => {
  const server = await ownServer(t, { args: ADMIN });
  const parameters = [{ name: 'filter', type: 'object' }];
  const name = await server.add('return JSON.stringify(args.filter)', { language: 'js', parameters });
  assert.equal((await server.call(name, { filter: '{"a": 1}' })).text, '{"a":1}');
  assert.match((await server.call(name, { filter: '' })).text, /must be object/);
});

test('another server gets the object', async (t) => {
  const tools = [tool('give', { inputSchema: { type: 'object', properties: { result: OBJECT } } })];
  const server = await relaying(t, { child: scripted({ tools }) });
  const result = JSON.stringify({ content: [{ type: 'text', text: 'read' }] });
  assert.equal((await server.call('mcp__child__give', { result })).text, 'read');
});

test('the policy judges the converted value', async (t) => {
  const server = await withPolicy(t, [{ tool: 'bin__exec_tool', action: 'deny', when: { 'params.text': 'secret' } }]);
  const call = async (text) =>
    (await server.call('bin__exec_tool', { tool_path: 'echo', params: JSON.stringify({ text }) })).text;
  assert.equal(await call('plain'), 'plain');
  assert.match(await call('secret'), /denied/i);
});
