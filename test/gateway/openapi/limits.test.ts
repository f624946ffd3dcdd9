import assert from 'node:assert/strict';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Documents } from '../../../src/gateway/openapi/description/documents.ts';
import { readDescription } from '../../../src/gateway/openapi/read.ts';
import { writeTree } from '../../support/processes.ts';
import { describing, fileWith, mockApi, pinionFor, withApi } from './support.ts';

const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const taking = (schema) => ({ post: { requestBody: { content: { 'application/json': { schema } } } } });

test('a description may have 128 MB, 5,000 files and 20,000 operations', async (t) => {
  const [pinion, { url }] = [await pinionFor(t), await mockApi(t)];
  const large = fileWith('');
  truncateSync(large, 128 * 2 ** 20 + 1);
  assert.match(await pinion.addApi({ openapi: large, url }), /is larger than 128 MB/);
  const many = describing(Object.fromEntries(range(20_001, (n) => [`/${n}`, { get: {} }])));
  assert.match(await pinion.addApi({ openapi: fileWith(many), url }), /has more than 20000 operations/);
  const paths = Object.fromEntries(range(5000, (n) => [`/${n}`, { $ref: `item.json?${n}` }]));
  const place = writeTree({ 'api.json': describing(paths), 'item.json': {} });
  assert.match(
    await pinion.addApi({ openapi: join(place, 'api.json'), url }),
    /\n\/4999 is left out: .*more than 5000 files$/,
  );
});

test('a file of a description gets 30 s, and the whole description 2 minutes', async (t) => {
  const config = { id: 'a', openapi: (await mockApi(t, () => true)).url };
  const timeout = t.mock.method(AbortSignal, 'timeout', () => AbortSignal.abort());
  await assert.rejects(new Documents(config).load(), /it did not come within 30 s/);
  assert.deepEqual(timeout.mock.calls[0].arguments, [30_000]);
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const reading = readDescription({ config });
  t.mock.timers.tick(120_000);
  await assert.rejects(reading, /was not read within 120 s/);
});

test("an operation may have 256 KB, nested 24 deep, and 128 KB of its API's shared schemas", async (t) => {
  const link = (n) => ({ description: 'x'.repeat(1000), items: { $ref: `#/components/schemas/S${n + 1}` } });
  const schemas = Object.fromEntries(range(201, (n) => [`S${n}`, n < 200 ? link(n) : {}]));
  const nested = range(30, String).reduce((items) => ({ items }), {});
  const paths = {
    '/chain': taking(link(0)),
    '/deep': taking(nested),
    '/large': { get: { summary: 'x'.repeat(2 ** 18) } },
  };
  const { pinion, added } = await withApi(t, describing(paths, { components: { schemas } }));
  assert.match(added, /get_large \(GET \/large\) is left out: it is larger than 256 KB/);
  const [chain, deep] = (await pinion.tools()).map(({ inputSchema }) => inputSchema);
  assert.match(Object.values(chain.$defs).at(-1).description, /Left out, since the whole schema is too large/);
  assert.equal(Math.round(JSON.stringify(chain).length / 10_000), 13);
  assert.equal(JSON.stringify(deep).match(/items/g).length, 25);
});

test("a failure shows 4,000 characters of the API's message", async (t) => {
  const answer = (_seen, response) => response.writeHead(500).end('x'.repeat(4001));
  const { pinion } = await withApi(t, describing({ '/a': { get: {} } }), { answer });
  assert.match((await pinion.call('mcp__a__get_a')).text, /^HTTP 500: x{4000}… \[The rest is left out.\]$/);
});
