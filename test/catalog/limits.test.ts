// The fixed limits of the tool search and of signatures: at each limit, and past it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gateway, listing } from '../support/gateway.ts';
import { runPinion } from '../support/processes.ts';

const STRING = { type: 'string' };
const range = (length, make) => Array.from({ length }, (_, n) => make(n));
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const nested = (depth) => range(depth, () => 0).reduce((a) => object({ a }), STRING);

/** A server with these tools, by name. Each is a description, or an input schema. */
async function serving(t, tools) {
  const listed = Object.entries(tools).map(([name, given]) =>
    typeof given === 'string' ? { name, description: given } : { name, inputSchema: given },
  );
  const server = await gateway(t, { x: { ...listing(listed), prefix: '' } });
  const search = async (query) => (await server.json('bin__search_tools', { query })).results;
  return Object.assign(server, {
    found: async (query) => (await search(query)).map(({ mcp_name }) => mcp_name),
    compact: async (name) => (await search(name))[0].signature,
    full: async (tool_path) => (await server.json('bin__inspect_tool', { tool_path })).signature,
  });
}

test('a query has 1,000 characters, and its first 16 words match parts of words', async (t) => {
  const { found, call } = await serving(t, { a: 'walrus' });
  assert.deepEqual(await found('walrus'.padStart(1000)), ['a']);
  assert.match((await call('bin__search_tools', { query: 'walrus'.padStart(1001) })).text, /"query".*1000/);
  const after = (count, word) => found([...range(count, (n) => `zq${'z'.repeat(n)}`), word].join(' '));
  assert.deepEqual([await after(15, 'walr'), await after(16, 'walr'), await after(16, 'walrus')], [['a'], [], ['a']]);
});

test('the search reads 16,384 characters of a description or of parameters, and 2,000 subschemas', async (t) => {
  const endingAt = (length) => ' walrus'.padStart(length, '- ');
  // The input schema and its one parameter count too.
  const lastOf = (count) => object({ p: { anyOf: [...range(count - 3, () => STRING), { const: 'walrus' }] } });
  const { found } = await serving(t, {
    a: endingAt(16_384),
    b: endingAt(16_384 + 6),
    c: object({}, { description: endingAt(16_384) }),
    d: object({}, { description: endingAt(16_384 + 6) }),
    e: lastOf(2000),
    f: lastOf(2001),
  });
  assert.deepEqual((await found('walrus')).sort(), ['a', 'c', 'e']);
});

test('a full signature is 16 deep, and that of a search result 6', async (t) => {
  const { full, compact } = await serving(t, Object.fromEntries([6, 7, 16, 17].map((n) => [`deep${n}`, nested(n)])));
  assert.doesNotMatch((await full('deep16')) + (await compact('deep6')), /too deep/);
  assert.match(await full('deep17'), /too deep/);
  assert.match(await compact('deep7'), /too deep/);
});

test('a signature that is too long loses its descriptions, then depth, then properties', async (t) => {
  const wide = (count, each) => object(Object.fromEntries(range(count, (n) => [`p${n}`, each])));
  const described = { ...STRING, description: 'd'.repeat(950) };
  const { full, compact } = await serving(t, {
    fits: wide(30, described),
    wordy: wide(35, described),
    deep: wide(400, nested(8)),
    wide: wide(4000, STRING),
    small: wide(20, STRING),
    middling: wide(20, nested(4)),
  });
  assert.equal((await full('fits')).match(/d{950}/g).length, 30);
  assert.match(await full('wordy'), /p34\?: string.*too long for comments/s);
  assert.match(await full('deep'), /p399\?: [^p]*too deep/);
  assert.match(await full('wide'), /\/\* \d+ more \*\//);
  assert.doesNotMatch(await compact('small'), /\/\*/);
  assert.match(await compact('middling'), /too deep/);
  assert.match(await compact('wide'), /\/\* \d+ more \*\//);
});

test("an enum may take half of a signature's room", async (t) => {
  // With its quotes and its bar, each value takes ten characters.
  const choice = (count) => object({ v: { enum: range(count, (n) => `v${1000 + n}`) } });
  const { full, compact } = await serving(
    t,
    Object.fromEntries([30, 31, 1600, 1601].map((n) => [`of${n}`, choice(n)])),
  );
  assert.match(await compact('of30'), /"v1029"/);
  assert.match(await compact('of31'), /string \/\* one of 31 values/);
  assert.match(await full('of1600'), /"v2599"/);
  assert.match(await full('of1601'), /string \/\* one of 1601 values/);
});

test('the check for cycles gives up after 5,000 steps', async (t) => {
  const referring = (steps) =>
    object({ v: { $ref: '#/$defs/A' } }, { $defs: { A: { anyOf: range(steps, () => ({})) } } });
  const { full } = await serving(t, { within: referring(5000), past: referring(5001) });
  assert.doesNotMatch(await full('within'), /circular or too large/);
  assert.match(await full('past'), /unknown \/\* circular or too large/);
});

test('a comment has 1,000 characters of a description, 4,000 of a tool, and 200 of a default', async (t) => {
  // A default is shown as JSON, with its quotes.
  const commented = (more) => object({ v: { description: 'd'.repeat(1000 + more), default: 'v'.repeat(198 + more) } });
  const server = await serving(t, {
    within: commented(0),
    past: commented(1),
    a: 'a'.repeat(4000),
    b: 'b'.repeat(4001),
  });
  assert.match(await server.full('within'), / d{1000} @default "v{198}" /);
  assert.match(await server.full('past'), / d{1000}… @default "v{199}… /);
  assert.match(runPinion(['types', `--data-dir=${server.folder}`]).stdout, / a{4000} \*\/.* b{4000}… \*\//s);
});
