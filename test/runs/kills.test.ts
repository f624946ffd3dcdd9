// Generated runs in both languages, in a Pinion that is ended at every kind of point. `make soak` does so 1,000 times.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { POINTS, Trial } from '../../bench/soak/runs/trial.ts';
import { scratch, serve } from '../support/processes.ts';

const SEEDS = (process.env.SEEDS ?? '1').split(',').map(Number);

async function endAt(t, seed, points, signal, names = ['a']) {
  const trial = new Trial(scratch(), seed, (args, env) => serve({ args, env }));
  t.after(() => trial.close());
  await trial.begin();
  for (const name of names) await trial.start(name);
  for (const [index, point] of points.entries()) {
    const name = names[index % names.length];
    await trial.signalAt(name, point, signal);
    await trial.start(name);
  }
  await trial.finish('a');
  assert.ok(trial.tally.interrupted > 0);
  return trial.tally;
}

for (const seed of SEEDS) {
  describe(`generated runs (seed ${seed})`, { concurrency: 3 }, () => {
    test('after kill -9 no write is made twice or lost unreported, and results are exact', async (t) => {
      await endAt(t, seed, [...POINTS, 'arrived', 'answered', 'nested'], 'SIGKILL');
    });

    test('the same holds with two instances', async (t) => {
      await endAt(t, seed + 100, POINTS, 'SIGKILL', ['a', 'b']);
    });

    test('a clean shutdown leaves no call in doubt', async (t) => {
      assert.equal((await endAt(t, seed + 200, ['storing', 'arrived', 'nested'], 'SIGTERM')).inDoubt, 0);
    });
  });
}
