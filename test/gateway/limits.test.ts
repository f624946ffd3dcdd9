// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in config files.
// The fixed limits on what other servers list and say: at each limit, and past it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { childFile, folderWith, gateway, listing, node } from '../support/gateway.ts';
import { eventually, runPinion, writeTree } from '../support/processes.ts';
import { relaying, scripted, tool } from '../support/relay.ts';
import { listen, mockRemote } from '../support/remote.ts';
import { needsSandbox } from '../support/shell.ts';
import { ok } from '../support/tcl.ts';

const KB = 1024;
const MB = 2 ** 20;
const range = (length, make) => Array.from({ length }, (_, n) => make(n));
const endless = (...args) => node(childFile('endless'), 'legacy', ...args.map(String));
const toolsOf = async (server) =>
  (await (await server.client()).tools()).filter(({ name }) => name.startsWith('mcp__'));

test('a list is read to 10,000 items or 1,000 pages, and the log says if there is more', async (t) => {
  const servers = {
    items: endless(10, 1000),
    moreItems: endless(1, 10_001),
    pages: endless(1000, 1),
    morePages: endless(1001, 1),
  };
  const server = await gateway(t, servers);
  for (const [id, count] of Object.entries({ items: 10_000, moreItems: 10_000, pages: 1000, morePages: 1000 })) {
    const names = await server.json('bin__list_tools', { server: id, format: 'simple', limit: 20_000 });
    assert.equal(names.length, count, id);
  }
  const logged = () => [...server.stderr.matchAll(/the server (\w+) has more.*tools\/list/g)].map(([, id]) => id);
  await eventually(() => logged().length >= 2);
  assert.deepEqual([...new Set(logged())].sort(), ['moreItems', 'morePages']);
});

test("a server's tool may have 256 KB and be 64 deep, and so may its other fields", async (t) => {
  const deep = (depth) => range(depth, () => 0).reduce((a) => ({ a }), 0);
  const sized = (name, length) => ({
    name,
    description: 'd'.repeat(length - JSON.stringify({ name, description: '' }).length),
  });
  const tools = [
    sized('large', 256 * KB),
    sized('tooLarge', 256 * KB + 1),
    { name: 'deep', inputSchema: deep(64), extra: deep(64) },
    { name: 'tooDeep', inputSchema: deep(65) },
    { name: 'deepExtra', extra: deep(65) },
    { name: 'largeExtra', extra: 'x'.repeat(256 * KB) },
  ];
  const server = await relaying(t, { a: listing(tools) });
  assert.deepEqual(
    (await toolsOf(server)).map(({ name, extra }) => `${name.slice('mcp__a__'.length)} ${extra !== undefined}`),
    ['deep true', 'deepExtra false', 'large false', 'largeExtra false'],
  );
  for (const name of ['tooLarge', 'tooDeep', 'deepExtra', 'largeExtra'])
    await eventually(() => new RegExp(`"${name}".* left out`).test(server.stderr), name);
});

test('flattening follows references 32 deep, and through 512 KB', async (t) => {
  const ref = (n) => ({ $ref: `#/$defs/${n}` });
  const last = { properties: { found: { type: 'string' } } };
  const chain = (depth) => ({
    ...ref(1),
    $defs: Object.fromEntries(range(depth, (n) => [n + 1, n + 1 < depth ? ref(n + 2) : last])),
  });
  const through = (count) => ({
    allOf: [...range(count, () => ref('large')), ref('last')],
    $defs: { large: { title: 'x'.repeat(64 * KB) }, last },
  });
  const schemas = [chain(32), chain(33), through(7), through(8)];
  const server = await relaying(t, { a: listing(schemas.map((inputSchema, n) => tool(`t${n}`, { inputSchema }))) });
  assert.deepEqual(
    (await toolsOf(server)).map(({ inputSchema }) => 'found' in inputSchema.properties),
    [true, false, true, false],
  );
});

test("servers' instructions are cut to fit one budget, and say so", async (t) => {
  const saying = (instructions) => scripted({ tools: [tool('t')], instructions });
  const server = await relaying(t, { a: saying('A'.repeat(KB)), b: saying('B'.repeat(32 * KB)) });
  const { instructions } = (await server.client({ era: 'modern' })).hello;
  assert.match(instructions, /\nA{1024}\n\nFrom the server b.*\n\nB{2500,3000}\n\[The rest is left out\.\]$/);
});

test('the newest 4,096 links of up to 2,048 characters are remembered', async (t) => {
  const named = (name) => scripted({ name, tools: [tool('t')] });
  const client = await (await relaying(t, { a: named('a'), b: named('b') })).client();
  const linksFrom = async (id, uris) => {
    const content = uris.map((uri) => ({ type: 'resource_link', uri, name: 'link' }));
    return (await client.call(`mcp__${id}__t`, { result: { content } })).result.content.map(({ uri }) => uri);
  };
  const read = async (uri) => (await client.ask('resources/read', { uri })).result?.contents[0].text;
  const [within, past] = [2048, 2049].map((length) => 'x://'.padEnd(length, 'x'));
  assert.deepEqual(await linksFrom('b', [within, past]), [within, `pinion:b/${past}`]);
  await linksFrom(
    'b',
    range(4096, (n) => `x://${n}`),
  );
  assert.deepEqual([await read('x://0'), await read(within)], ['b x://0', undefined]);
});

test("a child's last 20 lines of stderr are kept, out of its last 8 KB", async (t) => {
  const server = await gateway(t, { a: endless() });
  const shownOf = async (label, count, length) => {
    await server.call('mcp__a__complain', { lines: range(count, (n) => `${label}${n + 1}.`.padEnd(length, '.')) });
    await eventually(async () => (await server.info('a')).includes(`${label}${count}.`));
    return (await server.info('a')).match(new RegExp(`${label}\\d+`, 'g'));
  };
  assert.deepEqual(
    await shownOf('short', 21, 10),
    range(20, (n) => `short${n + 2}`),
  );
  assert.deepEqual(
    await shownOf('long', 9, 1000),
    range(8, (n) => `long${n + 2}`),
  );
});

test("a server's id has 40 characters, and its prefix 48", async (t) => {
  const server = await gateway(t, {});
  const add = async (idLength, prefixLength) => {
    const named = { id: 'i'.repeat(idLength), prefix: 'p'.repeat(prefixLength), name: 'A' };
    return (await server.call('sbin__mcp_add', { ...named, ...endless(), auto_start: false })).text;
  };
  assert.match(await add(40, 48), /added/);
  assert.match(await add(41, 48), /"id".*40/);
  assert.match(await add(40, 49), /"prefix".*48/);
});

test('an envFile, or a file that a setting refers to, may have 1 MB', () => {
  for (const entry of [{ envFile: 'secret' }, { env: { A: '${file:secret}' } }]) {
    const importing = (size) => {
      const mcpServers = { a: { command: 'true', disabled: true, ...entry } };
      const folder = writeTree({ secret: 'A=1'.padEnd(size, '\n'), 'mcp.json': { mcpServers } });
      return runPinion(['mcp', 'import', join(folder, 'mcp.json')], { cwd: folder }).stdout;
    };
    assert.match(importing(MB), /^Imported 1 servers/);
    assert.match(importing(MB + 1), /was not imported.*larger than 1 MB/);
  }
});

test("a pin's record may have 32 MB", () => {
  const folder = folderWith({ a: { ...node(childFile('prober')), pin: true } });
  const call = () => runPinion([`--data-dir=${folder}`, 'run', 'mcp__a__announce']);
  call();
  const record = readFileSync(join(folder, 'pins/a.json'), 'utf8');
  writeTree({ 'pins/a.json': record.padEnd(32 * MB) }, folder);
  assert.equal(call().stdout, 'done\n');
  writeTree({ 'pins/a.json': record.padEnd(32 * MB + 1) }, folder);
  assert.match(call().stderr, /withheld/);
});

test('the log names 10 withheld definitions, and mcp diff all', async (t) => {
  const files = writeTree({ offer: { tools: [{ name: 'announce' }] } });
  const server = await gateway(t, {
    a: { ...node(childFile('prober')), env: { TOOLS: join(files, 'offer') }, pin: true },
  });
  writeTree({ offer: { tools: [{ name: 'announce' }, ...range(11, (n) => ({ name: `t${n}` }))] } }, files);
  await server.call('mcp__a__announce');
  await eventually(() => /Withheld: ("tool t\d+",? ){10}and 1 more/.test(server.stderr));
  assert.equal(JSON.parse(server.cli('diff', 'a', '--json').stdout).withheld.length, 11);
});

test("100 of a confined child's refused hosts are logged, and all are audited", needsSandbox, async (t) => {
  const site = (host) =>
    listen(
      t,
      createServer((_, reply) => reply.end()),
      host,
    );
  // Inside the sandbox, 127.0.0.1 is its own loopback, which does not go through the proxy.
  const [listed, ...others] = await Promise.all(range(102, () => site('127.0.0.2')));
  const audit = auditLog();
  const a = { format: 2, ...node(childFile('prober')), confine: { hosts: [listed] } };
  const server = await gateway(t, { a }, { env: { PINION_AUDIT_LOG: audit.path } });
  for (const host of others) await server.call('mcp__a__fetch', { url: `http://${host}/` });
  await eventually(() => others.every((host) => readFileSync(audit.path, 'utf8').includes(`"host":"${host}"`)));
  await server.stop();
  assert.equal(server.stderr.match(/may not reach/g).length, 100);
});

test('a remote may redirect 5 times, set 50 cookies, and say 500 characters in an error', async (t) => {
  const remote = await mockRemote(t, ({ message, url }, response) => {
    const { redirects = 0, cookies = 0, words } = message.params?.arguments ?? {};
    const hops = Number(url.split('?')[1] ?? 0);
    if (hops < redirects) return response.writeHead(307, { Location: `/mcp?${hops + 1}` }).end();
    response.setHeader(
      'Set-Cookie',
      range(cookies, (n) => `c${n}=1; Path=/`),
    );
    return words && response.writeHead(400).end('w'.repeat(words));
  });
  const server = await gateway(t, { r: { url: remote.url } });
  const echo = (args) => server.call('mcp__r__echo', { text: 'hi', ...args });
  assert.deepEqual(await echo({ redirects: 5 }), ok('hi'));
  assert.match((await echo({ redirects: 6 })).text, /redirected more than 5 times/);
  assert.match((await echo({ words: 500 })).text, /: w{500}\.$/);
  assert.match((await echo({ words: 501 })).text, /: w{500}…/);
  await echo({ cookies: 51 });
  await echo({ text: 'last' });
  const { cookie } = remote.seen.find(({ text }) => text === 'last').headers;
  assert.equal(cookie, range(50, (n) => `c${n + 1}=1`).join('; '));
});
