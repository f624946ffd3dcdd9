import assert from 'node:assert/strict';
import { test } from 'node:test';
import { needsProgram } from '../support/needs.ts';
import { descendantsOf, eventually, isRunning, runPinion, scratch } from '../support/processes.ts';
import { ADMIN, ok, ownServer } from '../support/tcl.ts';

const FULL = { args: [...ADMIN, '--runtime=tcl'], env: { PINION_TOKEN: 'secret', COLOUR: 'red' } };

test('the admin right gets files, processes and packages, but not the token', needsProgram('tclsh'), async (t) => {
  const server = await ownServer(t, FULL);
  const file = `${scratch()}/note`;
  assert.deepEqual(await server.run(`set f [open ${file} w]; puts $f hi; close $f; exec cat ${file}`), ok('hi'));
  assert.deepEqual(
    await server.run('package require http; list $env(COLOUR) [info exists env(PINION_TOKEN)]'),
    ok('red 0'),
  );
  const info = await server.json('tcl_runtime_info', { category_filter: 'network' });
  assert.deepEqual([info.is_safe, info.available_commands], [false, ['socket']]);
});

test('neither a stopped script nor a killed server leaves a process', needsProgram('tclsh'), async (t) => {
  const server = await ownServer(t, FULL);
  const { text } = await server.run('puts [exec sleep 600 &]; exec sleep 600', { timeout_ms: 500 });
  await eventually(() => !isRunning(Number.parseInt(text, 10)));

  await server.run('exec sleep 600 &', { session: 'kept' });
  const started = descendantsOf(server.child.pid);
  assert.ok(started.length >= 3);
  await server.stop();
  await eventually(() => !started.some(isRunning));
});

test('a missing tclsh gets a message that says how to install it', () => {
  const { status, stderr } = runPinion(['--runtime=tcl', 'list'], { env: { PATH: scratch() } });
  assert.equal(status, 1);
  assert.match(stderr, /apt install tcl/);
});
