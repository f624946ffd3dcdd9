// Runs and schedules among instances that die, differ, or lose their database. The soak does the same at random.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runsAt, site, sleeping } from '../runs/site.ts';
import { databaseProxy, needsPostgres } from '../support/postgres.ts';
import { eventually, scratch } from '../support/processes.ts';
import { withCalls } from '../support/tcl.ts';
import { machines, withClock } from './machines.ts';

const EACH_SECOND = '* * * * * *';
const write = (id) => `await tools.mcp__s__write({id: ${id}});`;
const HELD = 'await tools.mcp__s__read({id: 0, until: "gate"});';

describe('runs', { concurrency: 3 }, () => {
  test(
    "a dead instance's run goes on where the config file says the same, with no write made twice",
    needsPostgres,
    async (t) => {
      const cluster = await machines(t);
      const [a, b, other] = await Promise.all([
        cluster.serve({ env: withClock(3_600_000) }),
        cluster.serve({ env: withClock(-3_600_000) }),
        cluster.serve({ config: { policy: [{ tool: 'mcp__s__write', action: 'deny' }] } }),
      ]);
      const run = await a.runs.js(`${write(1)} ${HELD} ${sleeping(100)} ${write(2)} return "end"`, {
        timeout_ms: 600_000,
      });
      await cluster.called('read 0');
      await a.stop();
      cluster.openGate();
      assert.deepEqual([(await other.runs.end(run)).text, (await b.runs.look(run)).status], ['end', 'done']);
      assert.deepEqual(cluster.calls(), ['write 1', 'read 0', 'read 0', 'write 2']);
    },
  );

  test('a run begins, and wakes, in the instance that has its shell', needsPostgres, async (t) => {
    const cluster = await machines(t);
    const args = ['--shell', '--sandbox=off', `--filesystem-root=${scratch()}`];
    const [a, b] = await Promise.all([cluster.serve({ args }), cluster.serve({ args }), cluster.serve({ args })]);
    const start = (session) => {
      const shell = (command) => `(await tools.shell_run({session: "${session}", command: "${command}"}))`;
      return a.runs.js(`${shell('X=kept')}; ${sleeping(3000)} return ${shell('echo $X')}.output.trim()`);
    };
    for (const run of await Promise.all([...'abcd'].map(start))) assert.equal((await a.runs.end(run)).text, 'kept');
    const later = await b.runs.js('return (await tools.shell_run({session: "a", command: "echo $X"})).output.trim()');
    assert.equal((await b.runs.end(later)).text, 'kept');
  });

  test('a run that no instance takes up says what it needs', needsPostgres, async (t) => {
    const cluster = await machines(t);
    const [run] = /run_\w+/.exec((await cluster.cli('run', 'js_execute', 'script=1', 'background=true')).stdout);
    const shown = async () => JSON.parse((await cluster.cli('runs', 'show', run, '--json')).stdout);
    await eventually(async () => (await shown()).status === 'waiting');
    assert.match((await shown()).reason, /only in a Pinion with its own config file/);
  });

  test('a run pauses while the database is away, and then goes on with nothing in doubt', needsPostgres, async (t) => {
    const cluster = await machines(t);
    const proxy = await databaseProxy(cluster.url);
    t.after(proxy.close);
    const a = await cluster.serve({ env: { PINION_DATABASE_URL: proxy.url } });
    const run = await a.runs.js(`await tools.mcp__s__write({id: 1, until: "gate"}); ${write(2)} return "end"`);
    await cluster.called('write 1');
    proxy.refuse();
    cluster.openGate();
    await eventually(() => /database/.test(a.stderr));
    assert.match((await a.call('bin__run_wait', { run })).text, /database/);
    assert.deepEqual(cluster.calls(), ['write 1']);
    proxy.restore();
    await eventually(() => /is back/.test(a.stderr));
    assert.equal((await a.runs.end(run)).text, 'end');
    assert.deepEqual(cluster.calls(), ['write 1', 'write 2']);
    assert.doesNotMatch(a.stderr, /\n\s+at /);
  });

  test('each tick fires once, on machines whose clocks and config paths differ', needsPostgres, async (t) => {
    const script = 'await tools.mcp__s__write({id: Date.now()})';
    const cluster = await machines(t, {
      schedules: { s: { cron: EACH_SECOND, tool: 'bin__js_execute', arguments: { script } } },
    });
    const servers = await Promise.all([-90_500, 0, 90_500].map((skewMs) => cluster.serve({ env: withClock(skewMs) })));
    await eventually(() => cluster.calls().length >= 5);
    const times = (await servers[0].runs.list()).map(({ created_at }) => Date.parse(created_at));
    assert.ok(
      times.every((time) => Math.abs(time - Date.now()) < 60_000),
      String(times),
    );
    assert.ok(times.length <= (Math.max(...times) - Math.min(...times)) / 1000 + 2.5, String(times));
    const { schedules } = JSON.parse((await cluster.cli('schedule', 'list', '--json')).stdout);
    assert.deepEqual(
      schedules.map(({ id }) => id),
      ['s'],
    );
  });

  test("a machine with another PINION_TOKEN leaves the first one's runs alone", needsPostgres, async (t) => {
    const cluster = await machines(t);
    const [a, b] = await Promise.all([cluster.serve(), cluster.serve({ env: { PINION_TOKEN: 'next' } })]);
    const run = await a.runs.js(`${sleeping(2500)} return "end"`);
    assert.equal((await runsAt(b, { Authorization: 'Bearer next' }).end(run)).text, 'end');
  });

  test("a server that lets no anonymous caller in leaves another's anonymous schedules and runs alone", async (t) => {
    const here = site(t);
    const open = withCalls(await here.serve(['--privileged', '--anonymous=basic,gateway,admin']));
    await open.call('sbin__schedule_add', { id: 'x', cron: EACH_SECOND, tool: 'mcp__s__put', arguments: { id: 1 } });
    const run = await runsAt(open).js(`${HELD} return "end"`);
    await here.called('read 0');
    await open.stop();
    const closed = await here.serve(['--privileged', '--anonymous=none'], { env: { PINION_TOKEN: 'own' } });
    const asOwner = runsAt(closed, { Authorization: 'Bearer own' });
    await eventually(async () => /settings that let anonymous in/.test(await asOwner.text('bin__run_list')));
    assert.equal(JSON.parse(await asOwner.text('sbin__schedule_list')).schedules.length, 1);
    here.openGate();
    const before = here.calls().filter((call) => call === 'put 1').length;
    assert.equal((await (await here.serve()).end(run)).text, 'end');
    await eventually(() => here.calls().filter((call) => call === 'put 1').length > before);
  });

  for (const [first, status] of [
    ['', 'done'],
    ['await tools.shell_run({command: "true"});', 'cancelled'],
  ]) {
    test(`a declared tick's run whose shell root has gone is ${status}, and the ticks go on`, async (t) => {
      const script = `${first} ${HELD} ${write(1)}`;
      const here = site(t, { schedules: { s: { cron: EACH_SECOND, tool: 'bin__js_execute', arguments: { script } } } });
      const withShell = await here.serve(['--shell', '--sandbox=off', `--filesystem-root=${scratch()}`]);
      await here.called('read 0');
      await withShell.stop();
      const runs = () => JSON.parse(here.cli('runs', 'list', '--json').stdout).runs;
      const [{ run }] = runs();
      here.openGate();
      await here.serve();
      await eventually(() => here.record(run).status === status);
      await eventually(() => runs().length > 1);
    });
  }
});
