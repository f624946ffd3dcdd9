// The fixed limits of the shell: at each limit, and past it. The blocklist is only ever asked for verdicts.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { Dialer } from '../../src/sandbox/egress/dialer.ts';
import { HostList } from '../../src/sandbox/egress/host-list.ts';
import { Blocklist } from '../../src/shell/blocklist/blocklist.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { listen } from '../support/remote.ts';
import { SHELL, shellOf } from '../support/shell.ts';
import { ownServer } from '../support/tcl.ts';

const start = '/home/kim/project';
const verdictOn = (command) =>
  new Blocklist({ start, home: '/home/kim', block: [], unblock: [] }).check(command, start);

test('64 commands may wait for one session', async (t) => {
  const cwd = scratch();
  const { run } = shellOf(await ownServer(t, { cwd, args: [...SHELL, '--sandbox=off'] }));
  const first = run('touch begun; until [ -e go ]; do sleep 0.02; done', { timeout: 600 });
  await eventually(() => existsSync(join(cwd, 'begun')));
  const waiting = Array.from({ length: 65 }, () => run('true', { timeout: 600 }));
  assert.match((await Promise.race(waiting)).refusal, /is busy/);
  writeTree({ go: '' }, cwd);
  await first;
  assert.equal((await Promise.all(waiting)).filter(({ exit_code }) => exit_code === 0).length, 64);
});

test("a call waits for an hour at most, and a session's name has 128 characters", async (t) => {
  const { run } = shellOf(await ownServer(t, { cwd: scratch(), args: [...SHELL, '--sandbox=off'] }));
  const outcome = (more) =>
    run('true', more).then(
      ({ exit_code, refusal }) => refusal ?? exit_code,
      () => 'refused',
    );
  assert.equal(await outcome({ timeout: 3600, session: 's'.repeat(128) }), 0);
  assert.equal(await outcome({ timeout: 3601 }), 'refused');
  assert.equal(await outcome({ session: 's'.repeat(129) }), 'refused');
});

test('shells and eval may be nested 15 deep, and wrappers 31', () => {
  for (const [limit, wrap] of [
    [15, (inner) => `eval ${inner}`],
    [15, (inner, depth) => `sh <<END${depth}\n${inner}\nEND${depth}`],
    [31, (inner) => `env ${inner}`],
  ]) {
    const nested = (depth) => (depth === 0 ? 'true' : wrap(nested(depth - 1), depth));
    assert.equal(verdictOn(nested(limit)), undefined, nested(1));
    assert.match(verdictOn(nested(limit + 1)).refusal, /nested too deeply/, nested(1));
  }
});

test('the blocklist gets 2 s to read a command', () => {
  // Each `cd` is resolved from the long folder before it, which would take minutes in all.
  const command = `cd ${'a/'.repeat(500_000)}; ${'cd .; '.repeat(100_000)}`;
  assert.match(verdictOn(command).refusal, /Checking the command took over 2000 ms/);
});

test('the proxy gives a connection 30 s to be made', async (t) => {
  const address = await listen(t, createServer());
  const dialer = new Dialer({ hosts: new HostList([address], '--the-setting'), onRefusal: assert.fail });
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const dialTaking = async (ms) => {
    const dialing = dialer.dial(
      { host: '127.0.0.1', port: Number(address.split(':')[1]) },
      new AbortController().signal,
    );
    // Promises alone lead to the attempt, and its answer cannot come before the event loop turns.
    for (let step = 0; step < 100; step++) await Promise.resolve();
    t.mock.timers.tick(ms);
    (await dialing).destroy();
  };
  await dialTaking(29_999);
  await assert.rejects(dialTaking(30_000), { status: 502, message: /it does not answer/ });
});
