// A worker thread's entry: takes the steps that would hold up the main thread.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { lowerThreadPriority } from '../../../base/priority.ts';
import type { Language } from '../job.ts';
import { withinRequestLimit } from '../limits.ts';
import { createMachine } from '../machine/create.ts';
import type { Machine } from '../machine/machine.ts';
import { QUICK_BYTES, QUICK_MS } from '../machine/quick-step.ts';
import type { StepOutcome } from '../step.ts';
import { LongSteps } from './long-step.ts';
import type { FromWorker, ToWorker, WorkerSetup, WorkerState } from './messages.ts';

/** WebAssembly memory never shrinks, so a worker that has used more than this is replaced. */
const KEPT_MEMORY_BYTES = 64 * 2 ** 20;
/** A script stays for a few times as long as it would take to park it and to take it up again. */
const STAY_MS = 10;
const STAY_MS_PER_MB = 10;

const setup = workerData as WorkerSetup;
const port = parentPort as MessagePort;
const machines: Map<Language, Machine> = new Map();
/** The machine and the supervisor of the last step. */
let machine: Machine;
let supervisor: LongSteps;
let hasShared = false;

function postOutcome(outcome: StepOutcome, slow: boolean): void {
  const heapBytes = [...machines.values()].reduce((sum, { memory }) => sum + memory.peakBytes, 0);
  // Shared memory is freed only once this thread has collected it too, which an idle one never does.
  hasShared ||= outcome.kind !== 'stopped' && outcome.image?.buffer instanceof SharedArrayBuffer;
  const overflowed = outcome.kind === 'stopped' && outcome.reason === 'stack';
  const { hostBytes, hasGivenWay, printout, sleptMs } = supervisor;
  const stayMs = STAY_MS + (STAY_MS_PER_MB * (machine.memory.grownBytes + hostBytes)) / 2 ** 20;
  const usable = heapBytes + hostBytes <= KEPT_MEMORY_BYTES && !overflowed && !hasShared && !hasGivenWay;
  const state: WorkerState = { slow, stayMs, usable, heapBytes, hostBytes };
  const ended: FromWorker = { kind: 'ended', printed: printout.take(), outcome, state, sleptMs };
  const buffer = outcome.kind === 'stopped' ? undefined : outcome.image?.buffer;
  supervisor.sleptMs = 0;
  machine.forgetImage();
  port.postMessage(ended, buffer instanceof ArrayBuffer ? [buffer] : []);
}

function take({ step, timeoutMs, module, isExtra }: ToWorker & { kind: 'step' }): void {
  if (module) machines.set(step.language, createMachine(step.language, module, false));
  machine = machines.get(step.language) as Machine;
  if (step.program || step.image) supervisor = new LongSteps(port, setup, step);
  hasShared ||= step.image?.buffer instanceof SharedArrayBuffer;
  supervisor.beginStep(step, timeoutMs, isExtra);
  const began = performance.now();
  const outcome = machine.take(step, supervisor);
  const isLarge = machine.memory.grownBytes > QUICK_BYTES;
  const slow = isLarge || supervisor.waited || performance.now() - began > QUICK_MS;
  if (outcome.kind === 'waiting') {
    outcome.requests = outcome.requests.map((words) => withinRequestLimit(words, setup.limits));
    if (!slow && !machine.hasCache) outcome.image = machine.park();
  }
  postOutcome(outcome, slow);
}

// An answer that arrives here came after its step had been stopped.
port.on('message', (message: ToWorker) => {
  if (message.kind === 'step') take(message);
  if (message.kind === 'park') postOutcome({ kind: 'waiting', requests: [], wakeMs: 0, image: machine.park() }, true);
});

if (setup.isLow) lowerThreadPriority();
