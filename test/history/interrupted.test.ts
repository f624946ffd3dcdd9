import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { descendantsOf, eventually, isRunning } from '../support/processes.ts';
import { ADMIN } from '../support/tcl.ts';
import { brief, place } from './support.ts';

const INTERRUPTED = ['bin__js_execute interrupted', 'mcp__a__wait interrupted'];

/** A server in the middle of a script, which waits for a tool that is not read-only. */
async function busyServer(t) {
  const here = place(t, folderWith({ a: unruly() }));
  const audit = auditLog();
  const server = await here.serve(...ADMIN, audit.flag);
  server.js('await tools.mcp__a__pid(); await tools.mcp__a__wait()', { timeout_ms: 60_000 }).catch(() => {});
  await eventually(async () => /"waiting": ?1/.test((await server.call('mcp__a__status')).text));
  const failures = () =>
    readFileSync(audit.path, 'utf8')
      .match(/.*"reason".*/g)
      ?.map((line) => JSON.parse(line)) ?? [];
  const isClean = () => readdirSync(join(here.folder, 'running-calls/audit')).length === 0;
  return { here, audit, server, failures, isClean };
}

test('a call that is running at kill -9 gets its one line then, in the file that is current', async (t) => {
  const { here, audit, server, failures, isClean } = await busyServer(t);
  renameSync(audit.path, `${audit.path}.1`);
  server.child.kill('SIGHUP');
  await eventually(() => server.stderr.includes('reloaded') && existsSync(audit.path));
  here.cli('run', 'echo', 'text=a', audit.flag);
  assert.deepEqual(failures(), []);
  await server.stop();
  await eventually(isClean);
  const [script, call] = failures();
  assert.deepEqual(brief(failures()), INTERRUPTED);
  assert.deepEqual([call.parent, call.outcome, call.depth], [script.id, 'error', 1]);
  assert.doesNotMatch(readFileSync(`${audit.path}.1`, 'utf8'), /interrupted|mcp__a__wait/);
});

test('the history gets a long write that is running at kill -9, with no flag, and not one that has ended', async (t) => {
  const here = place(t, folderWith({ a: unruly('talkative') }));
  const server = await here.serve(...ADMIN);
  await server.call('mcp__a__pause', { ms: 700 });
  server.js('await tools.mcp__a__wait()', { timeout_ms: 60_000 }).catch(() => {});
  const folder = join(here.folder, 'running-calls/history');
  await eventually(() => existsSync(folder) && readdirSync(folder, { recursive: true }).length === 2);
  assert.deepEqual(here.calls(), []);
  await server.stop();
  assert.deepEqual(brief(here.calls()), ['mcp__a__wait interrupted']);
  assert.deepEqual([here.calls()[0].parent_tool, readdirSync(folder)], ['bin__js_execute', []]);
});

test('the audit log gets that line at the next start, if every process was killed', async (t) => {
  const { here, audit, server, failures, isClean } = await busyServer(t);
  const family = descendantsOf(server.child.pid);
  for (const pid of family) {
    if (readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('flock')) process.kill(pid, 'SIGKILL');
  }
  await server.stop();
  await eventually(() => !family.some(isRunning));
  assert.deepEqual(failures(), []);
  for (const _ of [1, 2]) here.cli('run', 'js_execute', 'script=1', audit.flag);
  assert.deepEqual([brief(failures()), isClean()], [INTERRUPTED, true]);
});
