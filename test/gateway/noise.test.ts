import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gateway, unruly } from '../support/gateway.ts';
import { eventually } from '../support/processes.ts';
import { ok } from '../support/tcl.ts';

test("a child's stray lines are skipped, and its answer still arrives", async (t) => {
  const server = await gateway(t, { u: unruly('noisy') });
  assert.deepEqual(await server.call('mcp__u__chatter'), ok('done'));
  assert.ok(server.stderr.length < 10_000);
});

test('a child that announces a change after every list is asked less and less often', async (t) => {
  const server = await gateway(t, { u: unruly('noisy') });
  await server.call('mcp__u__storm');
  await eventually(() => server.stderr.includes('keeps sending list_changed'));
  assert.ok(Number((await server.call('mcp__u__lists')).text) < 25);
});
