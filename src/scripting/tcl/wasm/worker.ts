// A worker thread's entry: runs the jobs that outlast the main thread's budget.
import { type MessagePort, parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { lowerThreadPriority } from '../../../base/priority.ts';
import type { Answer, Job } from '../../engine/job.ts';
import { checkRequestLength } from '../../engine/limits.ts';
import { Printout } from '../../engine/printout.ts';
import { Stop } from '../../engine/stop.ts';
import { failedAnswer } from '../commands/answer.ts';
import { JSON_SERVICE, JsonCommands } from '../commands/json.ts';
import { Interpreter, type Supervisor } from './interpreter.ts';
import { BUDGET_MS } from './quick-attempt.ts';
import { runJob } from './run-job.ts';
import { TclStdlib } from './stdlib.ts';
import { CANCELLED, COVERED_HEAP_BYTES, type FromWorker, type ToWorker, type WorkerSetup } from './worker-messages.ts';

const REPORT_EVERY_MS = 100;
/** WebAssembly memory never shrinks, so a worker that has used more than this is replaced. */
const KEPT_MEMORY_BYTES = 16 * 2 ** 20;
const GRANT_STEP_BYTES = 2 * 2 ** 20;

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
  readonly #json: JsonCommands = new JsonCommands({
    reserve: (bytes: number): void => this.#reserveHost(bytes),
    check: (): void => this.check(),
  });
  readonly #job: Job;
  /** The most that the script has needed in its interpreter, and in this thread's own heap. */
  #heapBytes = 0;
  #hostBytes = 0;
  #grantedBytes = 0;
  readonly #deadline: number;
  #nextReport: number = performance.now() + REPORT_EVERY_MS;

  constructor(job: Job) {
    this.#job = job;
    this.#deadline = performance.now() + job.timeoutMs;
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
    try {
      checkRequestLength(words, limits);
    } catch (error) {
      return failedAnswer(error);
    }
    const answer = this.#askMainThread({ kind: 'ask', printed: this.printout.take(), words });
    this.#reserveHost(4 * answer.text.length);
    return answer;
  }

  reserveHeap(bytes: number): void {
    // A session's heap is copied once more at the end. What it held at the start is covered already.
    const growth = Math.max(0, bytes - Math.max(COVERED_HEAP_BYTES, this.#job.session?.image?.length ?? 0));
    this.#heapBytes = Math.max(this.#heapBytes, this.#job.session ? 2 * growth : growth);
    this.#reserve();
  }

  print(toStderr: boolean, bytes: Buffer): void {
    this.printout.add(toStderr, bytes);
  }

  get hostBytes(): number {
    return this.#hostBytes;
  }

  #reserveHost(bytes: number): void {
    this.#hostBytes = Math.max(this.#hostBytes, bytes - COVERED_HEAP_BYTES);
    this.#reserve();
  }

  /** Memory is taken from the caller's budget before it is used, in steps. */
  #reserve(): void {
    const needed = this.#heapBytes + this.#hostBytes;
    if (needed <= this.#grantedBytes) return;
    const bytes = needed + GRANT_STEP_BYTES;
    if (this.#askMainThread({ kind: 'reserve', printed: this.printout.take(), bytes }).failed) throw new Stop('budget');
    this.#grantedBytes = bytes;
  }

  #askMainThread(message: FromWorker): Answer {
    post(message);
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

lowerThreadPriority();

port.on('message', (message: ToWorker) => {
  // An answer may come after its job has been stopped.
  if (message.kind !== 'job') return;
  const began = performance.now();
  const run = new LongRun(message.job);
  const result = runJob(interpreter, message.job, run);
  const slow = run.waited || performance.now() - began > BUDGET_MS;
  const heapBytes = interpreter.memoryBytes;
  const overflowed = result.kind === 'stopped' && result.reason === 'stack';
  const shouldReplace = heapBytes + run.hostBytes > KEPT_MEMORY_BYTES || overflowed;
  const image = result.kind === 'stopped' ? undefined : result.image;
  const ended: FromWorker = { kind: 'ended', printed: run.printout.take(), result, slow, shouldReplace, heapBytes };
  port.postMessage(ended, image?.buffer instanceof ArrayBuffer ? [image.buffer] : []);
});
