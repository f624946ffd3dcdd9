import assert from 'node:assert/strict';
import { test } from 'node:test';
import { post } from '../../support/http.ts';
import { pinion as command } from '../../support/sign-in.ts';
import { describing, parameter, STRING, withApi } from './support.ts';

const VALUES = ['blue', ['blue', 'black'], { R: 100, G: 200 }];
/** From the table of OpenAPI 3.1.1, "Style Examples". */
const STYLES = [
  ['path', 'simple', false, 'blue', 'blue,black', 'R,100,G,200'],
  ['path', 'simple', true, 'blue', 'blue,black', 'R=100,G=200'],
  ['path', 'label', false, '.blue', '.blue,black', '.R,100,G,200'],
  ['path', 'label', true, '.blue', '.blue.black', '.R=100.G=200'],
  ['path', 'matrix', false, ';c=blue', ';c=blue,black', ';c=R,100,G,200'],
  ['path', 'matrix', true, ';c=blue', ';c=blue;c=black', ';R=100;G=200'],
  ['query', undefined, undefined, 'c=blue', 'c=blue&c=black', 'R=100&G=200'],
  ['query', 'form', false, 'c=blue', 'c=blue,black', 'c=R,100,G,200'],
  ['query', 'spaceDelimited', false, 'c=blue', 'c=blue%20black', 'c=R%20100%20G%20200'],
  ['query', 'pipeDelimited', false, 'c=blue', 'c=blue%7Cblack', 'c=R%7C100%7CG%7C200'],
  ['query', 'deepObject', true, 'c=blue', 'c%5B0%5D=blue&c%5B1%5D=black', 'c%5BR%5D=100&c%5BG%5D=200'],
  ['header', undefined, undefined, 'blue', 'blue,black', 'R,100,G,200'],
  ['header', 'simple', true, 'blue', 'blue,black', 'R=100,G=200'],
  ['cookie', 'form', false, 'c=blue', 'c=blue,black', 'c=R,100,G,200'],
  ['cookie', undefined, undefined, 'c=blue', 'c=blue; c=black', 'R=100; G=200'],
];

const posting = (operationId, content, more = {}) => ({ post: { operationId, requestBody: { content }, ...more } });
const formData = ({ body, headers }) => new Response(body, { headers }).formData();

test('every style is written as the specification shows it', async (t) => {
  const paths = STYLES.map(([place, style, explode], index) => [
    `/${index}/${place === 'path' ? '{c}' : ''}`,
    { get: { operationId: `s${index}`, parameters: [parameter('c', place, {}, { style, explode })] } },
  ]);
  const { sent } = await withApi(t, describing(Object.fromEntries(paths)));
  for (const [index, [place, style, explode, ...expected]] of STYLES.entries()) {
    for (const [kind, c] of VALUES.entries()) {
      const { url, headers } = await sent(`s${index}`, { c });
      const written = { header: headers.c, cookie: headers.cookie }[place] ?? url.replace(/^\/\d+\/\??/, '');
      assert.equal(written, expected[kind], `${place} ${style} ${explode}`);
    }
  }
});

test('a value cannot change the path, add a header or a parameter, or reach another host', async (t) => {
  const parameters = [
    parameter('id', 'path'),
    parameter('q'),
    parameter('raw', 'query', STRING, { allowReserved: true }),
    parameter('filter', 'query', { type: 'object' }),
    parameter('X-Note', 'header'),
    parameter('Host', 'header'),
    parameter('c', 'cookie'),
  ];
  const description = describing({ '/{id}/x': { get: { operationId: 'get', parameters } } });
  const settings = { url: '/v1?key=secret-key', headers: { Cookie: 'session=mine' } };
  const { sent } = await withApi(t, description, { settings });
  for (const id of ['.', '..', '', '../a', 'a/..', 'a\\..\\b', '..;']) {
    assert.match(await sent('get', { id }), /\{id\} in the path may not be empty/, String(id));
  }
  for (const id of ['a/b?c#d', '/example.com', '%2e%2e', '@example.com', '{q}', '$&', 'é 😀', '...']) {
    assert.equal((await sent('get', { id })).url, `/v1/${encodeURIComponent(id)}/x?key=secret-key`);
  }
  const { url, headers } = await sent('get', { id: 'a', q: '&key=#+', raw: '/a:b&c#d', c: '1; session=x' });
  assert.equal(url, '/v1/a/x?q=%26key%3D%23%2B&raw=/a:b%26c%23d&key=secret-key');
  assert.equal(headers.cookie, 'session=mine; c=1%3B%20session%3Dx');
  assert.match(await sent('get', { id: 'a', 'X-Note': 'a\r\nX-Other: b' }), /only printable ASCII/);
  assert.match(await sent('get', { id: 'a', q: { admin: 1 } }), /"q" may not be an object/);
  assert.match(await sent('get', { id: 'a', q: ['a', 'b'] }), /"q" may not be an array/);
  for (const key of ['key', 'q'])
    assert.match(await sent('get', { id: 'a', filter: { [key]: 1 } }), /another parameter/);
  assert.match(await sent('get', { id: 'a', Host: 'example.com' }), /"Host" is not known; expected id, q, raw/);
  assert.match(await sent('get', { id: 'a\ud800' }), /half of a surrogate pair/);
  assert.match(await sent('get', { q: 'a' }), /"id" is required/);
});

test('parameters that share a name, or have one that hosts refuse, each get an argument', async (t) => {
  const parameters = [
    parameter('id'),
    parameter('body'),
    parameter('page[size]'),
    parameter('$top'),
    { name: 'where', in: 'query', content: { 'application/json': { schema: { type: 'object' } } } },
  ];
  const description = describing({ '/{id}': posting('make', { 'application/json': {} }, { parameters }) });
  const { pinion, sent } = await withApi(t, description);
  const [{ inputSchema }] = await pinion.tools();
  const names = ['id', 'id_query', 'body_query', 'page_size', 'top', 'where', 'body'];
  assert.deepEqual(Object.keys(inputSchema.properties), names);
  const args = { id: 1, id_query: 2, body_query: 3, page_size: 4, $top: 5, where: { a: [1] }, body: false };
  const { url, body } = await sent('make', args);
  assert.equal(decodeURIComponent(url), '/1?id=2&body=3&page[size]=4&$top=5&where={"a":[1]}');
  assert.equal(String(body), 'false');
});

test('long integers keep their digits in a path, a query and a body', async (t) => {
  const parameters = [parameter('ids', 'query', { type: 'array' })];
  const { api, pinion } = await withApi(
    t,
    describing({ '/{id}': posting('make', { 'application/json': {} }, { parameters }) }),
  );
  const long = '12345678901234567891';
  const args = `{"id":${long},"ids":[${long}],"body":{"n":[${long}]}}`;
  await post(
    pinion.url,
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"mcp__a__make","arguments":${args}}}`,
  );
  await pinion.js(`await tools.mcp__a__make({id: ${long}n, ids: [${long}n], body: {n: [${long}n]}})`);
  const expected = [`/${long}?ids=${long}`, `{"n":[${long}]}`];
  assert.deepEqual(
    api.seen.map(({ url, body }) => [url, String(body)]),
    [expected, expected],
  );
});

test('a body that is given as JSON text is never sent as one string, unless it may be a string', async (t) => {
  const taking = (name, schema) => posting(name, { 'application/json': { schema } });
  const description = describing({ '/a': taking('object', { type: 'object' }), '/b': taking('string', STRING) });
  const { pinion, sent } = await withApi(t, description);
  assert.equal(String((await sent('object', { body: '{"a": 1}' })).body), '{"a":1}');
  assert.match((await pinion.js("await tools.mcp__a__object({body: '{}'})")).text, /and not its JSON text/);
  assert.equal(String((await sent('string', { body: '{}' })).body), '"{}"');
});

test('a body is sent as a form, in parts, as text or as bytes', async (t) => {
  const BINARY = { type: 'string', format: 'binary' };
  const schema = { allOf: [{ properties: { file: BINARY, more: { type: 'array', items: BINARY } } }] };
  const description = describing({
    '/form': posting('form', { 'application/x-www-form-urlencoded': { encoding: { deep: { style: 'deepObject' } } } }),
    '/parts': posting('parts', { 'application/json': {}, 'multipart/form-data': { schema } }),
    '/text': posting('text', { 'application/xml': { schema: { type: 'object' } } }),
    '/bytes': posting('bytes', { 'image/png': {}, 'image/jpeg': {} }),
  });
  const { sent } = await withApi(t, description);
  const form = await sent('form', { body: { a: 'x y&', list: [1, 2], deep: { b: [{ c: 1 }] }, plain: { d: 1 } } });
  assert.deepEqual(
    [...(await formData(form))].map((pair) => pair.join(' ')),
    ['a x y&', 'list 1', 'list 2', 'deep[b][0][c] 1', 'plain {"d":1}'],
  );

  const bytes = Buffer.from([0, 255, 13, 10]);
  const data = bytes.toString('base64');
  const more = [{ text: 'é', filename: 'a"\r\nX: y.txt', mimeType: 'text/plain' }, { data }];
  const parts = await formData(await sent('parts', { body: { file: data, more, note: 'hi', meta: { a: 1 } } }));
  assert.deepEqual(Buffer.from(await parts.get('file').arrayBuffer()), bytes);
  const [first, second] = parts.getAll('more');
  assert.deepEqual([await first.text(), first.type, second.size], ['é', 'text/plain', 4]);
  assert.deepEqual([parts.get('note'), parts.get('meta')], ['hi', '{"a":1}']);
  const attached = { text: 'x', filename: 'a.txt' };
  const undeclared = await formData(await sent('parts', { body: { attached, about: { ...attached, id: 1 } } }));
  assert.deepEqual([undeclared.get('attached').name, JSON.parse(undeclared.get('about')).id], ['a.txt', 1]);
  assert.match(await sent('parts', { body: { file: 'Not base64!' } }), /"body.file" is not base64/);
  for (const file of ['done\n', 'hello!', 'abc']) assert.match(await sent('parts', { body: { file } }), /not base64/);
  const block = { type: 'resource', resource: { uri: 'a:b', blob: data, mimeType: 'application/zip' } };
  for (const body of [block, { data: block }]) assert.deepEqual((await sent('bytes', { body })).body, bytes);
  assert.match(
    await sent('parts', { body: { file: { data, mimeType: 'a/b\r\nX: y' } } }),
    /must be base64, a Uint8Array, or/,
  );

  const text = await sent('text', { body: '<a>é</a>' });
  assert.deepEqual([text.headers['content-type'], String(text.body)], ['application/xml', '<a>é</a>']);
  assert.match(await sent('text', { body: { a: 1 } }), /must be a string, in application\/xml/);
  const image = await sent('bytes', { body: data, content_type: 'image/jpeg' });
  assert.deepEqual([image.headers['content-type'], image.body], ['image/jpeg', bytes]);
});

test("Swagger 2.0's collections, shared fields and files are read as they are meant", async (t) => {
  const list = (name, collectionFormat) => ({ name, in: 'query', type: 'array', items: STRING, collectionFormat });
  const description = {
    swagger: '2.0',
    parameters: { file: { name: 'file', in: 'formData', type: 'file', required: true } },
    paths: {
      '/a': {
        post: {
          operationId: 'send',
          parameters: [list('c'), list('t', 'tsv'), list('m', 'multi'), { $ref: '#/parameters/file' }],
        },
        parameters: [{ name: 'note', in: 'formData', type: 'string' }],
      },
    },
  };
  const { sent } = await withApi(t, description);
  const request = await sent('send', { c: [1, 2], t: [1, 2], m: [1, 2], body: { file: { text: 'x' }, note: 'n' } });
  assert.equal(request.url, '/a?c=1,2&t=1%092&m=1&m=2');
  const parts = await formData(request);
  assert.deepEqual([await parts.get('file').text(), parts.get('note')], ['x', 'n']);
});

test('a path may hold its query, a fragment or a variable after a colon', async (t) => {
  const filter = parameter('filter', 'query', { type: 'object' });
  const getting = (operationId, ...parameters) => ({ get: { operationId, parameters } });
  const description = describing({
    '/a?q={q}&v=2&key={KEY}&n={size}': getting('pairs', parameter('q'), parameter('size', 'path'), filter),
    '/b/{id}{?page,per}': getting('expansion'),
    '/c/:id/:other#{x}': getting('colon', parameter('id', 'path'), parameter('', 'header')),
  });
  const { sent, added } = await withApi(t, description, { settings: { url: '?key=mine' } });
  assert.equal((await sent('pairs', { q: 'a&b', n: 5 })).url, '/a?v=2&q=a%26b&n=5&key=mine');
  assert.match(await sent('pairs', { q: 'a', n: 5, filter: { v: 3 } }), /another parameter/);
  assert.equal((await sent('expansion', { id: 1, page: 2 })).url, '/b/1?page=2&key=mine');
  assert.equal((await sent('colon', { id: 1 })).url, '/c/1/:other?key=mine');
  assert.match(added, /colon .* lacks a part of its schemas: a parameter has no name/);
});

test('a body can be sent though its description has a wrong type, or several kinds of JSON', async (t) => {
  const [MERGE, PATCH] = ['application/merge-patch+json', 'application/json-patch+json'];
  const nothing = { 'application/x-www-form-urlencoded': { schema: { additionalProperties: false } } };
  const description = describing({
    '/a': posting('patch', { [MERGE]: { schema: { type: 'object' } }, [PATCH]: { schema: { type: 'array' } } }),
    '/b': posting('untyped', { '': { schema: { type: 'object' } } }, { responses: { 200: { content: { PDF: {} } } } }),
    '/c': posting('upload', { 'multipart/form-data': { schema: { type: 'string', format: 'binary' } } }),
    '/d': posting('form', { 'application/x-www-form-urlencoded': { schema: STRING } }),
    '/e': { get: { operationId: 'read', requestBody: { content: nothing } } },
  });
  const { pinion, sent } = await withApi(t, description);
  const [form, patch, read] = (await pinion.tools()).map(({ inputSchema }) => inputSchema.properties);
  assert.deepEqual([form, read], [{ body: { type: 'object' } }, {}]);
  assert.deepEqual([patch.content_type.enum, patch.body.anyOf.length], [[MERGE, PATCH], 2]);
  assert.equal((await sent('patch', { body: {} })).headers['content-type'], MERGE);
  assert.equal((await sent('patch', { body: [], content_type: PATCH })).headers['content-type'], PATCH);
  const { headers } = await sent('untyped', { body: {} });
  assert.deepEqual([headers['content-type'], headers.accept], ['application/json', 'application/json, */*;q=0.5']);
  const parts = await formData(await sent('upload', { body: { file: { text: 'x', filename: 'a.txt' }, note: 'n' } }));
  assert.deepEqual([parts.get('file').name, parts.get('note')], ['a.txt', 'n']);
});

test('a write with no declared body may be given one, and a required Authorization is not dropped unsaid', async (t) => {
  const parameters = [parameter('Authorization', 'header', STRING, { required: true })];
  const description = describing({
    '/a': { post: { operationId: 'bare', parameters }, get: { operationId: 'read' } },
    '/b': { post: { operationId: 'named', parameters: [parameter('body')] } },
  });
  const { sent, added } = await withApi(t, description);
  const [given, none] = [await sent('bare', { body: { a: 1 } }), await sent('bare', {})];
  assert.deepEqual([given.headers['content-type'], String(given.body)], ['application/json', '{"a":1}']);
  assert.deepEqual([none.headers['content-type'], none.body.length], [undefined, 0]);
  assert.equal((await sent('named', { body: 'x' })).url, '/b?body=x');
  assert.match(await sent('read', { body: {} }), /"body" is not known/);
  assert.match(added, /Authorization is required.*--header/);
});

test("a script's bytes are sent as they are, and text under its true character set", async (t) => {
  const BINARY = { type: 'string', format: 'binary' };
  const schema = { properties: { one: BINARY, empty: BINARY, many: { type: 'array', items: BINARY } } };
  const description = describing({
    '/a': posting('bytes', { 'image/png': {} }),
    '/b': posting('parts', { 'multipart/form-data': { schema } }),
    '/c': posting('csv', { 'text/csv; charset=iso-8859-1': {} }),
  });
  const { api, pinion, sent } = await withApi(t, description);
  await pinion.js(`const one = new Uint8Array([0, 255]);
    await tools.mcp__a__bytes({body: one.buffer});
    await tools.mcp__a__parts({body: {one, empty: new Uint8Array(), many: [one, {data: one, filename: 'a'}]}})`);
  assert.deepEqual([...api.seen[0].body], [0, 255]);
  const sizes = [...(await formData(api.seen[1]))].map(([name, file]) => `${name} ${file.size}`);
  assert.deepEqual(sizes, ['one 2', 'empty 0', 'many 2', 'many 2']);
  assert.match(await sent('bytes', { body: [256] }), /must be base64, a Uint8Array/);
  assert.equal((await sent('csv', { body: 'e' })).headers['content-type'], 'text/csv; charset=iso-8859-1');
  assert.equal((await sent('csv', { body: 'é' })).headers['content-type'], 'text/csv; charset=utf-8');
});

test("Swagger 2.0's lists of lists have a delimiter for each level", async (t) => {
  const items = { type: 'array', items: STRING };
  const parameters = [{ name: 'n', in: 'query', type: 'array', collectionFormat: 'pipes', items }];
  const { sent } = await withApi(t, { swagger: '2.0', paths: { '/a': { get: { operationId: 'get', parameters } } } });
  assert.equal(decodeURIComponent((await sent('get', { n: [[1, 2], [3]] })).url), '/a?n=1,2|3');
});

test('a signature has the choices and defaults as the description writes them', async (t) => {
  const long = '9007199254740993';
  const text = (version) => `{"openapi": "3.0.0", "paths": {"/a": {"get": {"operationId": "get", "parameters": [
    {"name": "id", "in": "query", "schema": {"type": "integer", "enum": [${long}, 1], "default": ${long}}},
    {"name": "n", "in": "query", "schema": {"type": "integer", "format": "int64"}},
    {"name": "v", "in": "query", "schema": {"type": "string", "enum": [${version}]}}]}}}}`;
  for (const description of [text('"1.10", "010"'), `# YAML\n${text('1.10, 010')}`]) {
    const { pinion } = await withApi(t, description);
    const found = (await command(pinion.folder, 'types', '--filter=mcp__a__get')).stdout;
    for (const part of [`id?: ${long}n | 1`, `@default ${long}`, 'n?: number | bigint', 'v?: "1.10" | "010"'])
      assert.ok(found.includes(part), found);
  }
});
