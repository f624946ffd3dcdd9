import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { knownSecrets } from '../../src/app/oversight/secrets.ts';
import { shownText } from '../../src/telemetry/history/shown-text.ts';
import { auditLog } from '../support/audit.ts';
import { childFile, folderWith, node, unruly } from '../support/gateway.ts';
import { bearer, post } from '../support/http.ts';
import { request, toolCall } from '../support/messages.ts';
import { policyFile } from '../support/policy.ts';
import { eventually, ROOT, scratch, writeTree } from '../support/processes.ts';
import { ADMIN } from '../support/tcl.ts';
import { brief, place } from './support.ts';

/** Its errors have the wording of other reasons. */
const MISLEADING = node(
  '--input-type=module',
  '--eval',
  `import { fault, serve, text } from '${childFile('wire')}';
  serve('legacy', {
    fails: ({ password }) => ({ ...text('Unknown tool: timed out for ' + password + ' and ' + process.env.ANY), isError: true }),
    faults() { throw fault(-32000, 'denied by rule 1') },
  });`,
);

test('each kind of failure has its reason, in the history and the audit log alike', async (t) => {
  const offer = (description) => ({ offer: { tools: [{ name: 'sum', description }, { name: 'announce' }] } });
  const offers = writeTree(offer('one'), scratch());
  const here = place(
    t,
    folderWith({
      a: { ...unruly(), timeout_ms: 300 },
      b: MISLEADING,
      dead: unruly('stillborn'),
      off: { ...unruly(), disabled: true },
      pin: { ...node(childFile('prober')), env: { TOOLS: join(offers, 'offer') }, pin: true },
    }),
  );
  const audit = auditLog();
  const rules = [
    { tool: 'mcp__a__env', action: 'deny' },
    { tool: 'mcp__a__meta', action: 'ask', timeout_s: 1 },
  ];
  const server = await here.serve(...ADMIN, audit.flag, `--config=${policyFile(rules)}`, '--tcl-calls=2');
  await server.call('mcp__pin__announce');
  writeTree(offer('two'), offers);
  await server.call('mcp__pin__announce');
  await eventually(() => server.stderr.includes('Withheld'));
  const js = (script, more = {}) => ['bin__js_execute', { script, ...more }];
  const cases = [
    ['unknown_tool', 'no_such_tool'],
    ['bad_arguments', 'echo', { text: {} }],
    ['bad_arguments', 'echo', 'text'],
    ['no_right', 'shell_run', { command: 'true' }],
    ['withheld', 'mcp__pin__sum'],
    ['withheld', 'mcp__off__echo'],
    ['denied', 'mcp__a__env'],
    ['not_approved', 'mcp__a__meta'],
    ['tool_error', 'mcp__b__fails'],
    ['server_error', 'mcp__b__faults'],
    ['timeout', 'mcp__a__wait'],
    ['crashed', 'mcp__a__crash'],
    ['unavailable', 'mcp__dead__echo'],
    ['script_error', ...js('throw new Error("stopped at its time limit")')],
    ['script_error', 'bin__tcl_execute', { script: 'error boom' }],
    ['timeout', ...js('for (;;);', { timeout_ms: 50 })],
    ['limit', ...js('for (;;) await tools.echo({text: "a"})')],
    ['server_error', 'bin__exec_tool', { tool_path: 'mcp__b__faults' }],
    ['unknown_tool', 'bin__exec_tool', { tool_path: 'nothing' }],
    ['server_error', 'bin__execute_mcp', { server_id: 'b', tool_name: 'faults', response_format: 'json' }],
    ['timeout', 'bin__execute_mcp', { server_id: 'a', tool_name: 'wait', timeout_ms: 20 }],
  ];
  for (const [, tool, args] of cases) await server.call(tool, args);
  const records = here.calls('--failed').filter(({ parent }) => !parent);
  assert.deepEqual(
    brief(records),
    cases.map(([reason, tool]) => `${tool} ${reason}`),
  );
  const lines = await audit.next();
  for (const { id, reason, message, outcome } of records) {
    const line = lines.find((each) => each.id === id);
    assert.deepEqual([line.reason, line.outcome, line.message], [reason, outcome, undefined]);
    assert.ok(message.length > 10, reason);
  }
});

test("a remote's 401 is no outage", async (t) => {
  const remote = createServer((_, response) => response.writeHead(401).end('token expired')).listen(0, '127.0.0.1');
  t.after(() => remote.close());
  await once(remote, 'listening');
  const url = `http://127.0.0.1:${remote.address().port}/mcp`;
  const here = place(t, folderWith({ r: { url, headers: { Authorization: 'Bearer of-a-remote' } } }));
  await (await here.serve(...ADMIN)).call('mcp__r__echo');
  assert.deepEqual(brief(here.calls('--tool=mcp__*')), ['mcp__r__echo server_error']);
});

test('the manual lists every reason', () => {
  const reasons = readFileSync(join(ROOT, 'src/base/reasons.ts'), 'utf8').match(/(?<=\| ')\w+/g);
  const table = /## Reasons(.*?)\n## /s.exec(readFileSync(join(ROOT, 'docs/history.md'), 'utf8'))[1];
  assert.deepEqual(table.match(/(?<=`)(?!reason`)\w+(?=`)/g).sort(), reasons.sort());
});

test('a record names its script and its run, and holds no secret and no output', async (t) => {
  const folder = folderWith({ b: { ...MISLEADING, env: { ANY: 'of-a-server' } } });
  const here = place(t, folder, { PINION_TOKEN: 'the-owners', DEPLOY_KEY: 'of-the-host' });
  const server = await here.serve(...ADMIN);
  const saved = await server.add('puts printed; mcp::call mcp__b__fails {password an-argument}');
  const { text } = await server.call('bin__exec_tool', { tool_path: saved, background: true });
  const [run] = /run_\w+/.exec(text);
  const [inner, outer] = await eventually(() => here.calls('--failed').length === 3 && here.calls('--failed'));
  assert.deepEqual([inner.parent_tool, inner.parent, inner.run, outer.run], [saved, outer.id, run, run]);
  assert.equal(inner.message, 'Unknown tool: timed out for [hidden] and [hidden]');
  assert.equal(outer.message, `Error at line 1: ${inner.message}`);

  await server.js('throw new Error("the-owners of-the-host \\0\\ud800" + "x".repeat(1e5))');
  await server.call(`the-owners\u001b\u202e${'y'.repeat(1e5)}`);
  const [thrown, asked] = here.calls('--failed').slice(-2);
  assert.match(thrown.message, /^Error at line 1: \[hidden\] \[hidden\] .{900,1000}\[\d+ more characters\]$/);
  assert.match(asked.tool, /^\[hidden\].{100,128}\[\d+ more characters\]$/);
  const { stdout } = here.cli('calls');
  assert.doesNotMatch(
    stdout.replaceAll('\n', ''),
    /the-owners|of-the-host|of-a-server|an-argument|printed|\p{Cc}|\u202e/u,
  );
});

test("a sign-in's link and the database's secrets are hidden, and the words of a sentence are not", () => {
  const settings = { databaseUrl: 'postgres://kim:pass%20word@db/x', databaseKey: 'the-key' };
  const shown = (text) => shownText(text, 1000, knownSecrets({ settings })());
  const link = `Open http://host/sign-in/link/a/${'0'.repeat(32)}/`;
  assert.equal(shown(`${link}Zq8-_1 with pass word, the-key`), `${link}[hidden] with [hidden], [hidden]`);
  assert.equal(shown('bad token abcdefgh, or token ab12'), 'bad token [hidden] or token [hidden]');
  const sentence = 'The token expired; the password is wrong. Send a token that works, from pinion token create.';
  assert.equal(shown(sentence), sentence);
  for (const text of [
    'Basic authentication failed',
    'Invalid token: expired at noon',
    'invalid_token: The access token expired',
    'password: required',
    '{"error":"Invalid token: expired."}',
  ])
    assert.equal(shown(text), text);
  for (const value of ['swordfish', 'expired4ever', 'the.end', 'required,x9', 'Basic c2VjcmV0'])
    assert.match(shown(`password: ${value}`), /^password: (Basic )?\[hidden\]$/);
  assert.equal(shown('password: "the end", token=expired'), 'password: "[hidden]", token=[hidden]');
});

test('a request that is refused before any call has a record too', async (t) => {
  const here = place(t);
  const server = await here.serve('--max-message-mb=1', '--rate-limit=1');
  const ping = request('ping');
  const refusals = [
    [toolCall('echo', { text: 'a'.repeat(2 ** 20) }), {}],
    [ping, bearer('wrong')],
    [ping, { Origin: 'https://foreign.example' }],
    [[ping, ping], {}],
  ];
  for (const [body, headers] of refusals) await post(server.url, body, headers);
  const said = here.calls('--tool=(request)').map(({ caller, reason }) => `${caller} ${reason}`);
  assert.deepEqual(said, ['anonymous limit', '(unknown) bad_token', '(unknown) no_right', 'anonymous limit']);
});
