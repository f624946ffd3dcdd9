// Between text and JSON: the arguments that scripts and the command line give, and the results that they get.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fromText } from '../../src/core/from-text.ts';
import { textOf } from '../../src/core/result.ts';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { runPinion } from '../support/processes.ts';
import { ADMIN, ok, ownServer } from '../support/tcl.ts';

const read = (text, schema) => fromText(text, schema, schema, () => undefined);

test('text that may stay a string is converted only where JSON writes the value so', () => {
  const anyOf = ['string', 'number', 'boolean', 'null'].map((type) => ({ type }));
  for (const schema of [{ anyOf }, { type: ['string', 'integer', 'number', 'boolean', 'null'] }]) {
    const numberLike = ['03135', '1.10', '0x1F', '1e3', '+1', '.5', '1.', '-0', ' 1', '1\n', '12345678901234567890'];
    for (const text of [...numberLike, 'yes', 'off', 'TRUE', ' true', '']) assert.equal(read(text, schema), text);
    for (const value of [3135, 1.1, -2, 0, 1e21, true, false, null]) assert.equal(read(String(value), schema), value);
  }
  assert.equal(read('1', { type: ['string', 'boolean'] }), '1');
});

test('text that cannot stay a string is read leniently', () => {
  for (const [text, schema, value] of [
    ['0x10', { type: 'integer' }, 16],
    ['03135', { type: 'integer' }, 3135],
    ['010', { type: 'number' }, 10],
    [' 1.10 ', { type: 'number' }, 1.1],
    ['yes', { type: 'boolean' }, true],
    ['1', { anyOf: [{ const: 'auto' }, { type: 'boolean' }] }, true],
    ['01', { anyOf: [{ const: 'auto' }, { const: '01' }, { type: 'integer' }] }, '01'],
  ]) {
    assert.equal(read(text, schema), value);
  }
});

test("a result's text holds whatever can be text", () => {
  const text = (value) => ({ type: 'text', text: value });
  const image = { type: 'image', data: '', mimeType: 'image/png' };
  const embedded = { type: 'resource', resource: { uri: 'a://b', text: 'inside' } };
  const link = { type: 'resource_link', uri: 'a://c', name: 'c' };
  for (const [content, structuredContent, expected] of [
    [[], undefined, ''],
    [[], null, 'null'],
    [[text('')], { a: 1 }, '{"a":1}'],
    [[text('one')], { a: 1 }, 'one'],
    [[link], [1], '[1]\na://c'],
    [[text('one'), embedded, image, link], undefined, 'one\ninside\na://c'],
    [[image], undefined, '[Binary image content. Ask for the result as JSON to get it.]'],
  ]) {
    assert.equal(textOf({ content, structuredContent }), expected);
  }
});

test('a script and the command line keep a postcode, and get structured content', async (t) => {
  const folder = `--data-dir=${folderWith({ a: node(childFile('structured')) })}`;
  const server = await ownServer(t, { args: [...ADMIN, folder] });
  assert.deepEqual(await server.run('mcp::call mcp__a__mirror {u 03135}'), ok('{"u":"03135"}'));
  const { stdout } = runPinion([folder, 'run', 'mcp__a__mirror', 'u=7', 'undeclared=1.10']);
  assert.equal(stdout, '{"u":7,"undeclared":"1.10"}\n');
});
