import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MainThread, TimeShare } from '../../src/core/time-share.ts';

/** Two shares of a thread whose clock moves only as their jobs say. */
function twoShares(t) {
  let now = 0;
  const thread = new MainThread(() => now);
  const shares = [new TimeShare(thread), new TimeShare(thread)];
  const pass = (ms) => {
    now += ms;
  };
  t.after(() => pass(60_000));
  return { shares, pass, work: (share, ms) => share.measure(() => pass(ms)) };
}

test('long jobs rest for a credential with short ones, and then go on', async (t) => {
  const { shares, work, pass } = twoShares(t);
  const [heavy, light] = shares;
  work(light, 0.01);
  work(heavy, 200);
  await nextTurn();
  assert.deepEqual([heavy.mustWait, light.mustWait], [true, false]);
  pass(600);
  assert.equal(await heavy.inTurn(() => 'ran'), 'ran');
});

test('two credentials with long jobs take turns, and neither rests', async (t) => {
  const { shares, work } = twoShares(t);
  for (let round = 0; round < 5; round++) {
    for (const share of shares) {
      work(share, 200);
      work(share, 0.01);
      assert.equal(share.mustWait, true);
    }
    await nextTurn();
    assert.deepEqual(
      shares.map(({ mustWait }) => mustWait),
      [false, false],
    );
  }
});
