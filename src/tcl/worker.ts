// A worker thread's entry: runs the jobs that outlast the main thread's budget.
import { getPriority, setPriority } from 'node:os';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Interpreter, type Watcher } from './interpreter.ts';
import { runJob } from './job.ts';
import { Library } from './library.ts';
import { Printout } from './printout.ts';
import { Stop } from './stop.ts';
import type { FromWorker, ToWorker, WorkerSetup } from './worker-messages.ts';

const REPORT_EVERY_MS = 100;
const KEPT_MEMORY_BYTES = 16 * 2 ** 20;
const LOWEST_PRIORITY = 19;

const { module, limits, cancelled } = workerData as WorkerSetup;
const port = parentPort as MessagePort;
const interpreter = new Interpreter(module, new Library());

function post(message: FromWorker): void {
  port.postMessage(message);
}

class LongRun implements Watcher {
  readonly maxMemoryBytes: number = limits.memoryBytes;
  readonly printout: Printout = new Printout(limits.outputBytes);
  readonly #deadline: number;
  #nextReport: number = performance.now() + REPORT_EVERY_MS;

  constructor(timeoutMs: number) {
    this.#deadline = performance.now() + timeoutMs;
  }

  get maxTextBytes(): number {
    return this.printout.room;
  }

  check(): void {
    if (Atomics.load(cancelled, 0) !== 0) throw new Stop('cancelled');
    const now = performance.now();
    if (now >= this.#deadline) throw new Stop('time');
    if (now >= this.#nextReport) this.#report();
  }

  sleep(milliseconds: number): void {
    const now = performance.now();
    if (now + milliseconds >= this.#nextReport) this.#report();
    Atomics.wait(cancelled, 0, 0, Math.min(milliseconds, this.#deadline - now));
    this.check();
  }

  print(toStderr: boolean, bytes: Buffer): void {
    this.printout.add(toStderr, bytes);
  }

  #report(): void {
    this.#nextReport = performance.now() + REPORT_EVERY_MS;
    const printed = this.printout.take();
    if (printed.all !== '') post({ kind: 'printed', printed });
  }
}

// On Linux a priority belongs to a thread, so scripts give way to the thread that answers callers.
setPriority(Math.min(getPriority() + 10, LOWEST_PRIORITY));

port.on('message', (job: ToWorker) => {
  const run = new LongRun(job.timeoutMs);
  const ending = runJob(interpreter, job, run);
  const spent = interpreter.memoryBytes > KEPT_MEMORY_BYTES || (ending.kind === 'stopped' && ending.reason === 'stack');
  post({ kind: 'ended', printed: run.printout.take(), ending, spent });
});
