import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Account, Budget } from '../../src/core/budget.ts';
import { Caller } from '../../src/core/caller.ts';
import { HttpSessions } from '../../src/transport/http/sessions.ts';

const MINUTE = 60_000;
const caller = new Caller(new Account(new Budget(Infinity), 'anonymous'), []);

test('state expires when idle, and is kept while in use', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  t.mock.method(performance, 'now', () => Date.now());
  const sessions = new HttpSessions();
  const kept = () => ['empty', 'idle', 'used', 'streaming'].filter((id) => sessions.find(caller, id));
  sessions.keep(caller, 'empty');
  sessions.keep(caller, 'idle').logLevel = 'info';
  sessions.keep(caller, 'used').logLevel = 'info';
  sessions.keep(caller, 'streaming').closeStream = () => {};

  t.mock.timers.tick(2 * MINUTE);
  assert.deepEqual(kept(), ['idle', 'used', 'streaming']);
  t.mock.timers.tick(20 * MINUTE);
  sessions.find(caller, 'used');
  t.mock.timers.tick(20 * MINUTE);
  assert.deepEqual(kept(), ['used', 'streaming']);
});

test('past the limit, the oldest idle state goes', () => {
  const sessions = new HttpSessions();
  sessions.keep(caller, 'streaming').closeStream = () => {};
  for (let id = 0; id < 20_000; id++) sessions.keep(caller, String(id));
  assert.deepEqual(
    ['streaming', '0', '1', '19999'].map((id) => sessions.find(caller, id) !== undefined),
    [true, false, true, true],
  );
});
