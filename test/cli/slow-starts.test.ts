import assert from 'node:assert/strict';
import { test } from 'node:test';
import { folderWith, unruly } from '../support/gateway.ts';
import { scratch } from '../support/processes.ts';
import { pinion } from '../support/sign-in.ts';

test("a command sees a server's slow first start through, and asks for no second try of a call that it made", async () => {
  const installing = unruly('installing');
  const [added, called] = await Promise.all([
    pinion(scratch(), 'mcp', 'add', 'a', 'A', '--', installing.command, ...installing.args),
    pinion(folderWith({ a: installing }), 'run', 'mcp__a__pid'),
  ]);
  assert.match(added.stdout, /added with \d+ tools/);
  assert.match(called.stdout, /^\d+\n$/);
  assert.equal(called.stderr, '');
});

test("without a policy, check does not take an unknown tool's name for a shell command", async () => {
  const { stdout, stderr } = await pinion(scratch(), 'check', 'mcp__a__write');
  assert.equal(stdout, '');
  assert.match(stderr, /Unknown tool/);
});
