import assert from 'node:assert/strict';
import { test } from 'node:test';
import precompiled from '#validators';
import { explainInvalid, validatorFor } from '../../src/registry/validation.ts';
import { builtInTools } from '../../src/tools.ts';

test("every built-in tool's schema is compiled by the build", () => {
  for (const { name, inputSchema } of builtInTools({})) assert.ok(precompiled[JSON.stringify(inputSchema)], name);
});

test('an error names the field and what was expected', () => {
  const validate = validatorFor({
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
    assert.equal(validate(args), false);
    assert.equal(explainInvalid(validate.errors.at(-1)), expected);
  }
});
