// The worst that each tool and route allows. Scale 1 is heavy but usual use. At 10, sizes are near their limits.
import { once } from 'node:events';
import { toolCall } from '../client.ts';
import { formOf, OAuthClient, REDIRECT } from '../oauth.ts';
import { MODERN_META } from '../workloads.ts';
import { newAskedFolder, WAYS } from './approver.ts';
import type { HogClient } from './hog-client.ts';
import { js, jsSleep, type Request, tcl } from './requests.ts';

export interface Hog {
  /** The built-in tools that it covers. */
  tools?: string[];
  /** Each must fit some reply, or the hog has not reached what it is aimed at. */
  outcomes?: RegExp[];
  start(client: HogClient, scale: number): unknown;
}

const rpc = (method: string, params: object = {}, id: number = 1): string =>
  JSON.stringify({ jsonrpc: '2.0', id, method, params });
const largeEcho = (scale: number): Buffer => Buffer.from(toolCall(1, 'echo', { text: 'x'.repeat(scale * 1.5e6) }));
const times = (count: number, action: (index: number) => unknown): unknown[] =>
  Array.from({ length: count }, (_, index) => action(index));

/** Repeats each request on `connections` × scale connections. */
function calling(connections: number, requests: (scale: number) => Request[]): Hog {
  return {
    tools: requests(0.001).map(([name]) => name),
    start: (client, scale) => {
      for (const request of requests(scale)) client.flood(connections * scale, toolCall(1, ...request));
    },
  };
}

async function listenOverSse(client: HogClient, scale: number): Promise<void> {
  const [first] = await once(client.raw('GET /sse', 0), 'data');
  const path = /\/messages\S+/.exec(String(first))?.[0];
  const params = { _meta: MODERN_META, notifications: { toolsListChanged: true } };
  client.flood(3 * scale, (id) => rpc('subscriptions/listen', params, id), path);
}

const TRANSPORT: Record<string, Hog> = {
  'unfinished uploads': {
    start: (client, scale) => {
      const body = largeEcho(scale);
      times(15 * scale, () => client.raw('POST /mcp', body.length + 1, body));
    },
  },
  'unread replies': {
    start: (client, scale) => {
      const body = largeEcho(scale);
      times(8 * scale, () => client.raw('POST /mcp', body.length, body));
    },
  },
  'large echoes': calling(2, (scale) => [['echo', { text: 'x'.repeat(scale * 1.5e6) }]]),
  'many values': calling(2, (scale) => [['echo', { text: 'a', more: Array(Math.ceil(scale * 90_000)).fill({}) }]]),
  'small echoes': calling(30, () => [['echo', { text: 'a' }]]),
  'mistyped batches': {
    tools: ['bin__exec_tool'],
    start: (client, scale) => {
      const calls = times(100, (n) => toolCall(n, 'bin__exec_tool', { tool_path: `user__bensh__add__m${n}` }));
      client.flood(2 * scale, `[${calls.join()}]`);
    },
  },
  'open streams': { start: (client, scale) => times(300 * scale, () => client.raw('GET /sse', 0)) },
  'listens on one stream': { start: listenOverSse },
  'other routes': {
    start: (client, scale) => {
      for (const path of ['/metrics', '/healthz', '/nowhere']) client.flood(2 * scale, '', path);
      for (const method of ['initialize', 'tools/list', 'resources/list', 'prompts/list'])
        client.flood(2 * scale, rpc(method, { protocolVersion: '2025-06-18', capabilities: { elicitation: {} } }));
    },
  },
};

const NESTING = `set s {
  set held [string repeat x [expr {$mb * 1000000}]]
  if {$depth == 0} {after 60000}
  mcp::call bin__tcl_execute [list script "[list set s $s]; set mb $mb; set depth [expr {$depth - 1}]; eval \\$s"]
}`;

const SCRIPTS: Record<string, Hog> = {
  'nested scripts': {
    start: (client, scale) =>
      client.flood(2, toolCall(1, ...tcl(`${NESTING}; set mb ${10 * scale}; set depth 14; eval $s`))),
  },
  'gathered results': calling(1, (scale) => [
    tcl(`llength [mcp::parallel [lrepeat ${100 * scale} mcp__noisy__large {size 4000000}]]`),
  ]),
  'JSON in scripts': calling(1, (scale) => [
    tcl(`mcp::call -json echo "{\\"a\\":\\[[string repeat {{},} ${scale * 1e6}]{}\\]}"`),
    tcl(`json get "\\[[string repeat {{},} ${scale * 3e5}]{}\\]" 0`, { timeout_ms: 1000 }),
  ]),
  'sleeping scripts': calling(30, () => [tcl('after 600000', { timeout_ms: 600_000 })]),
  'blocked scripts': calling(30, () => [tcl('time {after 600000}', { timeout_ms: 600_000 })]),
  'busy JavaScript': calling(1, (scale) => [
    js('for (;;) await Promise.allSettled(Array.from({length: 1000}, () => tools.echo({text: "a"})))'),
    js('for (let n = 0; ; n++) { new Date(n).toLocaleString("de", {year: "numeric"}); await 0 }'),
    js(`const nested: unknown = ${'<T>(a = '.repeat(Math.ceil(scale * 9))}`, { timeout_ms: 1000 }),
    js('setInterval(() => { for (let n = 0; n < 3000; n++); }, 0)'),
  ]),
  'large JavaScript': calling(3, (scale) => [
    js(`const held = new Uint8Array(${scale * 4e5}).fill(1); await new Promise((go) => setTimeout(go, 2000))`),
    js(
      `const text = "x".repeat(${scale * 1e5}); await Promise.all(Array.from({length: 200}, () => tools.echo({text})))`,
    ),
  ]),
  'busy scripts': calling(3, () => [tcl('while 1 {}'), tcl('for {set i 0} {$i < 3000} {incr i} {}')]),
  'calls and output from scripts': calling(1, () => [
    tcl('while 1 {mcp::parallel [lrepeat 1000 echo {text a}]}'),
    tcl('while 1 {puts [string repeat x 999]}'),
  ]),
  'large sessions': {
    start: (client, scale) =>
      client.flood(2, (n) =>
        toolCall(1, ...tcl(`set a [string repeat x ${scale * 5e6}]; list`, { session: `s${n % 64}` })),
      ),
  },
  'saving tools': calling(1, (scale) => {
    const tool = { user: 'hog', package: 'p', name: 'n', description: 'd', script: '#'.repeat(scale * 1e5) };
    const schema = { properties: { a: { pattern: '^(a+)+$' } } };
    return [
      ['sbin__tcl_tool_add', tool],
      ['sbin__tcl_tool_add', { ...tool, name: 'slow', schema, examples: [{ arguments: { a: `${'a'.repeat(99)}b` } }] }],
      ['sbin__tcl_tool_remove', { path: '/hog/p/n' }],
      ['sbin__tcl_tool_revisions', { path: '/hog/p/n' }],
      ['sbin__tcl_tool_restore', { path: '/hog/p/n' }],
      ['sbin__tcl_tool_remove', { path: '/hog/p/n', purge: true }],
      ['sbin__tcl_tool_reload', {}],
      ['bin__discover_tools', {}],
    ];
  }),
  'the catalog': calling(1, (scale) => [
    ['bin__list_tools', { include_schemas: true, format: 'detailed', limit: 5000 }],
    ['bin__search_tools', { query: 'adds two numbers '.repeat(Math.ceil(scale * 5)) }],
    ['bin__tcl_tool_list', {}],
    ['bin__inspect_tool', { tool_path: 'user__bensh__add__m1' }],
    ['bin__list_namespaces', {}],
    ['bin__list_xmcp_tools', {}],
    ['bin__mcp_list', {}],
    ['docs__molt_book', { topic: 'commands' }],
    ['tcl_runtime_info', { include_examples: true }],
  ]),
};

const UNKNOWN_RUN = { run: `run_${'0'.repeat(24)}` };

const RUNS: Record<string, Hog> = {
  'stored runs': calling(1, (scale) => [
    js(`await tools.echo({text: "x".repeat(${scale * 1e4})}); ${jsSleep(600_000)}`, { background: true }),
    js('for (;;) await tools.echo({text: "a"})', { background: true }),
    ['bin__run_list', {}],
    ['bin__run_wait', UNKNOWN_RUN],
    ['bin__run_cancel', UNKNOWN_RUN],
  ]),
  schedules: {
    tools: ['sbin__schedule_add', 'sbin__schedule_list', 'sbin__schedule_remove'],
    start: (client, scale) => {
      const schedule = { cron: '* * * * * *', tool: 'echo', arguments: { text: 'x'.repeat(scale * 1e4) } };
      client.flood(scale, (n) => toolCall(1, 'sbin__schedule_add', { id: `s${n}`, ...schedule }));
      client.flood(scale, (n) => toolCall(1, 'sbin__schedule_remove', { id: `s${2 * n}` }));
      client.flood(scale, toolCall(1, 'sbin__schedule_list', {}));
    },
  },
};

const GATEWAY: Record<string, Hog> = {
  'large relays': calling(4, (scale) => [
    ['mcp__noisy__large', { size: scale * 1.5e6 }],
    [
      'bin__execute_mcp',
      { server_id: 'noisy', tool_name: 'large', params: { size: 1, more: 'x'.repeat(scale * 1e6) } },
    ],
  ]),
  'resources and prompts': {
    start: (client, scale) => {
      client.flood(4 * scale, rpc('resources/read', { uri: 'noisy:large' }));
      client.flood(4 * scale, rpc('prompts/get', { name: 'mcp__noisy__large' }));
    },
  },
  'a noisy child': calling(1, (scale) => [
    ['mcp__noisy__lines', { size: scale * 20_000 }],
    ['mcp__noisy__errors', { size: scale * 20_000 }],
    ['mcp__noisy__logs', { size: scale * 2000 }],
    ['mcp__noisy__storm', {}],
  ]),
  'managing servers': calling(1, () => [
    ['sbin__mcp_add', { id: 'extra', name: 'Extra', command: 'true' }],
    ...['disable', 'enable'].map((verb): Request => [`sbin__mcp_${verb}`, { server_id: 'extra' }]),
    ['sbin__mcp_remove', { server_id: 'extra', force: true }],
    ...['connect', 'restart', 'ping', 'info', 'disconnect'].map(
      (verb): Request => [`sbin__mcp_${verb}`, { server_id: 'child' }],
    ),
  ]),
};

const HOST: Record<string, Hog> = {
  'edits that nearly match': calling(1, (scale) => [
    ['edit_file', { path: `zeros-${scale}`, edits: [{ old_text: `${'0,'.repeat(scale * 30_000)}1`, new_text: '' }] }],
  ]),
  'large writes and edits': calling(1, (scale) => [
    ['write_file', { path: 'written', content: `${'A line of text\r\n'.repeat(scale * 80_000)}last` }],
    ['edit_file', { path: `lines-${scale}`, dry_run: true, edits: [{ old_text: 'last', new_text: 'end' }] }],
  ]),
  'reads and searches': calling(2, (scale) => [
    ['read_file', { path: `lines-${scale}`, offset: Math.ceil(scale * 70_000) }],
    ['list_directory', { path: `many-${scale}` }],
    ['search_files', { pattern: '^(0,)*(0,)*(0,)*1$', glob: 'zeros-*' }],
  ]),
  'long shell commands': calling(1, (scale) => [
    ['shell_run', { command: `: ${'word '.repeat(scale * 20_000)}`, session: 'long' }],
    ['shell_input', { text: 'x'.repeat(scale * 1e5), session: 'long' }],
    ['shell_close', { session: 'other' }],
  ]),
  'shell output': {
    start: (client, scale) =>
      client.flood(2 * scale, (n) =>
        toolCall(1, 'shell_run', { command: 'nice yes', session: `s${n % 20}`, timeout: 1 }),
      ),
  },
};

async function sendBadTokens(client: HogClient, scale: number): Promise<void> {
  const { client_id, code, code_verifier } = await new OAuthClient(client.port).consent(client.token);
  // Well formed, so that each is looked for in the store.
  const forged = (kind: string, n: number): string =>
    `pinion_${kind}_${String(n).padStart(32, '0')}_1_${'a'.repeat(43)}`;
  const forms = [
    (n: number) => ({ grant_type: 'refresh_token', client_id, refresh_token: forged('refresh', n) }),
    (n: number) => ({ grant_type: 'authorization_code', client_id, code, code_verifier: code_verifier + n }),
    (n: number) => ({ grant_type: 'refresh_token', client_id: `${n}`.padEnd(scale * 6000, 'x'), refresh_token: 'a' }),
  ];
  for (const form of forms) client.flood(10 * scale, (n) => formOf(form(n)), '/oauth/token');
  client.flood(3 * scale, (n) => formOf({ token: forged('refresh', n) }), '/oauth/revoke');
  client.flood(10 * scale, rpc('ping'), '/mcp', forged('access', 0));
}

const ACCESS: Record<string, Hog> = {
  'OAuth registrations': {
    outcomes: [/^ok$/, /invalid_client_metadata/],
    start: (client, scale) => {
      const redirect_uris = times(2 * scale, (n) => `${REDIRECT}/${n}/${'x'.repeat(scale * 150)}`);
      client.flood(10 * scale, (n) => JSON.stringify({ client_name: `Hog ${n}`, redirect_uris }), '/oauth/register');
      client.flood(3 * scale, '['.repeat(scale * 6000), '/oauth/register');
    },
  },
  'bad token requests': { outcomes: [/invalid_grant/, /invalid_client/, /^401$/], start: sendBadTokens },
  'waiting approvals': {
    outcomes: [/This credential has N |no memory/],
    start: (client, scale) => {
      const [path, content] = [`${newAskedFolder()}/file`, 'x'.repeat(scale * 10_000)];
      for (const way of WAYS) client.flood(35 + 5 * scale, toolCall(1, ...way(path, content)));
    },
  },
};

export const HOGS: Record<string, Hog> = { ...TRANSPORT, ...SCRIPTS, ...GATEWAY, ...HOST, ...ACCESS, ...RUNS };
