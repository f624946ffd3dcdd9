// What runs in a sandbox cannot see the processes outside it.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { childFile, gateway, node } from '../support/gateway.ts';
import { scratch } from '../support/processes.ts';
import { needsSandbox, SHELL, shellOf } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

const PINION_COMMAND = /pinion\.cjs.serve/;

test("a sandboxed shell does not see Pinion's process", needsSandbox, async (t) => {
  const commandsSeen = async (sandbox) => {
    const server = await ownServer(t, { cwd: scratch(), args: [...SHELL, `--sandbox=${sandbox}`] });
    return (await shellOf(server).run(`tr '\\0' ' ' < /proc/${server.child.pid}/cmdline`)).output;
  };
  assert.match(await commandsSeen('off'), PINION_COMMAND);
  assert.doesNotMatch(await commandsSeen('require'), PINION_COMMAND);
});

test("a confined child does not see Pinion's process", needsSandbox, async (t) => {
  const prober = node(childFile('prober'));
  const server = await gateway(t, { free: prober, confined: { format: 2, ...prober, confine: {} } });
  const seenBy = async (id, pid) => (await server.call(`mcp__${id}__read`, { path: `/proc/${pid}/cmdline` })).text;
  assert.match(await seenBy('free', server.child.pid), PINION_COMMAND);
  assert.match(await seenBy('confined', 'self'), /prober/);
  assert.doesNotMatch(await seenBy('confined', server.child.pid), PINION_COMMAND);
});
