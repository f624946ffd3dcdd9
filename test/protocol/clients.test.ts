import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import * as v2 from '@modelcontextprotocol/client';
import { StdioClientTransport as StdioV2 } from '@modelcontextprotocol/client/stdio';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ENGINES } from '../support/needs.ts';
import { cleanEnv, eventually, FIXTURE, PINION, ROOT, serve } from '../support/processes.ts';

const info = { name: 'test', version: '1' };
const v2Call = (client, params, options) => client.callTool(params, options);
const v2Transports = { http: v2.StreamableHTTPClientTransport, stdio: StdioV2 };
const CLIENTS = [
  {
    name: 'sdk 1.x',
    create: (options) => new ClientV1(info, options),
    call: (client, params, options) => client.callTool(params, undefined, options),
    transports: { http: StreamableHTTPClientTransport, sse: SSEClientTransport, stdio: StdioClientTransport },
  },
  {
    name: 'client 2.x, legacy',
    version: '2025-11-25',
    create: (options) => new v2.Client(info, options),
    call: v2Call,
    transports: v2Transports,
  },
  {
    name: 'client 2.x, stateless',
    version: '2026-07-28',
    create: (options) => new v2.Client(info, { ...options, versionNegotiation: { mode: 'auto' } }),
    call: v2Call,
    transports: v2Transports,
  },
];

async function connect(t, kind, transport, options = {}) {
  const client = kind.create(options);
  t.after(() => client.close());
  await client.connect(transport);
  if (kind.version) assert.equal(client.getNegotiatedProtocolVersion(), kind.version);
  return client;
}

async function useTools(t, kind, transport) {
  const client = await connect(t, kind, transport);
  const errors = [];
  client.onerror = (error) => errors.push(error);
  const tcl = (script, options?) => kind.call(client, { name: 'bin__tcl_execute', arguments: { script } }, options);

  assert.ok((await client.listTools()).tools.some(({ name }) => name === 'echo'));
  assert.equal((await kind.call(client, { name: 'echo', arguments: { text: 'é😀' } })).content[0].text, 'é😀');
  assert.equal((await tcl('expr {2 + 2}')).content[0].text, '4');
  assert.equal((await tcl('error no')).isError, true);
  await assert.rejects(kind.call(client, { name: 'absent' }), /Unknown tool: absent/);
  assert.deepEqual(errors, []);

  // There is one worker, so the last script runs only if cancelling really stopped the endless one.
  const controller = new AbortController();
  const onprogress = ({ message }) => message === 'started\n' && controller.abort();
  await assert.rejects(tcl('puts started; while 1 {}', { signal: controller.signal, onprogress }));
  assert.equal(controller.signal.aborted, true);
  assert.equal((await tcl('after 1; set a free')).content[0].text, 'free');
}

async function hearChanges(t, kind, transport) {
  let heard;
  const onChanged = (_error, tools) => {
    heard = tools;
  };
  const client = await connect(t, kind, transport, { listChanged: { tools: { onChanged, debounceMs: 0 } } });
  // The client opens its stream in the background, so the first change may come too early.
  await eventually(async () => (await kind.call(client, { name: 'add_tools', arguments: { prefix: 'new' } })) && heard);
  assert.ok(heard.some(({ name }) => name === 'new0'));
}

const ONE_WORKER = ['--tcl-workers=1', '--tcl-timeout-ms=600000'];

for (const { engine, options } of ENGINES) {
  describe(`official clients on ${engine}`, options, () => {
    let servers;
    before(async () => {
      servers = await Promise.all([serve({ engine, args: ONE_WORKER }), serve({ engine, program: FIXTURE })]);
    });
    after(() => Promise.all(servers.map((server) => server.stop())));

    for (const kind of CLIENTS) {
      for (const name of ['http', 'sse'].filter((each) => kind.transports[each])) {
        const to = ({ url }) => new kind.transports[name](new URL(url));
        test(`${kind.name} uses tools over ${name}`, (t) => useTools(t, kind, to(servers[0])));
        test(`${kind.name} hears of changes over ${name}`, (t) => hearChanges(t, kind, to(servers[1])));
      }
    }
  });
}

for (const kind of CLIENTS) {
  const to = (args) => new kind.transports.stdio({ command: process.execPath, args, env: cleanEnv(), cwd: ROOT });
  test(`${kind.name} uses tools over stdio`, (t) => useTools(t, kind, to([...PINION, ...ONE_WORKER])));
  test(`${kind.name} hears of changes over stdio`, (t) => hearChanges(t, kind, to(FIXTURE)));
}
