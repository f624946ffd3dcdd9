import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { FolderHistory } from '../../src/store/folder/history.ts';
import { entry } from '../store/history-contract.ts';
import { auditLog } from '../support/audit.ts';
import { StdioCaller } from '../support/callers.ts';
import { bearer, post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { approvalsOn, policyFile } from '../support/policy.ts';
import { needsPostgres, newDatabase } from '../support/postgres.ts';
import { eventually, PINION, scratch } from '../support/processes.ts';
import { ADMIN } from '../support/tcl.ts';
import { as, brief, place, total } from './support.ts';

const DAY = 86_400_000;

for (const [store, options, envOf] of [
  ['a folder', {}, async () => ({})],
  ['PostgreSQL', needsPostgres, async () => ({ PINION_DATABASE_URL: await newDatabase() })],
]) {
  test(`records of servers, stdio and commands outlast kill -9, on ${store}`, options, async (t) => {
    const env = await envOf();
    const here = place(t, scratch(), env);
    const servers = await Promise.all([here.serve(), here.serve()]);
    const host = new StdioCaller([...PINION, `--data-dir=${here.folder}`], env);
    for (const [index, server] of servers.entries()) await server.call(`http${index}`);
    host.tell(toolCall('stdio'));
    await eventually(() => here.calls().length === 3);
    await Promise.all([host.close(), ...servers.map((server) => server.stop())]);
    here.cli('run', 'command');
    here.token('ci');
    const expected = ['http0', 'http1', 'stdio', 'command'].map((tool) => `${tool} unknown_tool`);
    assert.deepEqual(brief(here.calls()), [...expected, '(token create) ok']);
  });
}

test('a success is not recorded, and even a first failure is stored before its answer', async (t) => {
  const here = place(t);
  const server = await here.serve();
  await server.call('echo', { text: 'hello' });
  await server.js('await tools.echo({text: "hello"})');
  assert.ok(!existsSync(join(here.folder, 'history')));
  await server.call('nothing');
  await server.stop();
  assert.deepEqual(brief(here.calls()), ['nothing unknown_tool']);
});

test('changes are recorded with who made them, also in the audit log', async (t) => {
  const here = place(t);
  const audit = auditLog();
  const config = policyFile([{ tool: 'echo', action: 'ask' }]);
  const server = await here.serve(...ADMIN, `--config=${config}`);
  const secret = here.token('ci', '--rights=basic,admin', audit.flag);
  assert.deepEqual(brief(await audit.next()), ['(token create) ok']);
  const saved = await as(server, secret).add('list', { examples: [{ arguments: {} }] });
  const asking = as(server, secret).call('echo', { text: 'private' });
  const { id } = await approvalsOn(here.folder).answer('approve');
  await asking;
  here.cli('token', 'list');
  here.cli('token', 'revoke', 'nobody');
  const rotated = here.cli('token', 'rotate', 'ci').stdout.trim();
  here.cli('token', 'revoke', 'ci');
  here.cli('mcp', 'add', 'a', 'A', '--disabled', '--env=ANY=private', '--', 'true');
  const said = ({ caller, tool, message, decided_by }) => `${caller.split('#')[0]} ${tool} ${message ?? decided_by}`;
  assert.deepEqual(
    here.calls().map(said).sort(),
    [
      'cli:kim (token create) ci --rights basic,admin',
      `ci sbin__tcl_tool_add ${here.calls('--tool=sbin__*')[0].message}`,
      `cli:kim (approvals approve) ${id}`,
      'ci echo cli:kim',
      'cli:kim (token rotate) ci',
      'cli:kim (token revoke) ci',
      'cli:kim (mcp add) a A true',
    ].sort(),
  );
  const { stdout } = here.cli('calls');
  assert.ok(stdout.includes(saved) && ![secret, rotated, 'private'].some((text) => stdout.includes(text)), stdout);
});

test("a flood of failures or of bad tokens is counted exactly, and the others' records stay", async (t) => {
  const here = place(t);
  const [ann, bob] = [here.token('ann'), here.token('bob')];
  const audit = auditLog();
  const server = await here.serve(audit.flag, '--tcl-calls=10000');
  await as(server, bob).call('before');
  const flood = 'for (let n = 0; n < 6000; n++) await mcp.call("made_up_" + n, {}).catch(() => {})';
  await as(server, ann).js(`${flood}; await tools.echo({}).catch(() => {})`, { timeout_ms: 60_000 });
  const guess = () => post(server.url, toolCall('echo'), bearer('wrong'));
  for (let round = 0; round < 15; round++) await Promise.all(Array.from({ length: 100 }, guess));
  await as(server, bob).call('after');
  server.child.kill('SIGTERM');
  await server.exited;
  assert.deepEqual(brief(here.calls('--caller=bob')), ['before unknown_tool', 'after unknown_tool']);
  assert.deepEqual(brief(here.calls('--caller=ann', '--tool=echo')), ['echo bad_arguments']);
  const refusals = (await audit.next()).filter(({ reason }) => reason === 'bad_token');
  for (const [records, count] of [
    [here.calls('--caller=ann'), 6001],
    [here.calls('--tool=(request)'), 1500],
    [refusals, 1500],
  ]) {
    assert.equal(total(records), count);
    assert.ok(records.length < 1400, `${records.length} records`);
  }
});

test('records wait while the history cannot be written, and no call fails for it', async (t) => {
  const here = place(t);
  const obstacle = join(here.folder, 'history');
  writeFileSync(obstacle, '');
  const server = await here.serve();
  for (const name of ['one', 'two']) assert.match((await server.call(name)).text, /Unknown tool/);
  assert.match(here.cli('run', 'three').stderr, /could not be written: 1/);
  rmSync(obstacle);
  await eventually(() => here.calls().length === 2);
  assert.equal(server.stderr.match(/history is held/g).length, 1);
});

test('pinion calls filters, says what it leaves out, and refuses what it cannot read', (t) => {
  const here = place(t);
  const folder = join(here.folder, 'history');
  assert.deepEqual([here.calls(), here.cli('calls').stdout], [[], `No record in ${folder} fits.\n`]);
  new FolderHistory(folder).append([
    entry(40 * DAY, { tool: 'expired' }),
    entry(3 * DAY, { tool: 'old' }),
    entry(7_200_000, { tool: 'change', outcome: 'ok' }),
    entry(0, { tool: 'bobs', caller: 'bob#2' }),
  ]);
  const yesterday = new Date(Date.now() - DAY).toISOString();
  for (const [flags, tools] of [
    ['--limit=9', 'old change bobs'],
    ['--failed', 'old bobs'],
    ['--caller=ann', 'old change'],
    ['--tool=*o*', 'old bobs'],
    ['--since=1h', 'bobs'],
    [`--since=${yesterday} --until=1h`, 'change'],
  ]) {
    assert.deepEqual(
      here.calls(...flags.split(' ')).map(({ tool }) => tool),
      tools.split(' '),
    );
  }
  assert.match(here.cli('calls', '--limit=2').stderr, /the newest 2/);
  assert.match(here.cli('calls', '--since=1y').stderr, /only 30 days/);
  for (const flag of ['--since=soon', '--since=2030-13-01', '--until=1', '--limit=0', '--limit=x', '--caller=']) {
    const { status, stderr } = here.cli('calls', flag);
    assert.ok(status === 1 && stderr.startsWith(`pinion: ${flag.split('=')[0]} `), stderr);
  }
  appendFileSync(join(folder, readdirSync(folder).sort().at(-2)), 'rubbish\n');
  assert.match(here.cli('calls').stderr, /damaged .*: 1\./);
  const [expired] = readdirSync(folder).sort();
  here.cli('run', 'nothing');
  assert.ok(!existsSync(join(folder, expired)));
});
