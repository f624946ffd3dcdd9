import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { createPinion, defineTool } from '../../dist/index.cjs';
import { auditLog } from '../support/audit.ts';
import { HttpCaller, StdioCaller } from '../support/callers.ts';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { BOTH, bearer, metricsOf, open, post, readEvents } from '../support/http.ts';
import { MODERN, modern, notification, request, textOf, toolCall } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { oauthTokens } from '../support/oauth.ts';
import { approvalsOn, policyFile, withPolicy } from '../support/policy.ts';
import { eventually, PINION, scratch, start, writeTree } from '../support/processes.ts';
import { ERAS, overHttp } from '../support/relay.ts';
import { needsSandbox, shellOf } from '../support/shell.ts';
import { ADMIN, ok, withCalls } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

const ASK = { tool: 'echo', action: 'ask', when: { text: 'ask*' } };
const decisionOf = ({ outcome, decision, decided_by }) => `${outcome} ${decision} ${decided_by}`;
const nextDecision = async ({ audit }) => decisionOf((await audit.next()).find(({ approval }) => approval));
/** Waits until the call has waited for longer than this. */
const outlast = ({ asked_at }, ms) => eventually(() => Date.now() > Date.parse(asked_at) + ms);

describe('approvals', { concurrency: 3 }, () => {
  test('a call is held until a person answers, on whichever instance it waits', async (t) => {
    const one = await withPolicy(t, [ASK]);
    const two = await withPolicy(t, [ASK], { folder: one.folder });
    const { cli, waiting } = one.approvals;
    assert.equal((await cli('list')).stdout, 'No call waits for approval.\n');
    const approved = one.call('echo', { text: 'ask 1' });
    await waiting();
    const denied = two.call('echo', { text: 'ask 2' });
    const [{ id, asked_at, expires_at, ...rest }, second] = await waiting(2);
    assert.deepEqual(rest, {
      caller: 'anonymous',
      tool: 'echo',
      arguments: { text: 'ask 1' },
      rule: `${one.config}, line 2`,
    });
    assert.equal(Date.parse(expires_at) - Date.parse(asked_at), 600_000);
    assert.match(await metricsOf(one), /^pinion_approvals_pending 1$/m);

    assert.equal((await cli('deny', second.id)).status, 0);
    assert.match((await denied).text, /denied by the person/);
    assert.equal(await nextDecision(two), 'refused denied cli:kim');
    await cli('approve', id);
    assert.deepEqual(await approved, ok('ask 1'));
    const [line] = await one.audit.next();
    assert.deepEqual([decisionOf(line), line.approval], ['ok approved cli:kim', id]);
    assert.match((await cli('approve', id)).stderr, /No call waits/);
    assert.match(await metricsOf(one), /^pinion_approvals_total\{decision="approved"\} 1$/m);
  });

  test('what is shown is exact, and cannot drive a terminal', async (t) => {
    const server = await withPolicy(t, [ASK], { args: ADMIN });
    const args = '{"text":"ask\\u001b[2J\\u009b\\u202e\\u200b\\nTool: x","_n":12345678901234567890,"_in":[1.50]}';
    const message = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${args}}}`;
    const reply = post(server.url, message);
    await server.approvals.waiting();
    for (const flags of [[], ['--json']])
      assert.ok((await server.approvals.cli('list', ...flags)).stdout.includes(args));
    await server.approvals.answer('deny');
    await reply;

    const name = await server.add(
      '# \u001b[2J\nmcp::call -json bin__exec_tool {{"tool_path":"echo","params":{"text":"ask"}}}',
    );
    const result = server.js(`return await tools.${name}({})`);
    const [view] = await server.approvals.waiting();
    assert.equal(view.script_of, name);
    assert.match(
      (await server.approvals.cli('list')).stdout,
      /^ +\| # \\u001b\[2J\n +\| mcp::call -json bin__exec_tool/m,
    );
    await server.approvals.answer('approve');
    assert.match((await result).text, /"text":"ask"/);
  });

  test('no answer, a cancelled call, a revoked token and a shutdown each mean no', async (t) => {
    const folder = writeTree({ 'tokens/ci.json': tokenRecord('ci', 'ci') });
    const rules = [{ ...ASK, when: { text: 'brief' }, timeout_s: 1 }, ASK];
    const server = await withPolicy(t, rules, { folder, args: ['--drain-s=600'] });
    assert.match((await server.call('echo', { text: 'brief' })).text, /nobody answered in time/);
    assert.equal(await nextDecision(server), 'refused expired (timeout)');

    const caller = new HttpCaller(server.url);
    const call = modern(toolCall('echo', { text: 'ask' }));
    caller.tell(call);
    await server.approvals.waiting();
    caller.cancel(call);
    assert.match(await nextDecision(server), / cancelled \(caller\)$/);

    const revoked = withCalls(server, bearer('ci')).call('echo', { text: 'ask' });
    await server.approvals.waiting();
    rmSync(join(folder, 'tokens/ci.json'));
    assert.match((await revoked).text, /credential has ended/);
    assert.match(await nextDecision(server), / cancelled \(revoked\)$/);

    const twice = server.run('catch {mcp::call echo {text ask}}; mcp::call echo {text ask}');
    await server.approvals.waiting();
    server.child.kill('SIGTERM');
    assert.match((await twice).text, /cancelled before it had any/);
    await server.exited;
    assert.equal(await nextDecision(server), 'refused cancelled (shutdown)');
    assert.deepEqual(await server.approvals.list(), []);
  });

  test('an approved call is refused if its path, its tool or the rules have changed', async (t) => {
    const cwd = writeTree({ 'other/keep': '' });
    const rules = [{ tool: ['write_file', 'user__*'], action: 'ask' }];
    const args = ['--shell', '--privileged', '--anonymous=basic,shell,admin', '--sandbox=off'];
    const server = await withPolicy(t, rules, { args, cwd });
    const afterChange = async (name, given, change) => {
      const result = server.call(name, given);
      await server.approvals.waiting();
      await change();
      await server.approvals.answer('approve');
      return (await result).text;
    };
    const write = { path: 'out/a', content: 'new' };
    assert.match(
      await afterChange('write_file', write, () => symlinkSync('other', join(cwd, 'out'))),
      /lead elsewhere/,
    );
    assert.ok(!existsSync(join(cwd, 'other/a')));
    assert.match(await afterChange('write_file', write, () => {}), /^Success/);
    assert.equal(readFileSync(join(cwd, 'other/a'), 'utf8'), 'new');
    const name = await server.add('return old', { name: 'same' });
    const replace = () =>
      server.call('sbin__tcl_tool_add', {
        user: 'kim',
        package: 'test',
        name: 'same',
        description: 'A',
        script: 'return new',
        replace: true,
      });
    assert.match(await afterChange(name, {}, replace), /tool was changed/);
    assert.match(await afterChange(name, {}, () => server.reload([{ tool: '*', action: 'deny' }])), /denied by rule 1/);
  });

  test("a tool's file is shown as it is now, and may not change while its call waits", async (t) => {
    const cwd = writeTree({ 'tools/bin/job.tcl': 'return first' });
    const rewrite = (script) => writeTree({ 'tools/bin/job.tcl': script }, cwd);
    const server = await withPolicy(t, [ASK, { tool: 'bin__job', action: 'ask' }], { args: ADMIN, cwd });
    await server.call('bin__discover_tools');
    const changed = server.call('bin__job');
    await server.approvals.waiting();
    rewrite('mcp::call echo {text ask}');
    await server.approvals.answer('approve');
    assert.match((await changed).text, /tool was changed/);

    const result = server.call('bin__job');
    await server.approvals.answer('approve');
    assert.equal((await server.approvals.answer('approve')).script, 'mcp::call echo {text ask}');
    assert.deepEqual(await result, ok('ask'));
    rmSync(join(cwd, 'tools'), { recursive: true });
    assert.match((await server.call('bin__job')).text, /^Error: .*job\.tcl/);
  });

  test('an interrupted pinion run leaves its line in the audit log, with the time that it waited', async () => {
    const folder = scratch();
    const audit = auditLog();
    const flags = [`--data-dir=${folder}`, `--config=${policyFile([ASK])}`, audit.flag];
    const run = start([...PINION, ...flags, 'run', 'echo', 'text=ask']);
    await approvalsOn(folder).waiting();
    run.child.kill('SIGINT');
    assert.deepEqual(await run.exited, [null, 'SIGINT']);
    const [line] = await audit.next();
    assert.deepEqual([decisionOf(line), line.duration_ms > 0], ['refused cancelled (shutdown)', true]);
  });

  test("a token's OAuth clients share its limit on waiting calls", async (t) => {
    const options = { env: { PINION_TOKEN: 'owner' }, args: ['--public-url=https://mcp.example.com'] };
    const server = await withPolicy(t, [ASK], options);
    const client = withCalls(server, bearer((await oauthTokens(server.url, 'owner')).access_token));
    const calls = Array.from({ length: 100 }, () => client.call('echo', { text: 'ask' }));
    await server.approvals.waiting(100);
    assert.match((await withCalls(server, bearer('owner')).call('echo', { text: 'ask' })).text, /100 calls waiting/);
    server.child.kill('SIGTERM');
    await Promise.all(calls);
  });

  test('in the library and in pinion run, what runs is what was approved', async (t) => {
    const dataDir = scratch();
    const tools = [defineTool({ name: 'show', description: '', handler: (args) => JSON.stringify(args) })];
    const pinion = createPinion({ dataDir, tools, policy: [{ tool: 'show', action: 'ask' }] });
    t.after(pinion.close);
    const approvals = approvalsOn(dataDir);
    const args = { list: ['shown'] };
    const result = pinion.call('show', args);
    await approvals.waiting();
    args.list.push('unseen');
    await approvals.answer('approve');
    assert.equal((await result).content[0].text, '{"list":["shown"]}');
    await assert.rejects(pinion.call('show', JSON.parse(`{"a":${'['.repeat(200)}${']'.repeat(200)}}`)), /100 deep/);

    const run = start([...PINION, `--data-dir=${dataDir}`, `--config=${policyFile([ASK])}`, 'run', 'echo', 'text=ask']);
    const printed = text(run.child.stdout);
    const { id } = await approvals.answer('approve');
    assert.deepEqual([await printed, (await run.exited)[0]], ['ask\n', 0]);
    assert.ok(run.stderr.includes(id));
  });

  test('each credential may have only so many calls waiting, and they count in the budget', async (t) => {
    const server = await withPolicy(t, [ASK], { env: { PINION_TOKEN: 'owner' } });
    const used = async () => Number(/^pinion_memory_used_bytes (\d+)/m.exec(await metricsOf(server))[1]);
    const call = (caller) => caller.call('echo', { text: 'ask'.padEnd(10_000) });
    const calls = Array.from({ length: 101 }, () => call(server));
    assert.match((await Promise.race(calls)).text, /100 calls waiting/);
    calls.push(call(withCalls(server, bearer('owner'))));
    await server.approvals.waiting(101);
    assert.ok((await used()) > 101 * 50_000);
    server.child.kill('SIGTERM');
    await Promise.all(calls);
  });

  test('a caller on stdio is told why it waits, and may cancel', async (t) => {
    const folder = scratch();
    const caller = new StdioCaller([...PINION, `--data-dir=${folder}`, `--config=${policyFile([ASK])}`]);
    t.after(() => caller.close());
    await caller.handshake('2025-11-25');
    await caller.ask(request('logging/setLevel', { level: 'info' }));
    const call = toolCall('echo', { text: 'ask' }, { progressToken: 'p' });
    caller.tell(call);
    const [{ id }] = await approvalsOn(folder).waiting();
    await eventually(() => caller.notified('notifications/progress')[0]?.message.includes(id));
    assert.match(caller.notified('notifications/message')[0].data, /waits for a person's approval/);
    caller.tell(notification('notifications/cancelled', { requestId: call.id }));
    await approvalsOn(folder).waiting(0);
  });

  test('a long wait over HTTP becomes a stream, even with no progress token', async (t) => {
    const server = await withPolicy(t, [ASK]);
    const response = await open(server.url, { headers: BOTH, body: toolCall('echo', { text: 'ask' }) });
    assert.equal(response.headers['content-type'], 'text/event-stream');
    const { events } = readEvents(response);
    await server.approvals.answer('approve');
    assert.equal(textOf(JSON.parse((await eventually(() => events[0])).data)), 'ask');
  });

  const TCL = 'set n 41; set said [mcp::call echo {text ask}]; list $said [incr n]';
  const UNPARKABLE =
    'lsort -command {apply {{a b} {set ::said [mcp::call echo {text ask}]; return 0}}} {1 2}; list $said 42';
  const LIMIT_MS = 3000;
  for (const [runtime, options] of [
    ['wasm', {}],
    ['tcl', needsProgram('tclsh')],
  ]) {
    test(`a script's clock stops while it waits, and it goes on from there (${runtime})`, options, async (t) => {
      const folder = folderWith({ a: node(childFile('named'), 'a') });
      const rules = [ASK, { tool: 'mcp__a__sum', action: 'ask' }];
      const server = await withPolicy(t, rules, { folder, args: [...ADMIN, `--runtime=${runtime}`] });
      await server.call('sbin__mcp_connect', { server_id: 'a' });
      const limit = { timeout_ms: LIMIT_MS };
      const results = [
        server.run(TCL, limit),
        server.run(UNPARKABLE, limit),
        server.js('let n = 41; return [await tools.echo({text: "ask"}), ++n].join(" ")', limit),
        server.js(`return await tools.bin__tcl_execute({script: ${JSON.stringify(TCL)}})`, limit),
      ];
      const relayed = server.call('bin__execute_mcp', { server_id: 'a', tool_name: 'sum', params: { a: 1 }, ...limit });
      const views = await server.approvals.waiting(5);
      assert.equal(views.filter(({ script }) => script === TCL).length, 2);
      await outlast(views.at(-1), LIMIT_MS + 1200);
      for (const { id } of views) await server.approvals.cli('approve', id);
      assert.deepEqual(await Promise.all(results), Array(4).fill(ok('ask 42')));
      assert.deepEqual(await relayed, ok('a sum 1'));
    });
  }

  test('a wait for a person gives a script no free time to compute', async (t) => {
    const server = await withPolicy(t, [ASK]);
    const ask = 'tools.echo({text: "ask"}).catch(() => {}); await tools.echo({text: "a"});';
    const spin = 'for (const end = Date.now() + 50; Date.now() < end; );';
    for (const script of [
      `${ask} for (;;);`,
      `${ask} for (;;) { ${spin} await new Promise((go) => setTimeout(go, 1)) }`,
      `${ask} for (;;) await mcp.call("bin__js_execute", {script: "${spin}"})`,
    ]) {
      assert.match((await server.js(script, { timeout_ms: 500 })).text, /time limit of 500 ms/, script);
    }
    const endless = server.run('mcp::call echo {text ask}; while 1 {}', { timeout_ms: 2000 });
    await server.approvals.answer('approve');
    assert.match((await endless).text, /time limit of 2000 ms/);
  });

  for (const era of ERAS) {
    test(`a ${era} caller is asked itself only where the rule allows it`, async (t) => {
      const server = await withPolicy(t, [{ ...ASK, when: { text: 'own*' }, elicit: true }, ASK]);
      const answers = [];
      const client = await overHttp(t, server, {
        era,
        capabilities: { elicitation: {} },
        answer: () => answers.shift(),
      });
      answers.push({ action: 'accept', content: { approve: true } });
      assert.equal(await client.text('echo', { text: 'own' }), 'own');
      assert.equal(await nextDecision(server), 'ok approved elicitation');
      assert.match(client.asked[0].params.message, /anonymous\n.*echo\n.*\{"text":"own"\}/);
      for (const no of [{ action: 'accept', content: {} }, { action: 'decline' }]) {
        answers.push(no);
        assert.match(await client.text('echo', { text: 'own' }), /denied by the person/);
      }
      answers.push({ action: 'cancel' });
      const dismissed = client.text('echo', { text: 'own' });
      await eventually(() => answers.length === 0);
      await server.approvals.answer('approve');
      assert.equal(await dismissed, 'own', 'a host with nobody to ask leaves the call waiting');
      answers.push({ action: 'accept', content: { approve: true } }, { action: 'decline' });
      const script =
        'return (await Promise.allSettled([1, 2].map((n) => tools.echo({text: "own" + n})))).map((each) => each.status).sort()';
      assert.deepEqual(await client.json('bin__js_execute', { script }), ['fulfilled', 'rejected']);
      assert.ok(client.asked.at(-1).params.message.includes(script));

      const unable = await overHttp(t, server, { era });
      const results = [client.text('echo', { text: 'ask' }), unable.text('echo', { text: 'own' })];
      for (const { id } of await server.approvals.waiting(2)) await server.approvals.cli('approve', id);
      assert.deepEqual([await Promise.all(results), client.asked.length], [['ask', 'own'], 6]);
    });

    test(`the official client answers in the ${era} era, unless the command line is first`, async (t) => {
      const server = await withPolicy(t, [{ ...ASK, elicit: true }]);
      const versionNegotiation = { mode: era === 'modern' ? { pin: MODERN } : 'legacy' };
      const client = new Client(
        { name: 'test', version: '1' },
        { capabilities: { elicitation: {} }, versionNegotiation },
      );
      let beforeAnswer = async () => {};
      client.setRequestHandler('elicitation/create', async () => {
        await beforeAnswer();
        return { action: 'accept', content: { approve: true } };
      });
      await client.connect(new StreamableHTTPClientTransport(new URL(server.url)));
      t.after(() => client.close());
      const call = async () => (await client.callTool({ name: 'echo', arguments: { text: 'ask' } })).content[0].text;
      assert.equal(await call(), 'ask');
      beforeAnswer = () => server.approvals.answer('deny');
      assert.match(await call(), /denied by the person/);
    });
  }

  /** Holds a call, lets a tool try to approve it, and checks that it still waits. */
  async function tryToApprove(server, attempt) {
    const held = server.call('echo', { text: 'ask' });
    const [{ id }] = await server.approvals.waiting();
    await attempt([...PINION, `--data-dir=${server.folder}`, 'approvals', 'approve', id]);
    assert.equal((await server.approvals.answer('deny')).id, id);
    assert.match((await held).text, /denied by the person/);
  }

  test('a sandboxed shell and a confined server cannot see the socket', needsSandbox, async (t) => {
    const args = ['--shell', '--privileged', '--anonymous=basic,shell,gateway,admin', '--allow-all-paths'];
    const server = await withPolicy(t, [ASK], { args, cwd: scratch() });
    const sockets = join(server.folder, 'approvals');
    await tryToApprove(server, async (words) => {
      assert.ok(existsSync(sockets));
      assert.deepEqual(await shellOf(server).brief(`test -e ${sockets}`), [1, '']);
      assert.equal((await shellOf(server).brief(`${process.execPath} ${words.join(' ')}`))[0], 1);
      assert.match((await server.call('list_directory', { path: sockets })).text, /is denied/);
      const out = scratch();
      const script = `test -e ${sockets}; echo $? > ${out}/seen`;
      await server.call('sbin__mcp_add', {
        id: 'a',
        name: 'a',
        command: 'sh',
        args: ['-c', script],
        confine: { write: [out] },
      });
      await server.call('sbin__mcp_connect', { server_id: 'a' });
      await eventually(() => existsSync(`${out}/seen`) && readFileSync(`${out}/seen`, 'utf8') === '1\n');
    });
  });

  test('the command refuses to run for an unsandboxed shell, or as a server', async (t) => {
    const args = ['--shell', '--privileged', '--anonymous=basic,shell,gateway,admin', '--sandbox=off'];
    const server = await withPolicy(t, [ASK], { args, cwd: scratch() });
    await tryToApprove(server, async (words) => {
      const [status, output] = await shellOf(server).brief(`env -i ${process.execPath} ${words.join(' ')}`);
      assert.deepEqual([status, /are for a person/.test(output)], [1, true]);
      await server.call('sbin__mcp_add', { id: 'a', name: 'a', ...node(...words), max_retries: 0 });
      await server.call('sbin__mcp_connect', { server_id: 'a' });
      assert.match((await server.call('sbin__mcp_info', { server_id: 'a' })).text, /are for a person/);
    });
  });
});
