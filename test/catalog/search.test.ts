import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folderWith, gateway, listing, node, official } from '../support/gateway.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ownServer, withCalls } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

const search = (server, query, more = {}) => server.json('bin__search_tools', { query, ...more });
const found = async (...args) => (await search(...args)).results.map(({ mcp_name }) => mcp_name);
const tool = (name, description, properties = {}) => ({
  name,
  description,
  inputSchema: { type: 'object', properties },
});

const BROWSER = [
  tool('browser_navigate', 'Navigate to a URL', { url: { type: 'string' } }),
  tool('browser_navigate_back', 'Go back to the previous page in the history'),
  tool('browser_click', 'Perform click on a web page'),
  tool('browser_close', 'Close the browser and all open tabs.'),
  tool('browser_run_code_unsafe', 'Run a code snippet'),
];

test('a task in plain words finds the tool that does it', async (t) => {
  const folder = folderWith({ web: listing(BROWSER), files: node(official('server-filesystem'), scratch()) });
  const shell = ['--shell', '--sandbox=off', `--filesystem-root=${scratch()}`, '--anonymous=basic,gateway,shell,admin'];
  const server = await ownServer(t, { args: ['--privileged', ...shell, `--data-dir=${folder}`] });
  for (const server_id of ['web', 'files']) await server.call('sbin__mcp_connect', { server_id });
  for (const [query, first] of [
    ['open a web page', 'mcp__web__browser_navigate'],
    ['make a new folder', 'mcp__files__create_directory'],
    ['run the unit tests', 'shell_run'],
    ['renaming files', 'mcp__files__move_file'],
    ['read_file', 'read_file'],
    ['mcp__files__read_file', 'mcp__files__read_file'],
    ['Browser Navigate', 'mcp__web__browser_navigate'],
    ['tcl_exec', 'bin__tcl_execute'],
  ]) {
    assert.equal((await found(server, query))[0], first, query);
  }
});

test('what a search matches', async (t) => {
  const nested = { type: 'array', items: { type: 'object', properties: { altitude: { type: 'number' } } } };
  const server = await gateway(t, {
    x: listing([
      tool('getHTTPHeaders', 'From GitHub'),
      tool('brew', 'Boils kettles', { blend: { enum: ['oolong'], description: 'Harvested leaves' }, stops: nested }),
      tool('menu', 'Le café, in C++ (~)'),
      tool('tianqi', '查询城市天气预报'),
      tool('long', `${'y'.repeat(15_000)} ${'aB'.repeat(50_000)}`),
    ]),
  });
  for (const [what, name, ...queries] of [
    ['words of a name', 'getHTTPHeaders', 'http header', 'gethttpheaders', 'github', 'git hub'],
    ['other forms of a word', 'brew', 'boiling', 'KETTLE'],
    ['parts of a word', 'brew', 'kett', 'ettle'],
    ['parameters', 'brew', 'blend', 'oolong', 'harvest', 'altitude'],
    ['accents and punctuation', 'menu', 'cafe', 'CAFÉ', '(~', '++'],
    ['text without spaces', 'tianqi', '北京的天气', '城'],
  ]) {
    await t.test(what, async () => {
      for (const query of queries) assert.equal((await found(server, query))[0], `mcp__x__${name}`, query);
    });
  }
  await t.test('no words, stop words, and no match', async () => {
    const all = await server.json('bin__list_tools', { format: 'simple' });
    assert.deepEqual(await found(server, ' ', { limit: 1000 }), all);
    assert.deepEqual(await found(server, '', { limit: 3 }), all.slice(0, 3));
    assert.ok((await found(server, 'from')).includes('mcp__x__getHTTPHeaders'));
    assert.deepEqual(await search(server, 'zzqq'), { query: 'zzqq', results: [], count: 0, total: 0 });
    assert.deepEqual(await search(server, 'oolong', { limit: 0 }), {
      query: 'oolong',
      results: [],
      count: 0,
      total: 1,
    });
  });
});

test('the index follows tools that are added, replaced and removed', async (t) => {
  const server = await ownServer(t, { args: ADMIN });
  assert.deepEqual(await found(server, 'walrus'), []);
  const first = await server.add('list', { name: 'count', version: '1', description: 'Walrus' });
  const second = await server.add('list', { name: 'count', version: '2', description: 'Narwhal' });
  assert.deepEqual(await found(server, 'walrus'), [first]);
  assert.deepEqual((await found(server, 'user__kim__test__count'))[0], second);
  await server.call('sbin__tcl_tool_remove', { path: second });
  assert.deepEqual(await found(server, 'narwhal'), []);
  assert.match((await search(server, 'walrus')).results[0].signature, /also tools\.user__kim__test__count$/);
  const third = await server.add('list', { description: 'Beluga' });
  assert.deepEqual([await found(server, 'narw'), await found(server, 'belu')], [[], [third]]);
});

test('searches that arrive while 10,000 tools are indexed all see every tool', async (t) => {
  const many = Array.from({ length: 10_000 }, (_, n) => tool(`t${n}`, `Weighs parcel number${n}`));
  const server = await gateway(t, { x: listing(many) });
  const answers = await Promise.all([0, 5000, 9999].map((n) => search(server, `parcel number${n}`)));
  assert.deepEqual(
    answers.map(({ results, total }) => [results[0].mcp_name, total >= 10_000]),
    [0, 5000, 9999].map((n) => [`mcp__x__t${n}`, true]),
  );
  await server.call('sbin__mcp_remove', { server_id: 'x' });
  await eventually(async () => (await search(server, 'parcel')).total === 0);
});

test('tools that a token may not call change nothing in its results', async (t) => {
  const open = [tool('a', 'apple'), tool('b', 'pear'), tool('c', 'directory')];
  const hidden = Array.from({ length: 30 }, (_, n) => tool(`secret${n}`, 'apple directories classified'));
  const answersBeside = async (others) => {
    const rights = ['basic', 'gateway'];
    const token = tokenRecord('kim', 'sesame', { format: 2, rights, tools: ['bin__*', 'mcp__x__*', '!*secret*'] });
    const folder = writeTree({ 'tokens/kim.json': token }, folderWith({ x: listing([...others, ...open]) }));
    const server = await gateway(t, { x: {} }, { folder });
    assert.equal((await search(server, 'classified')).total, others.length);
    const kim = withCalls(server, { Authorization: 'Bearer sesame' });
    const queries = ['apple pear', 'classified', 'ectories', 'mcp__x__secret1', 'secret', ''];
    return Promise.all(queries.map((query) => search(kim, query)));
  };
  const alone = await answersBeside([]);
  assert.equal(alone[0].results[0].mcp_name, 'mcp__x__a');
  assert.deepEqual(await answersBeside(hidden), alone);
});
