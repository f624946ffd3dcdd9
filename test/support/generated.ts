// Seeded schemas, arguments for them, and results.
import { seeded } from './random.ts';

const NAMES = ['op', 'path', 'count', 'default', 'items'];
const VALUES = ['read', 'delete', '', 0, 1, 7, 2.5, true, null, [], ['a'], [1], {}, { op: 'read' }];

export function generator(seed) {
  const { below, pick, several, text } = seeded(seed);
  const sometimes = (fields, oneIn = 2) => (below(oneIn) === 0 ? fields : {});
  const byName = (most, make) => Object.fromEntries(several(most, () => [pick(NAMES), make()]));

  function property() {
    return pick([
      () => ({ const: pick(VALUES) }),
      () => ({ enum: [pick(['read', 'delete']), pick([0, null])] }),
      () => ({ type: pick(['string', 'integer', 'number', 'boolean', 'array', 'object']), description: text() }),
      () => ({ type: ['array', 'null'] }),
      () => ({ type: 'array', items: property() }),
      () => ({ type: 'number', exclusiveMinimum: 0 }),
      () => ({ oneOf: [property(), property()] }),
      () => ({ not: property() }),
      () => ({ $ref: '#' }),
      () => true,
    ])();
  }

  function objectSchema(depth, references) {
    const branches = () => [0, ...several(2, () => 0)].map(() => objectSchema(depth - 1, references));
    return {
      ...sometimes({ type: 'object' }),
      ...(below(4) > 0 && { properties: byName(3, property) }),
      ...sometimes({ required: [pick(NAMES)] }, 3),
      ...sometimes({ [pick(['additionalProperties', 'unevaluatedProperties'])]: pick([false, false, property()]) }, 4),
      // ajv's code can throw where patterns stand beside branches or a reference.
      ...(depth === 0 && references.length === 0 && sometimes({ patternProperties: { '^p': property() } })),
      ...(references.length > 0 && sometimes({ $ref: pick(references) }, 4)),
      ...(depth > 0 && sometimes({ [pick(['oneOf', 'anyOf', 'allOf'])]: branches() }, depth === 2 ? 1 : 3)),
      ...(depth > 0 && sometimes({ allOf: branches() }, 6)),
    };
  }

  function schema() {
    const $defs = { first: objectSchema(0, []), 'a/b': objectSchema(1, ['#/$defs/first']) };
    return { ...objectSchema(2, ['#/$defs/first', '#/$defs/a~1b']), type: 'object', $defs };
  }

  function json(depth = 2) {
    if (depth === 0) return pick([text(), below(1000) / 8, true, null]);
    return pick([() => json(0), () => several(2, () => json(depth - 1)), () => byName(2, () => json(depth - 1))])();
  }

  /** Fields that no revision has yet, and a vendor's `_meta`. */
  const unknownFields = () => ({
    ...sometimes({ [pick(['later', 'right', 'alias', 'check', 'isAppOnly'])]: json() }),
    ...sometimes({ _meta: { 'example.com/key': json() } }),
  });

  function block() {
    const kind = pick([
      { type: 'text', text: text() },
      { type: 'text', text: text(), annotations: { priority: 1 } },
      { type: pick(['image', 'audio']), data: 'AAAA', mimeType: 'a/b' },
      { type: 'resource_link', uri: `made://${below(9)}`, name: text() },
      { type: 'resource', resource: { uri: 'made://up', text: text(), ...unknownFields() } },
    ]);
    return { ...kind, ...unknownFields() };
  }

  const result = () => ({
    content: [block(), ...(below(2) ? several(2, block) : [])],
    ...sometimes({ structuredContent: byName(3, json) }, 3),
    ...sometimes({ isError: pick([true, false]) }, 3),
    ...unknownFields(),
  });

  const error = () => ({ code: pick([-32602, -32603, -32000, 7]), message: text(), ...sometimes({ data: json() }) });

  return { schema, args: () => byName(3, () => pick(VALUES)), unknownFields, block, result, error };
}
