import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createPinion } from '../../src/app/create.ts';
import { builtFile, loadModuleFile } from '../../src/base/product.ts';
import { checkFor, TOO_SLOW } from '../../src/core/validation.ts';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { scratch } from '../support/processes.ts';

test("every built-in tool's schema is compiled by the build", async () => {
  const { registry, localCaller } = createPinion({ privileged: true, shell: true, dataDir: scratch() });
  const compiled = loadModuleFile(builtFile('validators.cjs'));
  for (const { name, inputSchema } of registry.visibleTo(localCaller))
    assert.ok(compiled[JSON.stringify(inputSchema)], name);
});

test('the structured content of the tools that show servers fits their output schemas', async (t) => {
  const dataDir = folderWith({ a: node(childFile('named'), 'a'), b: { command: 'no-such-program', max_retries: 0 } });
  const app = createPinion({ privileged: true, dataDir });
  t.after(() => app.close());
  const assertFits = async (name, args) => {
    const { structuredContent } = await app.call(name, args);
    assert.equal(checkFor(app.registry.find(name).outputSchema)(structuredContent), undefined);
  };
  for (const server_id of ['a', 'b']) {
    await app.call('sbin__mcp_connect', { server_id });
    await assertFits('sbin__mcp_info', { server_id });
  }
  await assertFits('bin__mcp_list', {});
});

test('an error names the field and what was expected', () => {
  const check = checkFor({
    type: 'object',
    properties: {
      size: { type: 'integer', minimum: 1 },
      mode: { enum: ['a', 'b'] },
      'a/b': { type: ['string', 'null'] },
      edits: { type: 'array', items: { type: 'object', properties: { old: { type: 'string' } }, required: ['old'] } },
    },
    additionalProperties: false,
  });
  for (const [args, expected] of [
    [{ size: '3' }, '"size" must be integer, not string'],
    [{ size: 0 }, '"size" must be >= 1'],
    [{ mode: 'c' }, '"mode" must be one of ["a","b"]'],
    [{ 'a/b': [] }, '"a/b" must be string or null, not array'],
    [{ edits: [{ old: '' }, {}] }, '"edits.1.old" is required (string)'],
    [{ sise: 1 }, '"sise" is not known; expected size, mode, a/b, edits'],
  ]) {
    assert.equal(check(args), expected);
  }
});

test('a schema that would take for ever is given up on, and one that is no schema says so', () => {
  const check = checkFor({ type: 'object', properties: { text: { type: 'string', pattern: '^(a+)+$' } } });
  assert.equal(check({ text: `${'a'.repeat(60)}b` }), TOO_SLOW);
  assert.equal(check({ text: 'aaa' }), undefined);
  assert.match(checkFor({ type: 'object', $ref: 'https://example.com/x' })({}), /schema cannot be used/);
});
