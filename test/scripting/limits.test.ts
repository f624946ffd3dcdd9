import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HttpCaller } from '../support/callers.ts';
import { modern, tcl } from '../support/messages.ts';
import { eventually, serve } from '../support/processes.ts';
import { NEEDS_WORKER, sharedServer, withCalls } from '../support/tcl.ts';

const server = sharedServer({ args: ['--tcl-memory-mb=64', '--tcl-output-kb=64'] });

async function assertStopped(script, pattern, more = {}) {
  const { text, isError } = await server.run(script, more);
  assert.equal(isError, true, script);
  assert.match(text, pattern, script);
  assert.equal((await server.run('after 1; expr {1 + 1}')).text, '2');
}

/** Starts a script that never ends, and returns the way to cancel it. */
async function occupy(url, script = 'while 1 {}') {
  const caller = new HttpCaller(url);
  void caller.tell(modern(tcl(`puts started; ${script}`, { timeout_ms: 600_000 }, { progressToken: 1 })));
  await eventually(() => caller.inbox.length > 0);
  return () => caller.close();
}

test('no way of spinning or waiting outlasts the time limit', async () => {
  for (const script of [
    'while 1 {}',
    'while 1 {catch {while 1 {}}}',
    'try {while 1 {}} finally {while 1 {}}',
    'after 1000000',
    'after 1000000 {set x 1}; vwait x',
    'set n 7; expr {$n**(2**24)}',
    'string match [string repeat *a 40]b [string repeat a 80]',
  ]) {
    await assertStopped(`puts begun; ${script}`, /^begun\nError: .*time limit of 400 ms/, { timeout_ms: 400 });
  }
});

test('a memory bomb is stopped, and the memory comes back', async () => {
  await server.run('after 1');
  const before = server.status('VmRSS');
  for (const script of [
    'set s x; while 1 {catch {append s $s}}',
    'lrepeat 100000000 x',
    'while 1 {lappend l [incr i]}',
  ]) {
    // On a busy machine the usual time limit could come first.
    await assertStopped(script, /memory limit of 64 MB.*--tcl-memory-mb/, { timeout_ms: 600_000 });
  }
  await eventually(() => server.status('VmRSS') < before + 40 * 1024, 'the memory is returned');
});

test('output is limited, whether printed or returned', async () => {
  await assertStopped('while 1 {catch {puts 0123456789}}', /^0123456789\n.{0,4100}output limit of 64 KB/s);
  await assertStopped('string repeat x 70000', /output limit/);
  await assertStopped('puts [string repeat x 40000]; string repeat x 40000', /output limit/);
  assert.equal((await server.run('string repeat x 65536')).text.length, 65_536);
});

test('deep recursion and exit are errors', async () => {
  await assertStopped('proc f {} f; f', /too many nested evaluations/);
  await assertStopped('interp recursionlimit {} 100000000; proc f {} f; f', /memory limit|stack overflow/);
  await assertStopped('eval [string repeat {[} 200000]', /stack overflow/);
  await assertStopped('puts bye; catch {exit 3}', /^bye\nError: The script called exit 3/);
});

test('others are served while a script spins', async (t) => {
  t.after(await occupy(server.url));
  assert.equal((await server.call('echo', { text: 'hi' })).text, 'hi');
  assert.equal((await server.run('after 1; expr {6 * 7}')).text, '42');
});

test('the queue is bounded, and cancelling frees the worker', async (t) => {
  const small = withCalls(await serve({ args: ['--tcl-workers=1', '--tcl-queue=1'] }));
  t.after(small.stop);
  for (const script of ['while 1 {}', 'time {after 1000000}']) {
    const cancel = await occupy(small.url, script);
    assert.match((await small.run(NEEDS_WORKER, { timeout_ms: 50 })).text, /while waiting for a worker/);
    const both = [small.run(NEEDS_WORKER), small.run(NEEDS_WORKER)];
    assert.match((await Promise.race(both)).text, /the queue of 1 is full/);
    assert.equal((await small.run('after 1; mcp::call echo {text quick}')).text, 'quick');
    cancel();
    assert.ok((await Promise.all(both)).some(({ text }) => text === 'ran'));
  }
});
