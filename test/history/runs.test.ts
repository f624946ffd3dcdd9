import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { FOR_HOURS, runsAt, site } from '../runs/site.ts';
import { bearer } from '../support/http.ts';
import { eventually } from '../support/processes.ts';

const caught = (here, id = 1) => `await tools.mcp__s__write({id: ${id}, until: ${here.gate}}).catch(() => {});`;
const writes = (here) => JSON.parse(here.cli('calls', '--json', '--tool=mcp__s__write').stdout);

async function assertOneRecord(here, run, reason, cause) {
  const records = await eventually(() => writes(here).length > 0 && writes(here));
  assert.deepEqual(
    records.map((record) => [record.run, record.outcome, record.reason]),
    [[run, 'error', reason]],
  );
  assert.match(records[0].message, /may have had its effect/);
  assert.match(records[0].message, cause);
}

describe("a run's write that ends in doubt has one record", { concurrency: 2 }, () => {
  const passedOn = (here) =>
    `await tools.bin__exec_tool({tool_path: 'mcp__s__write', params: {id: 1, until: ${here.gate}}}).catch(() => {});`;
  for (const [how, write] of Object.entries({ direct: caught, 'passed on': passedOn })) {
    test(`after kill -9, from the journal alone, however many lives follow (${how})`, async (t) => {
      const here = site(t);
      const first = await here.serve();
      const run = await first.js(`${write(here)} await tools.mcp__s__read({id: 2, until: ${here.gate}});`);
      await here.called('write 1');
      // Any other write would have its line in the data folder by then.
      await sleep(700);
      await first.stop();
      assert.ok(!readdirSync(here.folder, { recursive: true }).includes('running-calls/history'));
      const second = await here.serve();
      await here.called('read 2');
      await assertOneRecord(here, run, 'interrupted', /killed/);
      await second.stop();
      here.openGate();
      assert.equal((await (await here.serve()).end(run)).status, 'done');
      await assertOneRecord(here, run, 'interrupted', /killed/);
    });
  }

  test('when its token is revoked', async (t) => {
    const here = site(t);
    const token = here.cli('token', 'create', 'kim', '--rights=basic,gateway').stdout.trim();
    const run = await runsAt(await here.serve(), bearer(token)).js(caught(here));
    await here.called('write 1');
    here.cli('token', 'revoke', 'kim');
    await eventually(() => here.record(run).status === 'cancelled');
    await assertOneRecord(here, run, 'interrupted', /revoked/);
    assert.match(here.cli('calls', '--caller=kim').stdout, /mcp__s__write/);
  });

  test('at its time limit', async (t) => {
    const here = site(t);
    const server = await here.serve();
    await server.end(await server.js('await tools.mcp__s__read({id: 0})'));
    const run = await server.js(caught(here), { timeout_ms: 2000 });
    await server.end(run);
    await assertOneRecord(here, run, 'timeout', /time limit of 2000 ms/);
  });

  test('when a script in it is stopped, and the run goes on', async (t) => {
    const here = site(t);
    const server = await here.serve();
    await server.end(await server.js('await tools.mcp__s__read({id: 0})'));
    const inner = JSON.stringify({ script: caught(here), timeout_ms: 1500 });
    const run = await server.js(`await tools.bin__js_execute(${inner}).catch(() => {}); ${FOR_HOURS}`);
    await here.asleep(run);
    await server.result('bin__run_cancel', { run });
    await server.end(run);
    await assertOneRecord(here, run, 'cancelled', /cancelled/);
  });
});

test('the table says who has denied a call', async (t) => {
  const here = site(t, { policy: [{ tool: 'mcp__s__write', action: 'ask' }] });
  const server = await here.serve();
  const answer = server.result('mcp__s__write', { id: 1 });
  const [, id] = await eventually(() => /waits for approval (\w+)/.exec(server.stderr));
  here.cli('approvals', 'deny', id);
  await answer;
  assert.match(here.cli('calls', '--tool=mcp__*').stdout, /denied +by cli:\S+: This call/);
});
