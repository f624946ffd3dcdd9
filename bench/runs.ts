// What a run's journal costs, with real syncs.
import { closeSync, copyFileSync, fdatasyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { JOURNALS, RUNS } from '../src/runs/format.ts';
import { type Call, expect, overStdio } from './client.ts';
import { dbosStepsPerSecond } from './dbos.ts';
import { quantile, startMilliseconds, untilStdioReply } from './measure.ts';
import { dataFolder, folderOf, onStdio } from './setup.ts';
import { using } from './subject.ts';
import type { Plan, Readings } from './trials.ts';

const PARALLEL_RUNS = 32;
const SLICES = 5;
const SLICE_CALLS = 1000;
const REPLAYED_CALLS = 10_000;
const SLEEPERS = 100_000;
const STARTS = 7;
const LAST_SLEEP_MS = 1000;
/** Longer than Pinion waits to collect its garbage. */
const REST_MS = 20_000;
export const ROOMY: string[] = ['--tcl-calls=10000000', '--max-runs=1000000'];

/** The child's tool has no annotations, so each call is a write. */
const writes = (count: number): string => `for (let n = 0; n < ${count}; n++) {
  if (await tools.mcp__child__echo({ text: 'n' + n }) !== 'n' + n) throw new Error('wrong answer');
}`;

async function start(call: Call, script: string): Promise<string> {
  const { text } = await call('bin__js_execute', { script, background: true });
  const run = /run_\w+/.exec(text)?.[0];
  if (run === undefined) throw new Error(`No run was started: ${text}`);
  return run;
}

/** Waits until the run's report fits the pattern. */
async function until(call: Call, run: string, pattern: RegExp, timeout_ms: number): Promise<void> {
  for (;;) {
    const { text } = await call('bin__run_wait', { run, timeout_ms });
    if (pattern.test(text)) return;
    if (!/ is (running|waiting)\./.test(text)) throw new Error(`The run went wrong: ${text}`);
  }
}

const finish = (call: Call, run: string): Promise<void> => until(call, run, /^finished$/m, 20_000);

/** Resolves when that many runs, all at once, have made that many write calls each. */
export async function writeInRuns(call: Call, runs: number, count: number): Promise<void> {
  const run = async (): Promise<void> => finish(call, await start(call, `${writes(count)} return 'finished'`));
  await Promise.all(Array.from({ length: runs }, run));
}

async function milliseconds(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

function syncedAppends(path: string, count: number): void {
  const descriptor = openSync(path, 'a');
  for (let n = 0; n < count; n++) {
    writeSync(descriptor, `${'x'.repeat(150)}\n`);
    fdatasyncSync(descriptor);
  }
  closeSync(descriptor);
}

async function oneRun({ wants }: Plan): Promise<Readings> {
  if (!wants('run writes')) return {};
  const data = dataFolder({ child: true });
  return using(onStdio(data, ...ROOMY), async (subject) => {
    const call = overStdio(subject);
    const inRun = (): Promise<void> => writeInRuns(call, 1, SLICE_CALLS);
    const bare = async (): Promise<void> => {
      syncedAppends(join(folderOf(data), 'bare'), SLICE_CALLS);
      for (let n = 0; n < SLICE_CALLS; n++) await expect(call('mcp__child__echo', { text: `n${n}` }), `n${n}`);
    };
    const [ours, theirs]: [number[], number[]] = [[], []];
    for (let slice = 0; slice < 2 * SLICES; slice++) {
      theirs.push(await milliseconds(bare));
      ours.push(await milliseconds(inRun));
    }
    // The first half is to warm up.
    const microseconds = (times: number[]): number => (1000 * quantile(times.slice(SLICES), 0.5)) / SLICE_CALLS;
    return { 'run write/ours': microseconds(ours), 'run write/bare': microseconds(theirs) };
  });
}

async function manyRuns({ wants, seconds }: Plan): Promise<Readings> {
  if (!wants('32 runs')) return {};
  const ours = await using(onStdio(dataFolder({ child: true }), ...ROOMY), async (subject) => {
    const call = overStdio(subject);
    const count = Math.ceil(300 * seconds);
    const all = (): Promise<void> => writeInRuns(call, PARALLEL_RUNS, count);
    await all();
    return (1000 * PARALLEL_RUNS * count) / (await milliseconds(all));
  });
  return { '32 runs/ours': ours, '32 runs/DBOS': await dbosStepsPerSecond(PARALLEL_RUNS, seconds) };
}

/** Stores a run that has made its calls and sleeps, and stops that Pinion. */
function leaveAsleep(data: string, calls: number, sleepMs: number): Promise<string> {
  return using(onStdio(data, ...ROOMY), async (subject) => {
    const call = overStdio(subject);
    const nap = `console.log('asleep'); await new Promise((wake) => setTimeout(wake, ${sleepMs}));`;
    const run = await start(call, `${writes(calls)} ${nap} return 'finished'`);
    await until(call, run, /so far:\nasleep$/m, 50);
    subject.child.kill('SIGTERM');
    await subject.exited;
    return run;
  });
}

/** From the start of the process to the run's result. */
async function replayMilliseconds(calls: number): Promise<number> {
  const data = dataFolder({ child: true });
  const run = await leaveAsleep(data, calls, LAST_SLEEP_MS);
  await sleep(LAST_SLEEP_MS);
  return startMilliseconds(onStdio(data, ...ROOMY), (subject) => finish(overStdio(subject), run));
}

async function replay({ wants }: Plan): Promise<Readings> {
  if (!wants('replay')) return {};
  const [once, thrice] = [await replayMilliseconds(REPLAYED_CALLS), await replayMilliseconds(3 * REPLAYED_CALLS)];
  return { 'replay/10,000': once, 'replay/30,000': thrice, 'replay/allowed': 2000 };
}

/** Runs in the first round only, since it takes long and the reading is steady. */
async function sleepers({ round, wants }: Plan): Promise<Readings> {
  if (round > 1 || !wants('sleeping runs')) return {};
  const [full, empty] = [dataFolder(), dataFolder()];
  const run = await leaveAsleep(full, 0, 12 * 3_600_000);
  for (let n = 1; n < SLEEPERS; n++) {
    const copy = `run_${n.toString(16).padStart(24, '0')}`;
    copyFileSync(join(folderOf(full), RUNS, `${run}.json`), join(folderOf(full), RUNS, `${copy}.json`));
    copyFileSync(join(folderOf(full), JOURNALS, `${run}.log`), join(folderOf(full), JOURNALS, `${copy}.log`));
  }
  const [withRuns, without]: [number[], number[]] = [[], []];
  const firstReply = (data: string): Promise<number> =>
    startMilliseconds(onStdio(data, ...ROOMY), untilStdioReply('ping', '{}'));
  for (let each = 0; each < STARTS; each++) {
    withRuns.push(await firstReply(full));
    without.push(await firstReply(empty));
  }
  const restingMb = (data: string): Promise<number> =>
    using(onStdio(data, ...ROOMY), async (subject) => {
      const call = overStdio(subject);
      await expect(call('echo', { text: 'up' }), 'up');
      // A list waits until every run has been read.
      if (data === full) await expect(call('bin__run_list', {}), /waiting/);
      await sleep(REST_MS);
      return subject.megabytes('VmRSS');
    });
  const [fullMb, emptyMb] = await Promise.all([restingMb(full), restingMb(empty)]);
  return {
    'sleeping/added': fullMb - emptyMb,
    'sleeping/allowed': 30,
    'sleeping/start': quantile(withRuns, 0.5),
    'sleeping/start without': quantile(without, 0.5),
  };
}

export const RUN_TRIALS: ((plan: Plan) => Promise<Readings>)[] = [oneRun, manyRuns, replay, sleepers];
