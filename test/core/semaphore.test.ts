import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Semaphore } from '../../src/base/semaphore.ts';
import { seeded } from '../support/random.ts';

const never = new AbortController().signal;

test('one holder can have seven eighths, and no order of takes leaves a newcomer with nothing', () => {
  const alone = new Semaphore(800);
  while (alone.tryAcquire('a'));
  assert.equal(alone.heldBy('a'), 700);

  for (let seed = 1; seed <= 200; seed++) {
    const { below, pick } = seeded(seed);
    const pool = new Semaphore(100_000);
    const taken = [];
    for (let step = 0; step < 100; step++) {
      const take = [pick(['a', 'b']), 1 + below(pick([10, 1000, 100_000]))];
      if (below(4) === 0 && taken.length > 0) pool.release(...taken.splice(below(taken.length), 1)[0]);
      else if (pool.tryAcquire(...take)) taken.push(take);
      assert.ok(pool.fits('newcomer', 1000), `seed ${seed}`);
    }
    for (const take of taken) pool.release(...take);
    assert.equal(pool.used, 0);
  }
});

test('those that wait are served in turn by holder, and each holder has a queue of its own', async () => {
  const pool = new Semaphore(1, 3);
  const order = [];
  pool.tryAcquire('first');
  const wait = async (holder) => {
    assert.equal(await pool.acquire(Infinity, never, holder), 'acquired');
    order.push(holder);
    pool.release(holder);
  };
  const waits = [...'aaa'].map(wait);
  assert.equal(await pool.acquire(Infinity, never, 'a'), 'busy');
  waits.push(...[...'bbc'].map(wait));
  pool.release('first');
  await Promise.all(waits);
  assert.equal(order.join(''), 'abcaba');
});
