import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { eventually } from '../../support/processes.ts';
import { ok } from '../../support/tcl.ts';
import { describing, json, STRING, withApi } from './support.ts';

const schema = { type: 'array', items: { $ref: '#/components/schemas/Pet' } };
const responses = { 200: { content: { 'application/json': { schema } } } };
const DESCRIPTION = describing(
  {
    '/{what}': Object.fromEntries(
      ['get', 'head', 'post', 'put'].map((name) => [name, { operationId: name, responses }]),
    ),
  },
  { components: { schemas: { Pet: { type: 'object', properties: { nickname: STRING } } } } },
);
const PNG = Buffer.from([0x89, 0x50, 0, 255]);
const REPLIES = {
  list: [
    200,
    { 'Content-Type': 'application/json', Link: '</2>; rel="next"', 'Set-Cookie': 'a=b' },
    '[{"id":12345678901234567891,"nickname":null}]',
  ],
  number: [200, { 'Content-Type': 'application/json' }, '12345678901234567891'],
  zipped: [200, { 'Content-Type': 'application/vnd.a+json', 'Content-Encoding': 'gzip' }, gzipSync('\ufeff{"a":1}')],
  broken: [200, { 'Content-Type': 'application/json' }, '{"a":'],
  latin: [200, { 'Content-Type': 'text/csv; charset=ISO-8859-1' }, Buffer.from([0xe9])],
  wide: [200, { 'Content-Type': 'text/plain; charset=utf-16' }, Buffer.from('\ufeffhi', 'utf16le')],
  marked: [200, { 'Content-Type': 'text/csv' }, '\ufeffa'],
  garbled: [400, { 'Content-Type': 'text/plain' }, Buffer.from('caf\xe9 is gone', 'latin1')],
  image: [200, { 'Content-Type': 'image/png' }, PNG],
  file: [200, { 'Content-Type': 'application/octet-stream' }, '\ufeffa'],
  none: [204, {}, ''],
  missing: [404, { 'Content-Type': 'application/json' }, '{"message":"No such pet"}'],
  large: [200, { 'Content-Type': 'text/plain' }, 'x'.repeat(2 ** 21)],
};
const answer = ({ url }, response) => {
  const [status, headers, body] = REPLIES[url.slice(1)];
  return response.writeHead(status, headers).end(body);
};

test('a reply is given as JSON, text, an image or bytes, whatever its schema says', async (t) => {
  const { pinion, api } = await withApi(t, DESCRIPTION, { answer, args: ['--max-message-mb=1'] });
  const get = (what) => pinion.result('mcp__a__get', { what });
  const value = (what, part) => pinion.js(`return String((await tools.mcp__a__get({what: '${what}'}))${part})`);
  assert.deepEqual(await value('list', '[0].id'), ok('12345678901234567891'));
  assert.deepEqual(await value('number', ''), ok('12345678901234567891'));
  assert.deepEqual(await value('zipped', '.a'), ok('1'));
  assert.deepEqual(await value('broken', ''), ok('{"a":'));
  assert.deepEqual(await value('latin', ''), ok('é'));
  assert.deepEqual(await value('wide', ''), ok('hi'));
  assert.deepEqual(await value('wide', '.bytes.toHex()'), ok('fffe68006900'));
  assert.deepEqual(await value('marked', '.length'), ok('2'));
  assert.equal((await get('garbled')).content[0].text, 'HTTP 400: caf\ufffd is gone');
  assert.deepEqual(await value('none', ''), ok('null'));
  assert.deepEqual((await get('image')).content, [
    { type: 'image', data: PNG.toString('base64'), mimeType: 'image/png' },
  ]);
  assert.equal((await get('file')).content[0].resource.blob, Buffer.from('\ufeffa').toString('base64'));
  assert.deepEqual(await pinion.call('mcp__a__head', { what: 'zipped' }), ok('HTTP 200, with no content'));
  assert.match((await get('large')).content[0].text, /larger than 1 MB; --max-message-mb raises that/);

  const { status, headers } = (await get('list'))._meta['pinion/http'];
  assert.deepEqual([status, headers.link, headers['set-cookie']], [200, '</2>; rel="next"', undefined]);
  assert.ok(api.seen.every(({ headers }) => headers.cookie === undefined && /^pinion/.test(headers['user-agent'])));
  assert.deepEqual(await pinion.call('mcp__a__get', { what: 'missing' }), {
    text: 'HTTP 404: {"message":"No such pet"}',
    isError: true,
  });
  assert.ok((await pinion.tools()).every((tool) => tool.outputSchema === undefined));
});

test("a script reaches a reply's status and headers, and a signature shows its type", async (t) => {
  const { pinion } = await withApi(t, DESCRIPTION, { answer });
  assert.deepEqual(
    await pinion.js("return tools.mcp__a__get({what: 'missing'}).catch((error) => error.status)"),
    ok('404'),
  );
  const link = "return (await mcp.call('mcp__a__get', {what: 'list'}))._meta['pinion/http'].headers.link";
  assert.deepEqual(await pinion.js(link), ok('</2>; rel="next"'));
  assert.deepEqual(
    await pinion.run('try {mcp::call mcp__a__get {what missing}} trap {MCP HTTP 404} {} {return gone}'),
    ok('gone'),
  );
  assert.match((await pinion.call('bin__search_tools', { query: 'put' })).text, /nickname\?: string/);
});

test('only a safe method is retried, and no sooner than Retry-After says', async (t) => {
  const times = [];
  const answer = ({ url }, response) => {
    times.push(Date.now());
    if (url === '/cut') return times.length === 1 && response.destroy();
    if (url === '/once') return times.length === 1 && json(response, {}, 429, { 'Retry-After': '1' });
    return json(response, 'busy', 503, {
      'Retry-After': url === '/long' ? new Date(Date.now() + 3.6e6).toUTCString() : '0',
    });
  };
  const { pinion } = await withApi(t, DESCRIPTION, { answer });
  const tries = async (method, what) => {
    times.length = 0;
    const { text } = await pinion.call(`mcp__a__${method}`, { what });
    return `${times.length}: ${text}`;
  };
  assert.equal(await tries('get', 'once'), '2: {}');
  assert.ok(times[1] - times[0] >= 990);
  assert.equal(await tries('get', 'cut'), '2: {}');
  assert.equal(await tries('get', 'always'), '4: HTTP 503: "busy"\nRetry-After: 0');
  assert.match(await tries('get', 'long'), /^1: HTTP 503.*Retry-After: .*GMT/s);
  for (const method of ['post', 'put']) assert.match(await tries(method, 'always'), /^1: HTTP 503/);
  assert.match(await tries('post', 'cut'), /^1: .*may have had its effect, and was not repeated/);
});

test("a request ends with its time limit, and with its script's", async (t) => {
  let closed = 0;
  const answer = (_seen, response) => response.on('close', () => closed++);
  const { pinion, file, api } = await withApi(t, DESCRIPTION, { answer });
  assert.equal((await pinion.js("await tools.mcp__a__get({what: 'a'})", { timeout_ms: 1500 })).isError, true);
  await eventually(() => closed === api.seen.length);
  await pinion.addApi({ openapi: file, url: api.url, timeout_ms: 100 });
  assert.match((await pinion.call('mcp__a__get', { what: 'a' })).text, /no answer within 100 ms; its timeout_ms/);
});

test('text in another character set comes without its bytes if they hold a key', async (t) => {
  const answer = ({ headers }, response) =>
    response.writeHead(200, { 'Content-Type': 'text/plain; charset=utf-16' }).end(headers['x-key'], 'utf16le');
  const { pinion } = await withApi(t, DESCRIPTION, { answer, settings: { headers: { 'X-Key': 'a-made-up-key' } } });
  const { content, _meta } = await pinion.result('mcp__a__get', { what: 'a' });
  assert.deepEqual([content, _meta['pinion/hidden']], [[{ type: 'text', text: '[hidden]' }], true]);
});
