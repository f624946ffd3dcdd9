import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { FOR_HOURS, runsAt, site } from '../runs/site.ts';
import { bearer } from '../support/http.ts';
import { ENGINES } from '../support/needs.ts';
import { eventually } from '../support/processes.ts';
import { button, gone, goTo, IN_CHROMIUM, scriptIn, visit, writeScript } from './page.ts';
import { read, roundRobin } from './reading.ts';

const OWNED = [['--privileged'], { env: { PINION_TOKEN: 'secret' } }];
const region = (page, name) => page.getByRole('region', { name, exact: true });
const tokenOf = (here, ...words) => here.cli('token', 'create', ...words).stdout.trim();

test("nobody without admin reads, cancels or resumes another's run, and an admin lends and borrows no rights", async (t) => {
  const here = site(t);
  const server = await here.serve(...OWNED);
  const [kim, lee] = ['kim', 'lee'].map((name) => tokenOf(here, name, '--rights=basic,gateway'));
  const lesser = tokenOf(here, 'lesser', '--rights=basic,admin');
  const own = runsAt(server, bearer(kim));
  const run = await own.js('await tools.echo({ text: "hunter2" }); throw 1');
  await own.end(run);
  for (const token of [lee, '']) {
    assert.deepEqual((await read(server, 'runs', {}, token)).failed.runs, []);
    for (const action of ['run', 'run-source', 'run-calls', 'run-call', 'resume-run']) {
      assert.match((await read(server, action, { run, key: '/0' }, token)).message, /^There is no run/);
    }
  }
  for (const token of [kim, lesser])
    assert.match((await read(server, 'run-call', { run, key: '/0' }, token)).arguments, /hunter2/);
  assert.equal((await read(server, 'resume-run', { run, script: 'return 1' }, lesser)).status, 403);

  const resumed = await read(server, 'resume-run', { run, script: 'await tools.sbin__schedule_list({})' }, 'secret');
  assert.equal((await own.end(resumed.run)).status, 'failed');
  const { calls } = await read(server, 'run-calls', resumed, kim);
  assert.deepEqual(
    calls.map(({ state }) => state),
    ['refused'],
  );
});

test('the calls that a saved tool makes under a grant are not in the timeline', async (t) => {
  const here = site(t);
  const server = await here.serve(...OWNED);
  const script = 'await tools.mcp__s__write({ id: "hunter2" }); return 1';
  const saved = {
    user: 'kim',
    package: 'p',
    name: 'w',
    description: 'W',
    language: 'js',
    script,
    grants: ['mcp__s__write'],
  };
  await runsAt(server, bearer('secret')).text('sbin__tcl_tool_add', saved);
  const kim = tokenOf(here, 'kim');
  const own = runsAt(server, bearer(kim));
  const run = await own.js('return await tools.user__kim__p__w({})');
  assert.equal((await own.end(run)).text, '1');
  const timeline = await read(server, 'run-calls', { run }, kim);
  assert.equal(timeline.total, 1);
  assert.doesNotMatch(
    JSON.stringify([timeline, await read(server, 'run-call', { run, key: '/0/0' }, kim)]),
    /hunter2|mcp__s/,
  );
});

test("the list says what each run is and why it failed, and has one row for a schedule's like runs", async (t) => {
  const here = site(t);
  const server = await here.serve(...OWNED);
  const run = await server.js('// Export\nconsole.log("noise"); throw new Error("boom")');
  await server.end(run);
  await server.end((await read(server, 'resume-run', { run, script: 'return 1' })).run);
  const schedule = { id: 'bad', cron: '0 0 1 1 *', tool: 'bin__js_execute', arguments: { script: 'throw 1' } };
  await runsAt(server, bearer('secret')).text('sbin__schedule_add', schedule);
  const failed = async (parameters) => (await read(server, 'runs', parameters, 'secret')).failed.runs;
  for (const count of [1, 2, 3]) {
    await read(server, 'run-schedule', { id: 'bad' }, 'secret');
    await eventually(async () => (await failed({ schedule: 'bad' })).length === count);
  }
  const [ticks, script, ...others] = await failed({});
  assert.deepEqual([ticks.schedule, ticks.earlier, others], ['bad', 2, []]);
  assert.match(script.title, /^\/\/ Export console/);
  assert.match(script.failure, /^Error.*boom/);
  assert.match(script.resumed_as, /^run_/);
});

test('the list hides the secrets in a title and a failure, also one that the line ends in', async (t) => {
  const server = await site(t).serve(['--privileged'], { env: { PINION_TOKEN: 'of-the-host' } });
  await server.end(await server.js(`throw new Error("of-the-host password=hunter2 ${'.'.repeat(105)} of-the-host")`));
  const [{ title, failure }] = (await read(server, 'runs', {}, 'of-the-host')).failed.runs;
  for (const line of [title, failure]) assert.match(line, /\[hidden\] password=\[hidden\] \.+ …$/);
});

test('a journal that has lost entries is not shown as if it were whole', async (t) => {
  const here = site(t);
  const server = await here.serve();
  const run = await server.js('await tools.echo({ text: "" })');
  await server.end(run);
  here.edit(run, { entries: 100 });
  assert.match((await read(server, 'run-calls', { run })).message, /cannot be read.*of its 100 entries/);
});

for (const { engine, options } of ENGINES) {
  test(`${engine}: a mended script of 2 MB arrives whole`, options, async (t) => {
    const server = await site(t).serve([], { engine });
    const run = await server.js('throw 1');
    await server.end(run);
    const script = `/* ${'é&\r\n'.repeat(150_000)} */ return 1 + 1`;
    const resumed = await read(server, 'resume-run', { run, script });
    assert.equal((await read(server, 'run-source', resumed)).script, script);
    assert.match((await server.end(resumed.run)).text, /^2\b/);
    assert.equal((await read(server, 'resume-run', { run, script }, 'wrong')).status, 401);
  });
}

describe('in Chromium', IN_CHROMIUM, () => {
  test('behind a round-robin proxy, a failed run of thousands of calls is read, mended and resumed', async (t) => {
    const here = site(t);
    const servers = await Promise.all([here.serve(...OWNED), here.serve(...OWNED)]);
    const script = `await tools.mcp__s__write({ id: 1 });
await Promise.all(Array.from({ length: 2500 }, (_, n) => tools.echo({ text: String(n) })));
await tools.echo({ txet: 'typo' });`;
    const run = await servers[0].js(script);
    await servers[0].end(run);
    const page = await visit(t, await roundRobin(t, servers), { tab: 'runs', token: 'secret' });
    await region(page, 'Failed').getByRole('link', { name: run }).press('Enter');
    await region(page, 'Output')
      .getByText(/line 3.*txet/)
      .waitFor();
    await region(page, 'Script').getByText('mcp__s__write').waitFor();

    const rows = region(page, 'Timeline').getByRole('listitem');
    await page.getByText('1–100 of 2,502').waitFor();
    await rows.first().locator('summary').press('Enter');
    await rows.first().getByText('write 1', { exact: true }).waitFor();
    await button(page, 'Last').click();
    await rows.last().getByText('refused').waitFor();
    await page.getByLabel('Problems (1)').check();
    await eventually(async () => (await rows.count()) === 1);

    await button(page, 'Mend in the editor').click();
    assert.equal(await scriptIn(page), script);
    await writeScript(page, 'await tools.mcp__s__write({ id: 1 }); return "mended"');
    await page.getByRole('button', { name: /^Resume/ }).click();
    const resumed = await eventually(() => here.record(run).resumed_as);
    await page.evaluate(`location.hash = 'runs/${resumed}'`);
    await region(page, 'Output').getByText('mended').waitFor();
    await rows.getByText('recalled').waitFor();
    assert.deepEqual(here.calls(), ['write 1']);
  });

  test('a run shows its call in flight, then in doubt, and the one that awaits approval, and is cancelled', async (t) => {
    const here = site(t, { policy: [{ tool: 'mcp__s__erase', action: 'ask' }] });
    const first = await here.serve(...OWNED);
    const run = await first.js(`console.log('begun');
      await tools.mcp__s__write({ id: 1, until: ${here.gate} }).catch(() => {});
      await tools.mcp__s__erase({ id: 2 }); ${FOR_HOURS}`);
    await here.called('write 1');
    assert.equal((await read(first, 'run-calls', { run })).calls[0].state, 'running');
    first.child.kill('SIGKILL');
    await first.exited;

    const second = await here.serve(...OWNED);
    const page = await visit(t, second, { tab: 'runs', token: 'secret' });
    await region(page, 'Running and waiting').getByRole('link', { name: 'must approve' }).click();
    await region(page, 'In doubt').getByText('mcp__s__write').waitFor();
    await region(page, 'Output').getByText('begun').waitFor();
    await button(page, 'Approve').click();
    await page.getByText(/^It sleeps until (today|tomorrow) at /).waitFor();
    await region(page, 'Timeline').getByText('mcp__s__erase').waitFor();

    page.once('dialog', (dialog) => dialog.accept());
    await button(page, 'Cancel the run').click();
    await gone(button(page, 'Cancel the run'));
    await goTo(page, 'All runs');
    await region(page, 'Done and cancelled').getByRole('link', { name: 'cancelled' }).waitFor();

    await goTo(page, 'Calls');
    const script = `await tools.mcp__s__write({ id: 1, until: ${here.gate} }).catch(() => {}); await tools.mcp__s__erase({ id: 2 })`;
    await page.getByText('Recent calls').waitFor();
    await read(second, 'resume-run', { run, script }, 'secret');
    await page
      .locator('.call')
      .filter({ hasText: /mcp__s__write.*in doubt$/ })
      .first()
      .waitFor();
    await page
      .locator('.call')
      .filter({ hasText: /mcp__s__erase.*recalled$/ })
      .waitFor();
    assert.deepEqual(here.calls(), ['write 1', 'erase 2']);
  });
});
