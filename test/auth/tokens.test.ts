import assert from 'node:assert/strict';
import { chownSync, cpSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer, EVENTS, open, post, readEvents } from '../support/http.ts';
import { request, tcl, toolCall } from '../support/messages.ts';
import { ENGINES, needsRoot } from '../support/needs.ts';
import { eventually, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ok, withCalls } from '../support/tcl.ts';
import { tokenRecord, withTokens } from '../support/tokens.ts';

/** Whoever may start a run has these too. */
const RUN_TOOLS = ['bin__run_cancel', 'bin__run_list', 'bin__run_wait'];

test('a token is printed alone, stored hashed, and has its rights at once', async (t) => {
  const server = await withTokens(t);
  const { stdout, stderr } = server.cli('create', 'ci', '--rights', 'basic,shell');
  assert.match(stdout + stderr, /^pinion_[\w-]{43}\n$/);
  const token = stdout.trim();
  const caller = withCalls(server, bearer(token));
  assert.deepEqual(await caller.run('expr 1'), ok('1'));
  assert.match((await caller.call('sbin__tcl_tool_reload')).text, /needs the admin right/);
  assert.match((await caller.call('shell_run')).text, /which is off/);
  assert.equal((await post(server.url, request('ping'), bearer(`${token}x`))).status, 401);
  assert.ok(
    !(readFileSync(join(server.folder, 'tokens/ci.json'), 'utf8') + server.cli('list', '--json').stdout).includes(
      token,
    ),
  );
  assert.match(server.cli('list').stdout, /^ci +basic,shell +\* +never$/m);
  for (const words of [
    ['create', 'ci'],
    ['create', '../x'],
    ['create', 'x', '--rights=root'],
    ['create', 'x', '--expires=soon'],
    ['create', 'x', '--tools=* !echo'],
    ['create', 'x', '--tools=*,!'],
    ['revoke', 'x'],
  ]) {
    assert.equal(server.cli(...words).status, 1, words.join(' '));
  }
});

test('tokens stored in format 1 still work', async (t) => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-1/tokens'), join(folder, 'tokens'), { recursive: true });
  assert.deepEqual(await withCalls(await withTokens(t, { folder }), bearer('example')).listed(), ['echo']);
});

test('tokens stored in format 2 still work', async (t) => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-2/tokens'), join(folder, 'tokens'), { recursive: true });
  const caller = withCalls(await withTokens(t, { folder }), bearer('example'));
  assert.deepEqual(await caller.listed(), ['bin__js_execute', ...RUN_TOOLS, 'bin__tcl_execute']);
});

test('! denies wherever it stands, and only such a token takes format 2', async (t) => {
  const server = await withTokens(t);
  for (const [name, tools, mayEcho, mayRun, format] of [
    ['last', '*,!ec*', false, true, 2],
    ['first', '!echo, echo, bin__*', false, true, 2],
    ['alone', '!bin__*', true, false, 2],
    ['none', 'echo', true, false, 1],
  ]) {
    const caller = withCalls(server, bearer(server.create(name, '--tools', tools)));
    const outcomes = [await caller.call('echo', { text: 'a' }), await caller.run('list')];
    assert.deepEqual(
      outcomes.map(({ refused }) => !refused),
      [mayEcho, mayRun],
      tools,
    );
    assert.equal(JSON.parse(readFileSync(join(server.folder, `tokens/${name}.json`), 'utf8')).format, format);
  }
});

test('a short name in --tools is warned of with its whole name, and a real name is not', () => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-1/tools'), join(folder, 'tools'), { recursive: true });
  const create = (name, tools) => runPinion([`--data-dir=${folder}`, 'token', 'create', name, '--tools', tools]);
  const { status, stdout, stderr } = create('short', '!tcl_execute,!sum,twice');
  assert.equal(status, 0);
  assert.match(stdout, /^pinion_\S+\n$/);
  assert.match(stderr, /"!tcl_execute" in --tools denies nothing.* with !bin__tcl_execute\./);
  assert.match(stderr, /"!sum" in --tools denies nothing.* with !user__kim__num__sum\./);
  assert.match(stderr, /"twice" in --tools allows nothing.* with user__USER__PACKAGE__twice or/);
  assert.equal(create('real', 'echo,!shell_run,f_*,mcp__a__b').stderr, '');
  assert.match(create('empty', '').stderr, /--tools is empty, so the token can call nothing/);
});

test("a mistake in a token's file is reported by its key", async (t) => {
  const folder = writeTree({
    'tokens/keys.json': tokenRecord('keys', 'keys', {
      tool: ['echo'],
      expires: '2020-01-01',
      rights: ['basic', 'shel'],
    }),
    'tokens/text.json': tokenRecord('text', 'text', { tools: 'bin__*' }),
    'tokens/time.json': tokenRecord('time', 'time', { expires_at: 'soon' }),
  });
  const server = await withTokens(t, { folder });
  assert.deepEqual(await withCalls(server, bearer('keys')).run('expr 1'), ok('1'));
  assert.equal((await post(server.url, request('ping'), bearer('text'))).status, 401);
  const listed = server.cli('list').stderr;
  for (const report of [
    /keys.json: the key "tool" is unknown, and has no effect. Did you mean tools\?/,
    /keys.json: the key "expires" is unknown.* Did you mean expires_at\?/,
    /keys.json: the right "shel" is unknown.* Did you mean shell\?/,
    /text.json was not loaded.*its "tools" must be a list/,
    /time.json: "expires_at" is not a time/,
  ]) {
    assert.match(listed, report);
    await eventually(() => report.test(server.stderr), String(report));
  }
});

test('--tools holds for lists, scripts and bin__exec_tool', async (t) => {
  const server = await withTokens(t);
  const caller = withCalls(server, bearer(server.create('few', '--tools', 'bin__*exec*')));
  assert.deepEqual(await caller.listed(), ['bin__exec_tool', 'bin__js_execute', ...RUN_TOOLS, 'bin__tcl_execute']);
  for (const result of [
    await caller.call('echo'),
    await caller.run('mcp::call echo {text a}'),
    await caller.call('bin__exec_tool', { tool_path: 'echo' }),
  ]) {
    assert.match(result.text, /not among the --tools/);
  }
});

for (const { engine, options } of ENGINES) {
  test(`revoking and expiry end open streams and running calls on ${engine}`, options, async (t) => {
    const server = await withTokens(t, { engine });
    for (const more of [[], ['--expires=3s']]) {
      const headers = bearer(server.create('brief', ...more));
      const stream = readEvents(await open(server.url, { method: 'GET', headers: { ...headers, ...EVENTS } }));
      const running = post(server.url, tcl('after 600000', { timeout_ms: 600_000 }), headers);
      await eventually(async () =>
        /^pinion_requests_running 1/m.test(await (await fetch(new URL('/metrics', server.url), { headers })).text()),
      );
      if (more.length === 0) server.cli('revoke', 'brief');
      await eventually(() => stream.closed);
      assert.match((await running).json.error.message, /^This credential has ended/);
      assert.equal((await post(server.url, request('ping'), headers)).status, 401);
    }
  });

  test(`each credential has its own limits on ${engine}`, options, async (t) => {
    const server = await withTokens(t, { engine, args: ['--rate-limit=5', '--max-concurrent=1'] });
    const [one, other] = [bearer(server.create('one')), bearer(server.create('other'))];
    const burst = await Promise.all(
      Array.from({ length: 40 }, () => post(server.url, toolCall('echo', { text: 'a' }), one)),
    );
    const refused = burst.find(({ status }) => status === 429);
    assert.equal(refused.headers['retry-after'], '1');
    assert.match(refused.json.error.message, /5 requests a second/);
    const pair = await Promise.all([0, 1].map(() => post(server.url, tcl('after 500'), other)));
    assert.deepEqual(pair.map(({ status }) => status).sort(), [200, 429]);
    await eventually(async () => (await post(server.url, request('ping'), one)).status === 200);
  });
}

test("a token belongs to the data folder's owner, even when root makes it", needsRoot, () => {
  const folder = scratch();
  const owner = 12345;
  chownSync(folder, owner, process.getgid());
  runPinion([`--data-dir=${folder}`, 'token', 'create', 'a']);
  assert.deepEqual(
    ['tokens', 'tokens/a.json'].map((path) => statSync(join(folder, path)).uid),
    [owner, owner],
  );
});
