import assert from 'node:assert/strict';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { StdioCaller } from '../support/callers.ts';
import { folderWith, gateway, unruly } from '../support/gateway.ts';
import { post, send } from '../support/http.ts';
import { request, tcl, textOf } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { descendantsOf, eventually, isRunning, PINION, runPinion, scratch, writeTree } from '../support/processes.ts';
import { NEEDS_WORKER, ok, ownServer, withCalls } from '../support/tcl.ts';

const get = (server, path) => send(new URL(path, server.url), { method: 'GET' });
const shows = (server, pattern) =>
  eventually(async () => pattern.test((await get(server, '/metrics')).body), String(pattern));

for (const { engine, options } of ENGINES) {
  test(`SIGTERM drains calls, then stops children and shells on ${engine}`, options, async (t) => {
    const args = [
      '--shell',
      '--sandbox=off',
      '--anonymous=basic,gateway,shell',
      `--data-dir=${folderWith({ a: unruly('stubborn') })}`,
    ];
    const server = await ownServer(t, { engine, args, cwd: scratch() });
    await server.call('shell_run', { command: 'sleep 600 &' });
    await server.call('mcp__a__pid');
    const family = descendantsOf(server.child.pid);
    const running = server.run('after 800; mcp::call mcp__a__echo {text drained}');
    await shows(server, /^pinion_requests_running 1/m);
    server.child.kill('SIGTERM');
    assert.deepEqual(await running, ok('drained'));
    assert.deepEqual(await server.exited, [0, null]);
    await eventually(() => !family.some(isRunning));
  });
}

test('a call that outlasts the drain is told that it was stopped', async (t) => {
  const caller = new StdioCaller([...PINION, '--drain-s=0']);
  t.after(() => caller.close());
  const call = tcl('puts go; after 20000', {}, { progressToken: 1 });
  const reply = caller.ask(call);
  await eventually(() => caller.notified('notifications/progress').length);
  caller.server.child.kill('SIGTERM');
  assert.match(textOf(await reply), /cancelled/);
  assert.deepEqual(await caller.server.exited, [0, null]);
});

test('SIGHUP takes up a good config, and refuses a bad one with its line', async (t) => {
  const path = join(writeTree({ 'config.json': '{}' }), 'config.json');
  const server = await ownServer(t, { args: [`--config=${path}`], env: { JOURNAL_STREAM: '1:2' } });
  const reload = (config, logged) => {
    writeFileSync(path, config);
    server.child.kill('SIGHUP');
    return eventually(() => logged.test(server.stderr));
  };
  const fromApp = async () => (await post(server.url, request('ping'), { Origin: 'https://app.example' })).status;
  assert.equal(await fromApp(), 403);
  await reload(
    '{"allow-origin": "https://app.example", "tcl-timeout-ms": 50, "shell": true}',
    /^<6>reloaded.*restart: shell\.$/m,
  );
  assert.match((await server.run('while 1 {}')).text, /limit of 50 ms/);
  await reload('{\n"anonymous": "none",\n"port": "many"}', /^<3>.*old ones stay.*line 3/m);
  await reload('{"anonymous": "admin"}', /old ones stay.*which is off/);
  assert.equal(await fromApp(), 200);
});

test('the audit log says who called what, through scripts too, and holds no secret', async (t) => {
  const path = join(scratch(), 'audit.jsonl');
  const server = await ownServer(t, { args: [`--audit-log=${path}`], env: { PINION_TOKEN: 'secret' } });
  await withCalls(server, { Authorization: 'Bearer secret' }).run(
    'mcp::call echo {text secret}; mcp::call sbin__tcl_tool_reload',
  );
  await server.call('secret');
  const text = await eventually(() => readFileSync(path, 'utf8').includes('anonymous') && readFileSync(path, 'utf8'));
  const entries = text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    entries.map(({ caller, tool, outcome, depth }) => [caller, tool, outcome, depth]),
    [
      ['PINION_TOKEN', 'echo', 'ok', 1],
      ['PINION_TOKEN', 'sbin__tcl_tool_reload', 'refused', 1],
      ['PINION_TOKEN', 'bin__tcl_execute', 'error', 0],
      ['anonymous', '(unknown)', 'refused', 0],
    ],
  );
  assert.ok(entries[2].duration_ms > 0 && Date.parse(entries[2].time) && !text.includes('secret'));

  renameSync(path, `${path}.1`);
  server.child.kill('SIGHUP');
  await eventually(() => server.stderr.includes('reloaded'));
  await server.run('list');
  await eventually(() => readFileSync(path, 'utf8').includes('bin__tcl_execute'));
});

test('SIGHUP opens the audit log again even if the config has a mistake', async (t) => {
  const config = join(writeTree({ 'config.json': '{}' }), 'config.json');
  const audit = auditLog();
  const server = await ownServer(t, { args: [`--config=${config}`, audit.flag] });
  renameSync(audit.path, `${audit.path}.1`);
  writeFileSync(config, '{');
  server.child.kill('SIGHUP');
  await eventually(() => server.stderr.includes('old ones stay'));
  await server.run('list');
  assert.equal((await audit.next())[0].tool, 'bin__tcl_execute');
});

test('metrics count by tool, and need a credential where calls do', async (t) => {
  const server = await gateway(t, { a: unruly() });
  await server.run(`${NEEDS_WORKER}; error boom`);
  await server.run('list');
  for (const name of ['made"up\n', 'another']) await server.call(name);
  const { body } = await get(server, '/metrics');
  for (const line of [
    'pinion_tool_calls_total{tool="bin__tcl_execute"} 2',
    'pinion_tool_errors_total{tool="bin__tcl_execute"} 1',
    'pinion_tool_duration_seconds_bucket{tool="bin__tcl_execute",le="+Inf"} 2',
    'pinion_tool_calls_total{tool="(unknown)"} 2',
    'pinion_child_up{server="a"} 1',
    'pinion_tcl_workers 1',
  ]) {
    assert.ok(body.split('\n').includes(line), line);
  }
  assert.match(body, /^(# (HELP|TYPE) .*\n|\w+(\{.*\})? [\d.e-]+\n)+$/);
  const closed = await ownServer(t, { args: ['--anonymous=none'] });
  assert.deepEqual([(await get(closed, '/metrics')).status, (await get(closed, '/healthz')).status], [401, 200]);
});

test('doctor says what is wrong and how to mend it', () => {
  assert.equal(runPinion(['doctor']).status, 0);
  const folder = writeTree(
    { 'tools/broken.json': '{' },
    folderWith({ good: unruly(), bad: { command: 'no-such-program' } }),
  );
  const { status, stdout } = runPinion(['doctor', `--data-dir=${folder}`], { env: { PATH: scratch() } });
  assert.equal(status, 1);
  for (const line of [
    /^warn +tclsh .*apt install tcl/m,
    /^warn +sandbox .*apt install bubblewrap/m,
    /^FAIL +data folder .*broken.json/m,
    /^FAIL +server bad .*ENOENT/m,
    /^ok +server good/m,
  ]) {
    assert.match(stdout, line);
  }
});
