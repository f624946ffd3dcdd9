import assert from 'node:assert/strict';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { PATIENCE_MS } from '../../../src/gateway/gateway.ts';
import { checkFormat } from '../../../src/store/format.ts';
import { post } from '../../support/http.ts';
import { request } from '../../support/messages.ts';
import { scratch, writeTree } from '../../support/processes.ts';
import { pinion as command } from '../../support/sign-in.ts';
import { ok } from '../../support/tcl.ts';
import { describing, fileWith, json, mockApi, parameter, pinionFor, STRING, withApi } from './support.ts';

const taking = (schema) => ({ requestBody: { content: { 'application/json': { schema } } } });
const namesIn = (tools) => tools.map(({ name }) => name.replace('mcp__a__', ''));
const PETS = describing({
  '/pets': { get: { operationId: 'pets/list' }, post: { operationId: 'pets/add' } },
  '/pets/{id}': { put: { operationId: 'pets/set' }, delete: { operationId: 'pets/delete' } },
});

test('YAML in several files is read, with circles, aliases and a byte-order mark', async (t) => {
  const place = writeTree({
    'api.yaml':
      '\ufeffopenapi: 3.1.0\r\npaths:\r\n  /nodes: {$ref: "parts/my paths.yaml#/nodes"}\r\ncomponents: {schemas: {Id: {type: integer}}}\r\n',
    'parts/my paths.yaml':
      'base: &base {operationId: add}\nnodes:\n  post:\n    <<: *base\n    requestBody: {content: {application/json: {schema: {$ref: node.json}}}}',
    'parts/node.json': { properties: { id: { $ref: '../api.yaml#/components/schemas/Id' }, next: { $ref: '#' } } },
  });
  const pinion = await pinionFor(t);
  assert.match(
    await pinion.addApi({ openapi: join(place, 'api.yaml'), url: (await mockApi(t)).url }),
    /with 1 tools\n.*$/,
  );
  const [{ inputSchema }] = await pinion.tools();
  const { id, next } = inputSchema.properties.body.properties;
  const target = ({ $ref }) => inputSchema.$defs[$ref.replace('#/$defs/', '')];
  assert.deepEqual([target(id), target(next).properties.next], [{ type: 'integer' }, next]);
});

test('an untidy description loads, and what cannot is named', async (t) => {
  const properties = {
    id: { type: 'integer', readOnly: true },
    name: { type: 'String', required: true, nullable: true, enum: ['a'], pattern: '(?i)a', maxLength: '5', example: 1 },
    size: { type: 'int', minimum: 0, exclusiveMinimum: true },
    tags: { type: 'array' },
  };
  const description = describing({
    'x-note': 'No path',
    '/b': { get: { operationId: 'twin' }, summary: 'B', parameters: null },
    '/a': { get: { operationId: 'twin', responses: null }, post: taking({ properties, required: ['id'] }) },
    '/c/{id}#more': { GET: {} },
    '/d': {
      get: { parameters: [{ $ref: '#/nowhere' }] },
      put: taking({ $ref: 'gone.yaml' }),
      post: { parameters: [{ name: 'a' }] },
    },
  });
  const { pinion, added, sent } = await withApi(t, description);
  const tools = await pinion.tools();
  assert.deepEqual(namesIn(tools), ['get_c_id_more', 'post_a', 'put_d', 'twin_get_a', 'twin_get_b']);
  assert.match(added, /get_d \(GET \/d\) is left out: the reference #\/nowhere leads nowhere/);
  assert.match(added, /post_d \(POST \/d\) is left out: the parameter a has no place/);
  assert.match(
    added,
    /put_d \(PUT \/d\) lacks a part of its schemas: \S+gone.yaml cannot be read: there is no such file/,
  );
  assert.deepEqual(tools[1].inputSchema.properties.body, {
    properties: {
      name: { type: ['string', 'null'], enum: ['a', null] },
      size: { exclusiveMinimum: 0 },
      tags: { type: 'array', items: {} },
    },
    required: ['name'],
  });
  assert.deepEqual([(await sent('twin_get_a')).url, (await sent('get_c_id_more', { id: 1 })).url], ['/a', '/c/1']);
});

test('a description from a URL reads no local file, and nothing from another origin', async (t) => {
  const other = await mockApi(t);
  const local = pathToFileURL(fileWith({ description: 'Private words' })).href;
  const references = { own: 'own.json', local, other: `${other.url}/a.json`, moved: 'moved.json' };
  const paths = Object.entries(references).map(([name, $ref]) => [`/${name}`, { post: taking({ $ref }) }]);
  const site = await mockApi(t, ({ url }, response) => {
    if (url === '/docs/moved.json') return response.writeHead(302, { Location: other.url }).end();
    return json(
      response,
      url === '/docs/own.json' ? STRING : describing(Object.fromEntries(paths), { servers: [{ url: '../v1' }] }),
    );
  });
  const pinion = await pinionFor(t);
  const added = await pinion.addApi({ openapi: `${site.url}/docs/api.json` });
  assert.match(
    added,
    new RegExp(`go to ${site.url}/v1\npost_local .*only to its own origin\npost_moved .*HTTP 302.*\npost_other `),
  );
  assert.deepEqual(
    (await pinion.tools()).map(({ inputSchema }) => inputSchema.properties.body),
    [{}, {}, {}, STRING],
  );
  assert.equal(other.seen.length, 0);
});

test('mcp add says what is wrong with a description, and that --url is not for one', async (t) => {
  const site = await mockApi(t, ({ method, url }, response) => {
    if (url === '/private') return json(response, {}, 401);
    return json(response, url === '/other' ? {} : PETS, method === 'GET' ? 200 : 405);
  });
  const folder = scratch();
  const add = async (...flags) => {
    const { stdout, stderr } = await command(folder, 'mcp', 'add', 'a', 'A', ...flags);
    return stdout + stderr;
  };
  assert.match(await add('--openapi=gone.yaml'), /was not added: its description \/\S+gone.yaml cannot be read/);
  assert.match(await add(`--openapi=${fileWith('a: [\nsecret')}`), /neither JSON nor YAML \(line 2\)\.\n$/);
  assert.match(await add(`--openapi=${fileWith(PETS)}`), /no whole address for the API. Give the API's base as --url/);
  assert.match(await add(`--openapi=${site.url}/other`), /is not Swagger 2.0 or OpenAPI 3/);
  assert.match(
    await add(`--openapi=${site.url}/private`),
    /HTTP 401. To send it the API's keys, give the API's base as --url/,
  );
  assert.match(await add('--url=api.yaml'), /as --openapi/);
  assert.match(await add(`--url=${site.url}/spec`), /Give it as --openapi/);
});

test('a name that two operations want goes to neither, and every method is a tool or is named', async (t) => {
  const named = (operationId) => ({ operationId });
  const paths = {
    '/u': { get: named('获取用户'), delete: named('删除用户'), put: named('a/b'), post: named('a.b') },
    '/v': { query: named('q'), additionalOperations: { COPY: named('cp') }, 'x-amazon-apigateway-any-method': {} },
  };
  const { pinion, added, sent } = await withApi(
    t,
    describing(paths, { 'x-ms-paths': { '/u?a=1': { get: named('ms') } } }),
  );
  assert.deepEqual(namesIn(await pinion.tools()), ['a_b_post_u', 'a_b_put_u', 'cp', 'delete_u', 'get_u', 'ms', 'q']);
  assert.match(added, /any-method of \/v is left out.*several operations would be a\/b/s);
  assert.deepEqual([(await sent('cp')).method, (await sent('ms')).url], ['COPY', '/u?a=1']);
});

test('check names a description that does not exist', async () => {
  const place = writeTree({ 'config.json': { mcpServers: { a: { openapi: 'gone.json' } } } });
  const { stdout } = await command(scratch(), 'check', `--config=${place}/config.json`);
  assert.match(stdout, /a may not start: its description \S+\/gone.json does not exist/);
});

test('mcp add waits for a description longer than it would for a child', async (t) => {
  const site = await mockApi(t, (_seen, response) => sleep(PATIENCE_MS + 500).then(() => json(response, PETS)));
  const { stdout } = await command(scratch(), 'mcp', 'add', 'a', 'A', `--openapi=${site.url}/a`, `--url=${site.url}`);
  assert.match(stdout, /added with 4 tools/);
});

test('allow, deny, a rule about writes, and the commands work as for any server', async (t) => {
  const policy = [{ tool: 'mcp__a__*', annotations: { readOnlyHint: false }, action: 'deny' }];
  const args = [`--config=${join(writeTree({ 'config.json': { policy } }), 'config.json')}`];
  const settings = { allow: ['pets_*'], deny: ['pets/delete'] };
  const { pinion, sent } = await withApi(t, PETS, { args, settings });
  const hints = (await pinion.tools()).map(({ name, annotations }) => [
    name,
    annotations.readOnlyHint,
    annotations.idempotentHint,
  ]);
  assert.deepEqual(hints, [
    ['mcp__a__pets_add', false, false],
    ['mcp__a__pets_list', true, true],
    ['mcp__a__pets_set', false, true],
  ]);
  assert.match(await sent('pets_add'), /denied/i);
  assert.equal((await sent('pets_list')).url, '/pets');
  assert.match((await command(pinion.folder, 'doctor')).stdout, /ok +server a +MCP server 'a' is responsive/);
  assert.match((await command(pinion.folder, 'types')).stdout, /mcp__a__pets_set\(args: \{\s+id: string/);
  await pinion.call('sbin__mcp_disconnect', { server_id: 'a' });
  assert.match(await sent('pets_list'), /it is disconnected/);
  await pinion.call('sbin__mcp_connect', { server_id: 'a' });
  assert.deepEqual(await pinion.call('bin__execute_mcp', { server_id: 'a', tool_name: 'pets/list' }), ok('{}'));
});

test('a pin withholds an operation whose request has changed, though its words have not', async (t) => {
  const { pinion, file, sent } = await withApi(t, PETS, { settings: { pin: true } });
  const changed = { get: { operationId: 'pets/list', parameters: [parameter('all')] }, post: PETS.paths['/pets'].post };
  writeFileSync(file, JSON.stringify({ ...PETS, paths: { ...PETS.paths, '/pets': changed } }));
  const { stdout } = await command(pinion.folder, 'mcp', 'diff', 'a');
  assert.match(stdout, /Changed: tool pets\/list.*\+ +"all": \{/s);
  assert.match(await sent('pets_list'), /withheld/);
  assert.equal((await sent('pets_add')).method, 'POST');
  await command(pinion.folder, 'mcp', 'accept', 'a', stdout.trim().split(' ').at(-1));
  assert.equal((await sent('pets_list', { all: 1 })).url, '/pets?all=1');
});

test('an API of over 50 operations is not listed, but is named in the instructions, found and called', async (t) => {
  const paths = Array.from({ length: 51 }, (_, n) => [
    `/n${n}`,
    { get: { summary: n === 7 ? 'Feed the zebra' : 'Other' } },
  ]);
  const { pinion, file, api, sent } = await withApi(t, describing(Object.fromEntries(paths)));
  assert.deepEqual(await pinion.tools(), []);
  const { instructions } = (await post(pinion.url, request('initialize', { protocolVersion: '2025-11-25' }))).json
    .result;
  assert.match(instructions, /a REST API with 51 tools, which are not listed/);
  assert.match((await pinion.call('bin__search_tools', { query: 'zebra' })).text, /mcp__a__get_n7/);
  assert.equal((await sent('get_n7')).url, '/n7');
  await pinion.addApi({ openapi: file, url: api.url, deny: ['get_n0'] });
  assert.equal((await pinion.tools()).length, 50);
});

test('a REST API is stored in a format that releases without them refuse', async (t) => {
  const { pinion } = await withApi(t, PETS);
  const stored = JSON.parse(readFileSync(join(pinion.folder, 'servers/a.json'), 'utf8'));
  assert.throws(() => checkFormat(stored, 4, 'a server'), /in format 5, which needs a newer Pinion/);
});

test('a server stored in format 5 opens whole', async () => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../../store/format-5'), folder, { recursive: true });
  const { url, openapi, headers } = JSON.parse((await command(folder, 'mcp', 'info', 'shop', '--json')).stdout);
  assert.deepEqual(
    [url, openapi, headers],
    ['https://shop.example.com/v1', 'https://shop.example.com/openapi.yaml', ['Authorization']],
  );
});

test('with no Pinion serving, info and doctor lead to why a server did not start', async (t) => {
  const folder = scratch();
  await command(folder, 'mcp', 'add', 'a', 'A', `--openapi=${fileWith({})}`, `--url=${(await mockApi(t)).url}`);
  assert.match((await command(folder, 'mcp', 'info', 'a')).stdout, /tools are not known.*pinion mcp ping a/);
  assert.match((await command(folder, 'mcp', 'ping', 'a')).stderr, /is not Swagger 2.0 or OpenAPI 3/);
  assert.match((await command(folder, 'doctor')).stdout, /is not Swagger 2.0 or OpenAPI 3.* Mend it with/);
});

test('a list names the servers that it has not waited for, and many readers at once cause no warning', async (t) => {
  const site = await mockApi(t, () => true);
  const ids = Array.from({ length: 12 }, (_, index) => `s${index}`);
  const mcpServers = Object.fromEntries(ids.map((id) => [id, { openapi: `${site.url}/a`, url: site.url }]));
  const { stderr } = await command(scratch(), 'list', `--config=${fileWith({ mcpServers })}`);
  assert.match(stderr, /still starting, so their tools are left out: s0, s1, s10/);
  assert.doesNotMatch(stderr, /MaxListeners/);
});
