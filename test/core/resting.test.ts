// How long a credential's long jobs wait for another's short ones, on a clock that the test moves.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MainThread, TimeShare } from '../../src/core/time-share.ts';

const STEP_MS = 50;

/** How long a credential waits after a job of this length, while the other goes on calling or does not. */
async function restAfter(t, jobMs, isOtherCalling) {
  const thread = new MainThread(Date.now);
  const [heavy, light] = [new TimeShare(thread), new TimeShare(thread)];
  light.measure(() => {});
  heavy.measure(() => t.mock.timers.tick(jobMs));
  let restMs = 0;
  if (isOtherCalling) light.measure(() => {});
  for (await nextTurn(); heavy.mustWait; restMs += STEP_MS) {
    if (isOtherCalling) light.measure(() => {});
    t.mock.timers.tick(STEP_MS);
  }
  return restMs;
}

test('long jobs get a tenth of a shared thread, wait 9 s at most, and not once the other has been quiet for 2 s', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] });
  // The first 150 ms are free.
  assert.equal(await restAfter(t, 150 + 200, true), 2000);
  assert.equal(await restAfter(t, 1900, true), 8500);
  assert.equal(await restAfter(t, 1000, false), 1000);
});
