import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { onHttp, WORK } from '../../setup.ts';
import { Subject } from '../../subject.ts';
import { note, type Plan } from '../findings.ts';
import { type Instance, POINTS, type Point, Trial } from './trial.ts';

/** Two trials go side by side, each with a data folder of its own. Most of a kill's time is the next start. */
const TRIALS = 2;
const KILLS = 1000;
/** Each pause waits for a lease to run out. */
const PAUSES = 4;
/** A second instance serves during the last kills. */
const SHARED_PART = 0.2;

async function launch(flags: string[], env: Record<string, string>): Promise<Instance> {
  const subject = new Subject(onHttp(...flags), undefined, env);
  return { child: subject.child, exited: subject.exited, port: await subject.port() };
}

async function torment(trial: Trial, kills: number, pauses: number): Promise<void> {
  const alone = Math.floor(kills * (1 - SHARED_PART));
  await trial.begin();
  await trial.start('a');
  for (let kill = 0; kill < kills; kill++) {
    if (kill === alone) await trial.start('b');
    const name = kill >= alone && trial.below(2) ? 'b' : 'a';
    await trial.signalAt(name, POINTS[kill % POINTS.length] as Point, 'SIGKILL');
    await trial.start(name);
  }
  for (let pause = 0; pause < pauses; pause++) {
    await trial.signalAt('a', pause % 2 ? 'arrived' : 'answered', 'SIGSTOP');
    await trial.finish('b');
    trial.signal('a', 'SIGCONT');
    // Whatever the paused instance was about to send would arrive along with this work.
    await trial.signalAt('a', 'between', 'SIGTERM');
    await trial.start('a');
  }
  await trial.finish('a');
}

/** Kills Pinion at every kind of point in generated runs, alone and beside another, and pauses one that holds leases. */
export async function runs({ short, seed }: Plan): Promise<void> {
  const [kills, pauses] = short ? [TRIALS * POINTS.length, 0] : [KILLS, PAUSES];
  const trials = Array.from(
    { length: TRIALS },
    (_, index) => new Trial(mkdtempSync(join(WORK, 'runs-')), seed + 1000 * index, launch),
  );
  await Promise.all(
    trials.map((trial) => torment(trial, kills / TRIALS, pauses / TRIALS).finally(() => trial.close())),
  );
  const sum = (name: keyof Trial['tally']): number => trials.reduce((total, { tally }) => total + tally[name], 0);
  const calls = trials.reduce((total, { counter }) => total + counter.count, 0);
  note(`${kills} kills, a fifth of them beside a second instance, and ${pauses} pauses of a lease holder:`);
  note(`  ${sum('runs')} runs were exact, of which ${sum('interrupted')} were under way at a kill`);
  note(`  none of ${calls} calls repeated a write, and ${sum('inDoubt')} were reported to be in doubt`);
  note(`  ${sum('givenUp')} runs were given up after too many crashes in a row`);
}
