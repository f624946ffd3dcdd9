// What is listed must accept whatever the original schema does. SEEDS=7,8 generates other schemas.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { generator } from '../support/generated.ts';
import { relaying, scripted, tool } from '../support/relay.ts';

const SEEDS = process.env.SEEDS?.split(',').map(Number) ?? [1];
const AJV = { strict: false, code: { optimize: false } };
const string = { type: 'string' };
const closed = (properties) => ({ properties, required: Object.keys(properties), additionalProperties: false });
const READ = closed({ op: { const: 'read' }, path: string });
const DELETE = closed({ op: { const: 'delete' }, id: { type: 'integer' } });

/** The schemas as each era lists them, in order. */
async function listed(t, schemas, field = 'inputSchema') {
  const tools = schemas.map((schema, index) => tool(`t${1000 + index}`, { [field]: schema }));
  const server = await relaying(t, { s: scripted({ tools }) });
  const inEra = async (era) =>
    (await (await server.client({ era })).tools())
      .filter(({ name }) => name.startsWith('mcp__'))
      .map((each) => each[field]);
  return { legacy: await inEra('legacy'), modern: await inEra('modern') };
}

test('a top-level choice is flattened with every branch named, and stateless callers get the original', async (t) => {
  const originals = [
    { oneOf: [READ, DELETE] },
    { anyOf: [{ $ref: '#/$defs/READ' }, { $ref: '#/$defs/DELETE' }], $defs: { READ, DELETE } },
    { $ref: '#/definitions/READ', definitions: { READ } },
    { allOf: [{ properties: { a: string }, required: ['a'] }, { required: ['b'] }] },
    { oneOf: [READ, closed({ op: { const: 'copy' }, to: { $ref: '#/oneOf/0/properties/path' } })] },
  ].map((schema) => ({ type: 'object', ...schema }));
  const { legacy, modern } = await listed(t, originals);
  assert.deepEqual(modern, originals);
  const choice = {
    type: 'object',
    description: 'Give {op: "read", path} or {op: "delete", id}.',
    properties: { op: { type: 'string', enum: ['read', 'delete'] }, path: string, id: { type: 'integer' } },
    required: ['op'],
  };
  assert.deepEqual(legacy.slice(0, 2), [choice, { ...choice, $defs: { READ, DELETE } }]);
  assert.deepEqual([legacy[2].properties, legacy[2].required], [READ.properties, READ.required]);
  assert.deepEqual(legacy[3], { type: 'object', properties: { a: string }, required: ['a', 'b'] });
  const accepts = new Ajv2020(AJV).compile(legacy[4]);
  assert.deepEqual([accepts({ op: 'copy', to: 'a' }), accepts({ op: 'copy', to: 1 })], [true, false]);
});

test("draft-04's keywords are converted, and every array gets items", async (t) => {
  const data = { type: 'array', exclusiveMinimum: true };
  const old = {
    $schema: 'http://json-schema.org/draft-04/schema#',
    id: 'urn:example:old',
    type: 'object',
    properties: {
      id: { type: 'number', minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false },
      default: { type: ['array', 'null'] },
      data: { default: data },
    },
  };
  const { legacy, modern } = await listed(t, [old]);
  assert.deepEqual(legacy, modern);
  assert.deepEqual(legacy[0].properties, {
    id: { type: 'number', exclusiveMinimum: 0, maximum: 9 },
    default: { type: ['array', 'null'], items: {} },
    data: { default: data },
  });
  for (const schema of [legacy[0], (await listed(t, [old], 'outputSchema')).legacy[0]]) {
    const accepts = new Ajv(AJV).compile(schema);
    assert.deepEqual([accepts({ id: 0 }), accepts({ id: 9 })], [false, true]);
  }
});

test('references that form a cycle or fan out do not hold the list up', async (t) => {
  const twice = (at) => ({ anyOf: [{ $ref: `#/$defs/${at + 1}` }, { $ref: `#/$defs/${(at + 2) % 60}` }] });
  const $defs = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [at, twice(at)]));
  const { legacy } = await listed(t, [{ $ref: '#/$defs/0', $defs, properties: { a: string } }]);
  assert.deepEqual(legacy[0].properties, { a: string });
});

for (const seed of SEEDS) {
  test(`what is listed accepts all that a generated schema does (seed ${seed})`, async (t) => {
    const { schema, args } = generator(seed);
    const originals = Array.from({ length: 100 }, schema);
    const { legacy, modern } = await listed(t, originals);
    const ajv = new Ajv2020(AJV);
    let accepted = 0;
    for (const [at, original] of originals.entries()) {
      for (const keyword of ['oneOf', 'anyOf', 'allOf', '$ref']) assert.ok(!(keyword in legacy[at]));
      const [direct, flat, whole] = [original, legacy[at], modern[at]].map((each) => ajv.compile(each));
      for (const value of Array.from({ length: 200 }, args).filter((each) => direct(each))) {
        accepted++;
        assert.ok(flat(value) && whole(value), JSON.stringify({ value, original, listed: legacy[at] }));
      }
    }
    assert.ok(accepted > 1000, `only ${accepted} were valid`);
  });
}
