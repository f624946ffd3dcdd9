// A worker thread's entry: runs the jobs that outlast the main thread's budget.
import { getPriority, setPriority } from 'node:os';
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import type { Answer } from '../../engine/job.ts';
import { Printout } from '../../engine/printout.ts';
import { Stop } from '../../engine/stop.ts';
import { JSON_SERVICE, JsonCommands } from '../commands/json.ts';
import { Interpreter, type Supervisor } from './interpreter.ts';
import { BUDGET_MS } from './quick-attempt.ts';
import { runJob } from './run-job.ts';
import { TclStdlib } from './stdlib.ts';
import { CANCELLED, type FromWorker, type ToWorker, type WorkerSetup } from './worker-messages.ts';

const REPORT_EVERY_MS = 100;
/** WebAssembly memory never shrinks, so a worker that has used more than this is replaced. */
const KEPT_MEMORY_BYTES = 16 * 2 ** 20;
const LOWEST_PRIORITY = 19;

const { module, limits, wakeSignal } = workerData as WorkerSetup;
const port = parentPort as MessagePort;
const interpreter = new Interpreter(module, new TclStdlib());

function post(message: FromWorker): void {
  port.postMessage(message);
}

/** Supervises a script in a worker, where it may block while it sleeps or waits for the main thread. */
class LongRun implements Supervisor {
  readonly maxMemoryBytes: number = limits.memoryBytes;
  readonly printout: Printout = new Printout(limits.outputBytes);
  waited = false;
  readonly #json: JsonCommands = new JsonCommands();
  readonly #deadline: number;
  #nextReport: number = performance.now() + REPORT_EVERY_MS;

  constructor(timeoutMs: number) {
    this.#deadline = performance.now() + timeoutMs;
  }

  get maxTextBytes(): number {
    return this.printout.room;
  }

  check(): void {
    if (Atomics.load(wakeSignal, 0) & CANCELLED) throw new Stop('cancelled');
    const now = performance.now();
    if (now >= this.#deadline) throw new Stop('time');
    if (now >= this.#nextReport) this.#postOutput();
  }

  sleep(milliseconds: number): void {
    if (performance.now() + milliseconds >= this.#nextReport) this.#postOutput();
    this.#wait(Atomics.load(wakeSignal, 0), milliseconds);
  }

  ask(words: string[]): Answer {
    if (words[0] === JSON_SERVICE) return this.#json.answer(words);
    post({ kind: 'ask', printed: this.printout.take(), words });
    for (;;) {
      const lastSignal = Atomics.load(wakeSignal, 0);
      const received = receiveMessageOnPort(port)?.message as ToWorker | undefined;
      if (received?.kind === 'answer') {
        this.waited = true;
        this.check();
        return received.answer;
      }
      this.#wait(lastSignal, Infinity);
    }
  }

  print(toStderr: boolean, bytes: Buffer): void {
    this.printout.add(toStderr, bytes);
  }

  /** Blocks until the wake signal differs from `lastSignal`, the time has passed, or the deadline is reached. */
  #wait(lastSignal: number, milliseconds: number): void {
    this.waited = true;
    this.check();
    Atomics.wait(wakeSignal, 0, lastSignal, Math.min(milliseconds, this.#deadline - performance.now()));
    this.check();
  }

  #postOutput(): void {
    this.#nextReport = performance.now() + REPORT_EVERY_MS;
    const printed = this.printout.take();
    if (printed.all !== '') post({ kind: 'printed', printed });
  }
}

// On Linux a priority belongs to a thread, so scripts give way to the thread that answers callers.
setPriority(Math.min(getPriority() + 10, LOWEST_PRIORITY));

port.on('message', (message: ToWorker) => {
  // An answer may come after its job has been stopped.
  if (message.kind !== 'job') return;
  const began = performance.now();
  const run = new LongRun(message.job.timeoutMs);
  const result = runJob(interpreter, message.job, run);
  const slow = run.waited || performance.now() - began > BUDGET_MS;
  const overflowed = result.kind === 'stopped' && result.reason === 'stack';
  const shouldReplace = interpreter.memoryBytes > KEPT_MEMORY_BYTES || overflowed;
  const image = result.kind === 'stopped' ? undefined : result.image;
  const ended: FromWorker = { kind: 'ended', printed: run.printout.take(), result, slow, shouldReplace };
  port.postMessage(ended, image ? [image.buffer as ArrayBuffer] : []);
});
