// Makes the same requests of a server directly and through Pinion, and requires equal answers, apart from what
// "What is relayed" in docs/protocol.md lists. SEEDS=7,8 generates other servers.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { findProgram } from '../../src/sandbox/environment.ts';
import { node, official } from '../support/gateway.ts';
import { generator } from '../support/generated.ts';
import { IO } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { eventually, ROOT, scratch, writeTree } from '../support/processes.ts';
import { ERAS, overStdio, pinionWith, relaying, scripted, tool } from '../support/relay.ts';

const SEEDS = process.env.SEEDS?.split(',').map(Number) ?? [1];
const PREFIX = 'mcp__s__';
const LISTS = {
  'tools/list': 'tools',
  'prompts/list': 'prompts',
  'resources/list': 'resources',
  'resources/templates/list': 'resourceTemplates',
};
/** Some servers list a tool only for a client that can answer it, and Pinion declares all of this. */
const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };

const call = (name, args = {}) => ['tools/call', { name, arguments: args }];
const plain = (value) => JSON.parse(JSON.stringify(value));
const byKey = (one, other) => ((one.uri ?? one.name) < (other.uri ?? other.name) ? -1 : 1);

// The documented changes.
function withoutHopFields({ resultType: _type, ttlMs: _ttl, cacheScope: _scope, _meta = {}, ...result }) {
  const { [`${IO}serverInfo`]: _info, ...meta } = _meta;
  return Object.keys(meta).length > 0 ? { ...result, _meta: meta } : result;
}

function asListed(list, item) {
  if (list === 'prompts') return { ...item, name: PREFIX + item.name };
  if (list !== 'tools') return item;
  const { execution: _execution, ...rest } = item;
  return { ...rest, name: PREFIX + item.name, inputSchema: { properties: {}, ...item.inputSchema } };
}

function renamed(params) {
  if (params.ref?.type === 'ref/prompt') return { ...params, ref: renamed(params.ref) };
  return params.name === undefined ? params : { ...params, name: PREFIX + params.name };
}

/** `settle` hides what differs between two runs of the server itself. */
async function answersOf(client, { requests, settle = (json) => json }, rename = (params) => params) {
  const answers = [];
  for (const [method, params] of requests) {
    const { result, error } = await client.ask(method, rename(params));
    answers.push(JSON.parse(settle(JSON.stringify(error ? { error } : { result: withoutHopFields(result) }))));
  }
  return answers;
}

async function listsOf(client) {
  const lists = {};
  for (const [method, list] of Object.entries(LISTS)) lists[list] = (await client.ask(method)).result?.[list] ?? [];
  return lists;
}

/** Gives the direct answers, for a test to check that they are what it meant to compare. */
async function compare(t, scenario) {
  const { server, era: childEra = 'legacy', answer } = scenario;
  const options = (era) => ({ era, capabilities: CAPABILITIES, answer: answer ?? (() => ({ roots: [] })) });
  const [direct, http, stdio] = await Promise.all([
    overStdio(t, server(), options(childEra)),
    relaying(t, { s: { ...server(), idle_s: 0 } }),
    overStdio(t, pinionWith({ s: { ...server(), idle_s: 0 } }), options('legacy')),
  ]);
  await eventually(async () => (await stdio.tools()).some(({ name }) => name.startsWith(PREFIX)));
  const expected = await answersOf(direct, scenario);
  const lists = await listsOf(direct);

  for (const transport of ['stdio', 'HTTP']) {
    for (const era of ERAS) {
      await t.test(`${era}, over ${transport}`, async () => {
        const client = transport === 'HTTP' ? await http.client(options(era)) : Object.assign(stdio, { era });
        const answers = await answersOf(client, scenario, renamed);
        for (const [at, each] of answers.entries())
          assert.deepEqual(each, expected[at], JSON.stringify(scenario.requests[at]));
        const relayed = await listsOf(client);
        relayed.tools = relayed.tools.filter(({ name }) => name.startsWith(PREFIX));
        for (const [list, items] of Object.entries(lists)) {
          assert.deepEqual(relayed[list].sort(byKey), plain(items.map((item) => asListed(list, item))).sort(byKey));
        }
        if (transport === 'HTTP') assert.ok(client.hello.instructions.includes(direct.hello.instructions ?? 'bin__'));
      });
    }
  }
  return expected;
}

const failures = (answers) => answers.filter(({ error, result }) => error ?? result.isError).length;

test('server-everything is the same through Pinion', async (t) => {
  const ANSWERS = {
    'roots/list': { roots: [] },
    'elicitation/create': { action: 'decline' },
    'sampling/createMessage': { role: 'assistant', model: 'm', content: { type: 'text', text: 'Hi' } },
  };
  const argument = { name: 'department', value: 'E' };
  const answers = await compare(t, {
    server: () => node(official('server-everything')),
    answer: ({ method }) => ANSWERS[method],
    settle: (json) => json.replace(/created at [^"]*/g, ''),
    requests: [
      call('echo', { message: 'é\n😀' }),
      call('get-sum', { a: 1.5, b: 2 }),
      call('get-sum', { a: 'one' }),
      call('get-tiny-image'),
      call('get-annotated-message', { messageType: 'error', includeImage: true }),
      call('get-resource-links', { count: 4 }),
      call('get-resource-reference', { resourceType: 'Text', resourceId: 3 }),
      call('get-structured-content', { location: 'Chicago' }),
      call('trigger-sampling-request', { prompt: 'Hello' }),
      call('trigger-elicitation-request'),
      ['prompts/get', { name: 'args-prompt', arguments: { city: 'Oslo' } }],
      ['prompts/get', { name: 'args-prompt', arguments: {} }],
      ['prompts/get', { name: 'resource-prompt', arguments: { resourceType: 'Text', resourceId: '2' } }],
      ['resources/read', { uri: 'demo://resource/static/document/features.md' }],
      ['resources/read', { uri: 'demo://resource/dynamic/text/5' }],
      ['completion/complete', { ref: { type: 'ref/prompt', name: 'completable-prompt' }, argument }],
    ],
  });
  assert.equal(failures(answers), 2);
});

test('server-filesystem is the same through Pinion', async (t) => {
  const folder = writeTree({ 'a.txt': 'one\ntwo\n', 'sub/b.png': Uint8Array.of(137, 80, 78, 71) });
  const path = join(folder, 'a.txt');
  const answers = await compare(t, {
    server: () => node(official('server-filesystem'), folder),
    requests: [
      call('write_file', { path, content: 'one\ntwo\n' }),
      call('edit_file', { path, edits: [{ oldText: 'two', newText: 'три' }] }),
      call('read_text_file', { path }),
      call('read_media_file', { path: join(folder, 'sub/b.png') }),
      call('directory_tree', { path: folder }),
      call('read_text_file', { path: join(folder, 'missing') }),
    ],
  });
  assert.equal(failures(answers), 1);
});

test('server-memory is the same through Pinion', async (t) => {
  const answers = await compare(t, {
    server: () => ({ ...node(official('server-memory')), env: { MEMORY_FILE_PATH: join(scratch(), 'memory.jsonl') } }),
    requests: [
      call('create_entities', { entities: [{ name: 'Kim', entityType: 'person', observations: ['tall'] }] }),
      call('search_nodes', { query: 'tall' }),
      call('add_observations', { observations: [{ entityName: 'Lee', contents: [] }] }),
      call('delete_entities', { entityNames: ['Kim'] }),
      call('read_graph'),
    ],
  });
  assert.equal(failures(answers), 1);
});

test('server-sequential-thinking is the same through Pinion', async (t) => {
  const thought = { thought: 'First', thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true };
  const answers = await compare(t, {
    server: () => node(official('server-sequential-thinking')),
    settle: (json) => json.replace(/(thoughtHistoryLength\\?": ?)\d+/g, '$1 0'),
    requests: [call('sequentialthinking', thought), call('sequentialthinking', { ...thought, thoughtNumber: 0 })],
  });
  assert.equal(failures(answers), 1);
});

test("Playwright's server is the same through Pinion", needsProgram('chromium'), async (t) => {
  const site = createServer((_request, response) =>
    response.setHeader('Content-Type', 'text/html').end('<title>Page</title><h1>Hello</h1>'),
  );
  await once(site.listen(0, '127.0.0.1'), 'listening');
  t.after(() => site.close().closeAllConnections());
  // No name leads anywhere, so the browser reaches only the page.
  const args = ['--disable-gpu', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const launchOptions = { executablePath: findProgram('chromium'), headless: true, chromiumSandbox: false, args };
  const config = { browser: { browserName: 'chromium', isolated: true, launchOptions }, snapshot: { mode: 'none' } };
  const file = join(writeTree({ 'config.json': config }), 'config.json');
  const cli = join(ROOT, 'node_modules/@playwright/mcp/cli.js');
  const answers = await compare(t, {
    server: () => ({ ...node(cli, `--config=${file}`, `--output-dir=${scratch()}`), timeout_ms: 120_000 }),
    // The page's state is reported only when it has changed since the call before.
    settle: (json) => json.replace(/\\n### Page(\\n- [^\\"]*)*/g, '').replace(/ref=\w+/g, 'ref'),
    requests: [
      call('browser_navigate', { url: `http://127.0.0.1:${site.address().port}/` }),
      call('browser_snapshot'),
      call('browser_navigate', {}),
    ],
  });
  assert.match(JSON.stringify(answers[1]), /heading \\"Hello/);
});

for (const [seed, era] of SEEDS.flatMap((seed) => ERAS.map((era) => [seed, era]))) {
  test(`a generated ${era} server is the same through Pinion (seed ${seed})`, async (t) => {
    const { unknownFields, block, result, error } = generator(seed);
    const many = (count, make) => Array.from({ length: count }, (_, index) => ({ ...make(index), ...unknownFields() }));
    const icons = [{ src: 'data:image/png;base64,AAAA', sizes: ['any'] }];
    const annotations = { readOnlyHint: true, laterHint: 'yes' };
    const results = {
      'prompts/list': { prompts: many(5, (index) => ({ name: `p${index}`, icons })) },
      'resources/list': { resources: many(5, (index) => ({ uri: `made://${index}`, name: 'r', icons })) },
      'resources/templates/list': {
        resourceTemplates: many(5, (at) => ({ uriTemplate: `t${at}://{a}`, name: `${at}` })),
      },
      'prompts/get': { messages: many(9, () => ({ role: 'user', content: block() })), later: 1, _meta: { a: 1 } },
      'resources/read': { contents: many(5, () => ({ uri: 'made://0', text: '' })), later: 1, _meta: { a: 1 } },
      'completion/complete': { completion: { values: ['a'], later: 1 }, _meta: { a: 1 } },
    };
    const tools = many(20, (index) => tool(`t${index}`, { icons, annotations }));
    const answers = await compare(t, {
      era,
      server: () => scripted({ tools, results, instructions: 'Be brief.' }, era),
      requests: [
        ...Array.from({ length: 60 }, () => call('t0', { result: result() })),
        ...Array.from({ length: 10 }, () => call('t0', { error: error() })),
        ['prompts/get', { name: 'p0' }],
        ['resources/read', { uri: 'made://0' }],
        ['completion/complete', { ref: { type: 'ref/prompt', name: 'p0' }, argument: { name: 'a', value: '' } }],
      ],
    });
    assert.equal(answers.filter((answer) => answer.error).length, 10);
  });
}
