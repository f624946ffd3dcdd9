import assert from 'node:assert/strict';
import { test } from 'node:test';
import { writeTree } from '../support/processes.ts';
import { ADMIN, newTool, ok, ownServer } from '../support/tcl.ts';

const ENDLESS = 'after 1000000';

test("a saved tool has a time limit of its own, and a call's comes first", async (t) => {
  const server = await ownServer(t, { args: [...ADMIN, '--tcl-timeout-ms=2000'] });
  const short = await server.add(ENDLESS, { timeout_ms: 30 });
  assert.match((await server.call(short)).text, /time limit of 30 ms/);
  assert.match((await server.call(short, { timeout_ms: 40 })).text, /time limit of 40 ms/);
  assert.match((await server.run(`mcp::call ${short} {timeout_ms 50}`)).text, /time limit of 50 ms/);
  assert.match((await server.call(short, { timeout_ms: 'soon' })).text, /timeout_ms must be a whole number from 1/);

  const long = await server.add('after 2100; list done', { timeout_ms: 60_000 });
  assert.deepEqual(await server.call(long), ok('done'));

  const declaring = await server.add('after 20; set timeout_ms', {
    parameters: [{ name: 'timeout_ms', type: 'integer' }],
  });
  assert.deepEqual(await server.call(declaring, { timeout_ms: 1 }), ok('1'));

  const add = async (more) => (await server.call('sbin__tcl_tool_add', newTool(ENDLESS, more))).text;
  // On a busy machine, part of the time has passed before the script begins.
  assert.match(await add({ timeout_ms: 30, examples: [{}] }), /Example 1 failed: .*time limit of (30|[12]?\d) ms/);
  assert.match(await add({ timeout_ms: 600_001 }), /timeout_ms.*600000/);
});

test("a tool's file names its limit with @timeout_ms", async (t) => {
  const cwd = writeTree({
    'tools/bin/slow.tcl': `# @timeout_ms 30\n${ENDLESS}`,
    'tools/bin/odd.tcl': '# @timeout_ms 5s\nlist',
  });
  const server = await ownServer(t, { cwd });
  assert.match((await server.call('bin__discover_tools')).text, /Skipped tools\/bin\/odd.tcl: timeout_ms must be/);
  assert.match((await server.call('bin__slow')).text, /time limit of 30 ms/);
});
