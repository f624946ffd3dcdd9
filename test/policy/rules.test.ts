// Which calls the rules fit. test/core/rights.test.ts draws the ways to reach a tool at random.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { CallRejected, createPinion, defineTool } from '../../dist/index.cjs';
import { Account, Budget } from '../../src/core/budget.ts';
import { Caller } from '../../src/core/caller.ts';
import { CallContext } from '../../src/core/context.ts';
import { Files } from '../../src/files/files.ts';
import { PathGuard } from '../../src/files/path-guard.ts';
import { StdioCaller } from '../support/callers.ts';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { bearer, metricsOf, post } from '../support/http.ts';
import { request, textOf, toolCall } from '../support/messages.ts';
import { policyFile, withPolicy } from '../support/policy.ts';
import { ROOT, runPinion, scratch, writeTree } from '../support/processes.ts';
import { needsSandbox, SHELL } from '../support/shell.ts';
import { ADMIN, ok, withCalls } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

const deny = (tool, more = {}) => ({ tool, action: 'deny', ...more });
const allow = (tool, more = {}) => ({ tool, action: 'allow', ...more });
const DENIED = /is denied by rule \d+ of the policy/;

describe('rules', { concurrency: 2 }, () => {
  test('the first rule that fits decides, by caller and by argument', async (t) => {
    const folder = writeTree({ 'tokens/ci.json': tokenRecord('ci', 'ci') });
    const rules = [allow('echo', { callers: ['c*', '!cd'] }), deny('ech*', { when: { text: 'rm *' } })];
    const server = await withPolicy(t, rules, { folder });
    assert.deepEqual(await withCalls(server, bearer('ci')).call('echo', { text: 'rm x' }), ok('rm x'));
    assert.deepEqual(await server.call('echo', { text: 'ls' }), ok('ls'));
    const { status, json } = await post(server.url, toolCall('echo', { text: 'rm x' }));
    assert.deepEqual([status, json.result.isError], [200, true]);
    assert.match(textOf(json), /^This call of echo is denied by rule 2 of the policy/);
    assert.deepEqual(
      (await server.audit.next(3)).map((line) => [line.outcome, line.decision, line.rule, line.decided_by]),
      [
        ['ok', 'allowed', `${server.config}, line 2`, 'policy'],
        ['ok', undefined, undefined, undefined],
        ['refused', 'denied', `${server.config}, line 3`, 'policy'],
      ],
    );
    assert.match((await server.js('await tools.echo({text: "rm x"})')).text, DENIED);
    assert.match(await metricsOf(server), /^pinion_policy_denials_total 2$/m);
  });

  test("a rule may go by annotations, with MCP's defaults, in the library too", async (t) => {
    const tool = (name, annotations) => defineTool({ name, annotations, description: '', handler: () => 'ran' });
    const tools = [tool('bare'), tool('reads', { readOnlyHint: true }), tool('adds', { destructiveHint: false })];
    const policy = [deny('*', { annotations: { destructiveHint: true } })];
    const pinion = createPinion({ dataDir: scratch(), tools, policy });
    t.after(pinion.close);
    await assert.rejects(pinion.call('bare'), (error) => error instanceof CallRejected && error.kind === 'denied');
    for (const name of ['reads', 'adds']) assert.equal((await pinion.call(name)).content[0].text, 'ran');
    assert.throws(() => createPinion({ policy: [{ tool: 'a' }] }), /option "policy", rule 1: .*"action"/);
  });

  test('a rule holds under a shortened name, and for the examples of a new tool', async (t) => {
    const server = await withPolicy(t, [], { args: [...ADMIN, '--max-name-length=20', '--list-tools=all'] });
    const name = await server.add('return ran', { name: 'a_rather_long_name' });
    const short = (await server.listed()).find((each) => each.startsWith('user__'));
    for (const pattern of [name, short]) {
      await server.reload([deny(pattern)]);
      for (const written of [name, short]) assert.match((await server.call(written)).text, DENIED);
    }
    await server.reload([deny('echo')]);
    await assert.rejects(server.add('mcp::call echo {text a}', { examples: [{ arguments: {} }] }), DENIED);
  });

  test('a denied call starts no server, whatever its prefix', async (t) => {
    const RECORD = join(scratch(), 'record');
    const named = (id, more) => ({ ...node(childFile('named'), id), env: { RECORD }, auto_start: false, ...more });
    const folder = folderWith({ a: named('a'), b: named('b', { prefix: 'p_' }) });
    const server = await withPolicy(t, [deny(['mcp__a__*', 'mcp__b__secret'])], { folder, args: ADMIN });
    for (const name of ['mcp__a__sum', 'p_secret']) assert.match((await server.call(name)).text, DENIED);
    assert.match((await server.call('bin__execute_mcp', { server_id: 'b', tool_name: 'secret' })).text, DENIED);
    assert.match((await post(server.url, request('resources/read', { uri: 'pinion:a/a://note' }))).body, DENIED);
    assert.match((await post(server.url, request('prompts/get', { name: 'mcp__a__greet' }))).body, DENIED);
    assert.ok(!existsSync(RECORD));
    assert.deepEqual(await server.call('p_sum', { a: 1 }), ok('b sum 1'));
    assert.match((await server.call('p_secret')).text, DENIED);
    assert.equal(readFileSync(RECORD, 'utf8').includes('secret'), false);
  });

  for (const scope of ['shared', 'credential']) {
    test(`a stopped server's tool is judged as the server lists it once started (${scope})`, async (t) => {
      const listed = join(scratch(), 'tools.json');
      const offer = (readOnlyHint) =>
        writeFileSync(listed, JSON.stringify([{ name: 'a', inputSchema: {}, annotations: { readOnlyHint } }]));
      const folder = folderWith({ s: { ...node(childFile('listed'), listed), format: 2, scope } });
      const rules = [deny('mcp__*', { annotations: { readOnlyHint: false } })];
      offer(true);
      const before = await withPolicy(t, rules, { folder, args: ADMIN });
      assert.deepEqual(await before.call('mcp__s__a'), ok('called'));
      await before.stop();
      offer(false);
      const after = await withPolicy(t, rules, { folder, args: ADMIN });
      assert.match((await after.call('mcp__s__a')).text, DENIED);
    });
  }

  test('a path is judged by where it leads, and a search leaves out what may not be read', async (t) => {
    const root = writeTree({ 'private/a.txt': 'word one', 'open/b.txt': 'word two', 'open/.env': 'word three' });
    symlinkSync('../private', join(root, 'open/link'));
    symlinkSync('b.txt', join(root, 'open/c.key'));
    const rules = [
      deny('*', { when: { path: '~/private' } }),
      deny('read_file', { when: { path: ['.env', '*.key'] } }),
    ];
    const server = await withPolicy(t, rules, { args: [...SHELL, '--sandbox=off'], cwd: root, env: { HOME: root } });
    const ways = [
      'private/a.txt',
      'open/../private//a.txt',
      'open/link/a.txt',
      '~/private/a.txt',
      `${root}/private/a.txt`,
    ];
    for (const path of [...ways, 'open/.env', 'open/c.key']) {
      assert.match((await server.call('read_file', { path })).text, DENIED, path);
    }
    assert.match((await server.call('write_file', { path: 'open/link/new/c', content: '' })).text, DENIED);
    assert.deepEqual(await server.call('read_file', { path: 'private/../open/b.txt' }), ok('word two'));
    assert.match((await server.call('read_file', { path: '/etc/hostname' })).text, /outside/);
    const found = 'open/b.txt:1:word two\n[Files that the policy keeps out of this search: 2.]';
    assert.deepEqual(await server.call('search_files', { pattern: 'word' }), ok(found));
    assert.deepEqual(await server.js('return await tools.search_files({pattern: "word"})'), ok(found));
    assert.match((await server.call('search_files', {})).text, /^open\/\.env\n(.*\n)*open\/link\n\[.*: 1\.\]$/);
    await server.call('shell_run', { command: 'cd private' });
    assert.match((await server.call('list_directory')).text, DENIED);
    assert.match((await server.call('read_file', { path: 'a.txt' })).text, DENIED);
  });

  test("a path in a sandbox's own /tmp is judged as its shell sees it", needsSandbox, async (t) => {
    const server = await withPolicy(t, [deny('*', { when: { path: '/tmp/kept' } })], { args: SHELL, cwd: scratch() });
    await server.call('shell_run', { command: 'mkdir /tmp/kept; ln -s kept /tmp/link' });
    assert.match((await server.call('write_file', { path: '/tmp/link/a', content: '' })).text, DENIED);
    assert.equal((await server.call('write_file', { path: '/tmp/a', content: '' })).isError, false);
  });

  test('a link that is swapped in after the verdict leads nowhere', async () => {
    const root = writeTree({ 'open/a': 'open', 'private/a': 'private' });
    const guard = new PathGuard({ root, home: root, own: [], secrets: [], granted: [root] });
    const files = new Files(
      guard,
      () => root,
      () => undefined,
    );
    const context = new CallContext(new Caller(new Account(new Budget(2 ** 30), 'local'), ['shell']));
    const given = { path: 'open/a', content: 'written' };
    const args = files.locateAhead(given, [], context).pin(given, []);
    renameSync(join(root, 'open'), join(root, 'old'));
    symlinkSync('private', join(root, 'open'));
    await assert.rejects(files.read(args, context), /came to lead elsewhere/);
    await assert.rejects(files.write(args, context), /came to lead elsewhere/);
  });

  test('a reload takes all of the rules or none', async (t) => {
    const server = await withPolicy(t, []);
    const isDenied = async () => DENIED.test((await server.call('echo', { text: 'a' })).text);
    assert.equal(await isDenied(), false);
    await server.reload([deny('echo')]);
    assert.equal(await isDenied(), true);
    await server.reload([allow('echo'), { tool: 'a', action: 'block' }]);
    assert.match(server.stderr, /not reloaded.*config\.json, line 3: /);
    assert.equal(await isDenied(), true);
    await server.reload([]);
    assert.equal(await isDenied(), false);
  });

  test('the rules hold for pinion run and for the presets', async (t) => {
    const config = `--config=${policyFile([deny(['echo', 'bin__tcl_execute', 'list_directory'], { callers: 'local' })])}`;
    const { status, stderr } = runPinion([config, 'run', 'echo', 'text=a']);
    assert.deepEqual([status, DENIED.test(stderr)], [1, true]);
    for (const [program, call] of [
      ['tcl-mcp-server', toolCall('bin__tcl_execute', { script: 'list' })],
      ['tree-climber-mcp', toolCall('list_directory', {})],
    ]) {
      const caller = new StdioCaller([join(ROOT, `dist/${program}.cjs`), config, '--sandbox=off']);
      t.after(() => caller.close());
      await caller.handshake('2024-11-05');
      assert.match(JSON.stringify(await caller.ask(call)), DENIED);
    }
  });
});

test('a bad rule stops the start, with its line', () => {
  const { status, stderr } = runPinion([
    'serve',
    '--port=0',
    `--config=${policyFile([allow('a'), deny('a', { wen: {} })])}`,
  ]);
  assert.equal(status, 1);
  assert.match(stderr, /config\.json, line 3: this policy rule is not valid: "wen" is not a key/);
  for (const [rule, problem] of [
    ['echo', /must be an object/],
    [{ action: 'deny' }, /"tool" must be .* missing/],
    [deny('a b'), /"tool" must be/],
    [deny([]), /"tool" must be/],
    [{ tool: 'a', action: 'block' }, /"action" must be allow, deny or ask, not "block"/],
    [deny('a', { callers: 'ci#1234' }), /"callers" must be/],
    [deny('a', { callers: 'ci, cd' }), /"callers" must be/],
    [deny('a', { callers: 'jwt:kim lee' }), /kim%20lee/],
    [deny('a', { when: 'x' }), /"when" must be an object/],
    [deny('a', { when: { a: { b: 'c' } } }), /outer\.inner/],
    [deny('a', { when: { a: [] } }), /has no glob/],
    [deny('a', { when: { a: '!x' } }), /cannot be negated/],
    [deny('a', { when: { a: '[z-a]' } }), /backwards/],
    [deny('a', { when: { a: '{a,b}'.repeat(8) } }), /100 choices/],
    [deny('a', { when: { a: 'a'.repeat(1001) } }), /1000 characters/],
    [deny('a', { annotations: { destructive: true } }), /Did you mean destructiveHint/],
    [deny('a', { elicit: true }), /for a rule that asks/],
    [{ tool: 'a', action: 'ask', timeout_s: 601 }, /from 1 to 600/],
  ]) {
    assert.throws(() => createPinion({ dataDir: scratch(), policy: [rule] }), problem);
  }
  assert.throws(() => createPinion({ dataDir: scratch(), policy: Array(10_001).fill(deny('a')) }), /may be 10000/);
});

test("pinion check gives a call's verdict, and names the rules that look like mistakes", () => {
  const cwd = scratch();
  const config = policyFile([
    allow('write_file', { callers: 'ci' }),
    { tool: 'write_file', action: 'ask', when: { path: 'out/**' } },
    deny(['write_file', 'sbin__mcp_add']),
    deny('write_files'),
    deny('echo', { when: { txt: 'a' } }),
    deny('read_file', { when: { path: '$HOME/a' } }),
  ]);
  const check = (...words) => {
    const { status, stdout, stderr } = runPinion([`--config=${config}`, '--sandbox=off', 'check', ...words], { cwd });
    return `${status} ${stdout || stderr}`;
  };
  const held = `2 Held for approval by rule 2 (ask), at ${config}, line 3.\nThe path leads to ${cwd}/out/a\n`;
  assert.equal(check('write_file', 'path=x/../out/a'), held);
  assert.match(check('write_file', '{"path": "a"}'), /^1 Denied by rule 3/);
  assert.match(check('write_file', 'path=a', '--caller=ci'), /^0 Allowed by rule 1/);
  assert.match(check('sbin__mcp_add'), /^1 Denied by rule 3/);
  assert.equal(check('echo', 'text=a'), '0 Allowed, as no rule fits.\n');
  assert.match(check('mcp_add'), /^1 Denied by rule 3/);
  assert.match(check('bin__js_exceute'), /^1 .*Unknown tool/);
  assert.match(check('exec_tool', 'tool_path=write_file'), /^0 .*\nThe call that it makes gets a verdict of its own/);
  assert.equal(check('ls'), '0 Allowed.\n');
  assert.equal(check('ls -l'), '0 Allowed.\n');
  assert.match(check('git', 'push'), /^1 .*put it in quotes/);
  assert.match(
    check(),
    /^0 .* 6 policy rules\.\n.*line 5 may do nothing.*mean write_file.*\n.*line 6 may do nothing.*"txt".*\n.*not expanded/,
  );
});
