// Calls are made up from each tool's schema, and Prism judges the requests by the description that the tools came from.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { needs } from '../../support/needs.ts';
import { ROOT } from '../../support/processes.ts';
import { seeded } from '../../support/random.ts';
import { pinionFor } from './support.ts';

const FETCHED = join(ROOT, 'build/openapi');
const GITHUB = join(FETCHED, 'api.github.com.json');
const EXAMPLES = join(ROOT, 'node_modules/@readme/oas-examples');
const needsPrism = needs(existsSync(GITHUB), "Prism, with GitHub's description (make test fetches them)");
const METHOD = /^(get|put|post|delete|patch|head|options|trace)$/;
/** What Prism cannot judge. The tests of requests hold these styles to the specification's own table. */
const BEYOND_PRISM = new RegExp(
  [
    // It throws on an object in a path, or in a delimited style.
    '__paths_|(space|pipe)Delimited',
    // It looks for reserved characters in a form after decoding them, and takes no object there as JSON.
    'formData_(standard|form_nonExploded)|form_data_deepObject',
    // It knows neither an operation's own server, nor a header that lists objects.
    'relative-operation-server|__put_anything$',
    // It reads no array from the parts of a body.
    'put_anything_multipart-formdata',
    // These need a key, and formats that no value is made up for here.
    'put_circular|jsonschema-formats',
  ].join('|'),
);
const FORMATS = {
  date: '2026-01-02',
  'date-time': '2026-01-02T03:04:05Z',
  email: 'a@example.com',
  uri: 'https://example.com/a?b=c',
  url: 'https://example.com/a?b=c',
  uuid: '123e4567-e89b-12d3-a456-426614174000',
  byte: 'AAEC',
};

function argumentsFor(root, { below, pick }) {
  const make = (given, depth) => {
    const { $ref, allOf = [], oneOf, anyOf, ...own } = given;
    if (anyOf?.[0].contentEncoding) return 'AAEC';
    // Prism takes a number in a path for both of `oneOf: [integer, string]`.
    const choices = oneOf ?? anyOf ?? [undefined];
    const choice = choices.find(({ type } = {}) => depth === 1 && type === 'string') ?? pick(choices);
    const parts = [$ref && root.$defs[$ref.split('/').at(-1)], ...allOf, choice].filter(Boolean);
    if (depth > 12) return undefined;
    const values = parts.map((part) => make({ type: own.type, ...part }, depth + 1));
    const isObject = own.properties || own.type === 'object' || values.every((value) => value?.constructor === Object);
    if (parts.length > 0 && !isObject) return values.at(-1);
    if (own.enum || 'const' in own) return own.const ?? pick(own.enum.filter((value) => value !== null));
    const type = [own.type ?? (own.properties || parts.length > 0 ? 'object' : 'string')].flat()[0];
    if (type === 'string' && own.contentEncoding) return 'AAEC';
    if (type === 'string')
      return (
        FORMATS[own.format] ??
        pick(['a b', 'x&y=z', 'word'])
          .padEnd(own.minLength ?? 0, 'x')
          .slice(0, own.maxLength)
      );
    if (type === 'array')
      return Array.from({ length: own.minItems || (depth < 6 ? 1 : 0) }, () => make(own.items, depth + 1));
    if (type !== 'object') return { boolean: true, null: null }[type] ?? own.minimum ?? (own.exclusiveMinimum ?? 0) + 1;
    const required = [own, ...parts].flatMap((part) => part.required ?? []);
    const isWanted = ([name]) => required.includes(name) || depth === 0 || (depth < 4 && below(3) > 0);
    const fields = Object.entries(own.properties ?? {}).filter(isWanted);
    return Object.assign(
      {},
      ...values,
      Object.fromEntries(fields.map(([name, each]) => [name, make(each, depth + 1)])),
    );
  };
  return JSON.parse(JSON.stringify(make(root, 0)));
}

/** Serves every operation at the root, with no key and an empty reply, so that only the request is judged. */
async function prismFor(t, description) {
  const require = createRequire(join(FETCHED, 'package.json'));
  const { getHttpOperationsFromSpec } = require('@stoplight/prism-http');
  const { createServer } = require('@stoplight/prism-http-server');
  const copy = structuredClone(description);
  if (copy.swagger) copy.consumes ??= ['application/json'];
  for (const key of ['security', 'x-webhooks', 'webhooks']) delete copy[key];
  for (const item of Object.values(copy.paths ?? {})) {
    for (const [method, operation] of Object.entries(item)) {
      if (METHOD.test(method))
        Object.assign(operation, { security: [], callbacks: {}, responses: { 200: { description: '' } } });
    }
  }
  const config = {
    checkSecurity: false,
    validateRequest: true,
    validateResponse: false,
    errors: false,
    mock: { dynamic: false },
    isProxy: false,
  };
  const logger = require('@stoplight/prism-core').createLogger('test', { level: 'silent' });
  const server = createServer(await getHttpOperationsFromSpec(withoutUnused(copy)), {
    cors: false,
    config,
    components: { logger },
  });
  t.after(() => server.close());
  return server.listen(0, '127.0.0.1');
}

/** Prism would take a long time to resolve all of GitHub's components. */
function withoutUnused({ components, ...rest }) {
  const used = {};
  const texts = [JSON.stringify(rest)];
  for (const text of texts) {
    for (const [, kind, name] of text.matchAll(/"#\/components\/(\w+)\/([^"/]+)/g)) {
      if (used[kind]?.[name] || !components?.[kind]?.[name]) continue;
      used[kind] = { ...used[kind], [name]: components[kind][name] };
      texts.push(JSON.stringify(used[kind][name]));
    }
  }
  return components ? { ...rest, components: used } : rest;
}

const operationsIn = ({ paths = {} }) =>
  Object.values(paths).flatMap((item) => Object.keys(item).filter((key) => METHOD.test(key)));

/** Gives what Prism says against each call. A tool for which no valid arguments were found is not called. */
async function callAll(pinion, tools, ajv) {
  const random = seeded(1);
  const outcome = { called: 0, refused: [] };
  for (const { name, inputSchema } of tools) {
    assert.ok(
      Object.keys(inputSchema.properties).every((key) => /^[\w.-]{1,64}$/.test(key)) && /^[\w-]{1,64}$/.test(name),
      name,
    );
    const isValid = ajv.compile(inputSchema);
    const args = Array.from({ length: 5 }, () => argumentsFor(inputSchema, random)).find((each) => isValid(each));
    if (args === undefined || BEYOND_PRISM.test(name)) continue;
    outcome.called++;
    const { isError, content } = await pinion.result(name, args);
    if (isError) outcome.refused.push(`${name}: ${content[0].text}, for ${JSON.stringify(args)}`);
  }
  return outcome;
}

const newAjv = () => new Ajv2020({ strict: false, validateFormats: false, code: { optimize: false } });

test('every operation of the example descriptions is a tool, whose requests Prism accepts', needsPrism, async (t) => {
  const pinion = await pinionFor(t, { args: ['--list-tools=all'] });
  const ajv = newAjv();
  let called = 0;
  for (const version of ['2.0', '3.0', '3.1']) {
    for (const name of readdirSync(join(EXAMPLES, version, 'json')).filter((each) => each.endsWith('.json'))) {
      const path = join(EXAMPLES, version, 'json', name);
      const description = JSON.parse(readFileSync(path, 'utf8'));
      const yaml = path.replaceAll('json', 'yaml');
      const added = await pinion.addApi({
        openapi: existsSync(yaml) ? yaml : path,
        url: await prismFor(t, description),
      });
      const tools = await pinion.tools();
      assert.doesNotMatch(added, /left out:|lacks|not start/, path);
      assert.ok(tools.length >= operationsIn(description).length, path);
      const outcome = await callAll(pinion, tools, ajv);
      assert.deepEqual(outcome.refused, [], path);
      called += outcome.called;
    }
  }
  assert.ok(called > 540, `${called} calls`);
});

test("GitHub's 1,234 operations are tools, whose requests Prism accepts", needsPrism, async (t) => {
  const pinion = await pinionFor(t, { args: ['--list-tools=all'] });
  const url = await prismFor(t, JSON.parse(readFileSync(GITHUB, 'utf8')));
  assert.match(await pinion.addApi({ openapi: GITHUB, url }), /with 1234 tools\n.*\nWith over 50 tools.*$/);
  const { called, refused } = await callAll(pinion, await pinion.tools(), newAjv());
  assert.deepEqual(refused, []);
  assert.ok(called > 1200, `${called} calls`);
});
