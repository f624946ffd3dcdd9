// What a local user or a loopback page gets without a token.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { bearer, open, post, readEvents, send } from '../support/http.ts';
import { initialize, request, toolCall } from '../support/messages.ts';
import { withPolicy } from '../support/policy.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

const from = (port) => ({ Origin: `http://localhost:${port}` });

async function serving(t, ...args) {
  const folder = writeTree({ 'tokens/kim.json': tokenRecord('kim', 'kim') });
  const flags = ['--privileged', `--data-dir=${folder}`, ...args];
  const server = await ownServer(t, { args: flags, env: { PINION_TOKEN: 'owner' }, cwd: scratch() });
  return Object.assign(server, { owner: withCalls(server, bearer('owner')), kim: withCalls(server, bearer('kim')) });
}

test('grants need a token, or --anonymous with the granted rights', async (t) => {
  const wrapper = (server) =>
    server.owner.add('mcp::call sbin__tcl_tool_reload {}', { grants: ['sbin__tcl_tool_reload'] });
  const server = await serving(t);
  const name = await wrapper(server);
  assert.match((await server.kim.call(name)).text, /^Reloaded/);
  for (const caller of [server, withCalls(server, from(3000))]) {
    for (const { text } of [await caller.call(name), await caller.js(`return await tools.${name}()`)]) {
      assert.match(text, /grants of .* need a token.* add the admin right to --anonymous/);
    }
  }
  const generous = await serving(t, '--anonymous=basic,admin');
  assert.match((await generous.call(await wrapper(generous))).text, /^Reloaded/);
});

test("no saved tool's source reaches a caller without a token", async (t) => {
  const server = await serving(t);
  const scripts = [
    ['js', 'const key = "hunter2"; null.x;'],
    ['js', 'function hunter2() { throw new Error("no"); }\nhunter2();'],
    ['tcl', 'mcp::call nothing {key hunter2}'],
    ['tcl', 'set given +; expr "{hunter2} eq $given"'],
  ];
  for (const [language, script] of scripts) {
    const tool_path = await server.owner.add(script, { language });
    const seenBy = async (caller) => [
      (await caller.call('bin__inspect_tool', { tool_path })).text,
      (await caller.call(tool_path)).text,
      (await caller.run(`catch {mcp::call ${tool_path} {}}; set ::errorInfo`)).text,
    ];
    for (const text of await seenBy(server.kim)) assert.match(text, /hunter2/);
    for (const text of await seenBy(server)) assert.doesNotMatch(text, /hunter2/);
    assert.match((await server.call(tool_path)).text, /^Error at line 1: ./);
    const opened = await post(new URL(`/console/open-tool?name=${tool_path}`, server.url), {});
    assert.doesNotMatch(opened.body, /hunter2/);
  }
  assert.doesNotMatch((await server.call('bin__search_tools', { query: 'hunter2' })).text, /user__kim/);
  assert.match((await server.js('const own = 1; null.x;')).text, /> const own/);
});

test('origins share no session, and have one limit on sessions between them', async (t) => {
  const server = await serving(t, '--tcl-sessions=3');
  const [one, other, own] = [from(3000), from(3001), { Origin: new URL(server.url).origin }].map((headers) =>
    withCalls(server, headers),
  );
  await one.run('set x one', { session: 's' });
  await server.run('set x direct', { session: 's' });
  assert.deepEqual(await other.run('info exists x', { session: 's' }), ok('0'));
  assert.deepEqual(await one.run('set x', { session: 's' }), ok('one'));
  assert.deepEqual(await own.run('set x', { session: 's' }), ok('direct'));
  const { text } = await withCalls(server, from(3002)).run('set x 1', { session: 'more' });
  assert.match(text, /limit of 3 script sessions/);
  for (let port = 4000; port < 4100; port++)
    assert.deepEqual(await withCalls(server, from(port)).run('list 1'), ok('1'));
  assert.deepEqual(await one.run('set x', { session: 's' }), ok('one'));
});

test('origins share no shell, and have one limit on shells between them', async (t) => {
  const server = await serving(t, '--shell', '--sandbox=off', '--anonymous=basic,shell', '--shell-sessions=2');
  const run = async (port, command) => (await withCalls(server, from(port)).call('shell_run', { command })).text;
  await run(3000, 'WORD=hunter2');
  assert.doesNotMatch(await run(3001, 'echo $WORD'), /hunter2/);
  assert.match(await run(3000, 'echo $WORD'), /hunter2/);
  assert.match(await run(3002, 'true'), /limit of 2 shell sessions/);
});

test('origins have one rate between them, and only so many are kept', async (t) => {
  const slow = await serving(t, '--max-concurrent=1');
  const waiting = toolCall('bin__js_execute', { script: 'await new Promise((go) => setTimeout(go, 25000))' });
  post(slow.url, waiting, from(3000)).catch(() => {});
  await eventually(async () => (await post(slow.url, toolCall('echo', { text: '' }), from(3001))).status === 429);

  const server = await serving(t);
  for (let port = 1; port <= 32; port++) await withCalls(server, from(port)).run('set x 1', { session: 's' });
  assert.match((await withCalls(server, from(33)).run('list 1')).text, /32 origins.*Send a token/);
  assert.deepEqual(await server.run('list 1'), ok('1'));
});

test("one origin cannot end another's MCP session", async (t) => {
  const { url } = await serving(t);
  const { headers } = await post(url, initialize('2025-06-18'), from(3000));
  const session = { 'Mcp-Session-Id': headers['mcp-session-id'] };
  await send(url, { method: 'DELETE', headers: { ...session, ...from(3001) } });
  assert.equal((await post(url, request('ping'), { ...session, ...from(3000) })).status, 200);
});

test("the console shows an origin only its own calls and approvals, and no other credential's load", async (t) => {
  const server = await withPolicy(t, [{ tool: 'echo', action: 'ask' }], { env: { PINION_TOKEN: 'owner' } });
  const watch = async (headers) => {
    const stream = readEvents(await open(new URL('/console/events', server.url), { method: 'GET', headers }));
    t.after(stream.close);
    await eventually(() => stream.events.length > 0);
    return () => stream.events.map(({ data }) => data).join('\n');
  };
  const [one, other] = [await watch(from(3000)), await watch(from(3001))];
  await withCalls(server, bearer('owner')).run('list 1');
  post(server.url, toolCall('echo', { text: 'hunter2' }), from(3000)).catch(() => {});
  await eventually(() => one().includes('hunter2') && one().includes('"name":"echo"'));
  await withCalls(server, from(3001)).js('return 1');
  await eventually(() => other().includes('"name":"bin__js_execute"'));
  const plotted = async (headers) => {
    const response = await fetch(new URL('/console/plots', server.url), { method: 'POST', headers });
    return (await response.json()).result.structuredContent.whole.calls;
  };
  assert.deepEqual([await plotted(from(3001)), await plotted(bearer('owner'))], [1, 2]);
  assert.doesNotMatch(other(), /hunter2|"name":"echo"/);
  assert.equal((await server.approvals.list())[0].origin, 'http://localhost:3000');
});
