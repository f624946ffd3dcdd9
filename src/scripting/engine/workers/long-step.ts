import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { lowerThreadPriority } from '../../../base/priority.ts';
import type { Drawn } from '../../../core/journal/entries.ts';
import type { HostAnswer } from '../job.ts';
import { withinRequestLimit } from '../limits.ts';
import type { Supervisor } from '../machine/machine.ts';
import { Printout } from '../printout.ts';
import type { Step } from '../step.ts';
import { Stop } from '../stop.ts';
import { type Tape, tapeFor } from '../tape.ts';
import {
  CANCELLED,
  COVERED_HEAP_BYTES,
  EXPIRED,
  type FromWorker,
  type ToWorker,
  type WorkerSetup,
} from './messages.ts';

const REPORT_EVERY_MS = 100;
/** About a tenth of a second of computing. Checks are counted and not timed, so a busy machine changes nothing. */
const CHECKS_BEFORE_GIVING_WAY = 1000;
const GRANT_STEP_BYTES = 2 * 2 ** 20;

/** Supervises the steps that one script takes in a row in a worker, where it may block. */
export class LongSteps implements Supervisor {
  printout: Printout = new Printout(0);
  tape: Tape | undefined;
  /** Whether the present step has blocked, or taken memory beyond what every worker has. */
  waited = false;
  /** The most that the script has needed in this thread's own heap. */
  hostBytes = 0;
  sleptMs = 0;
  /** Whether the thread's priority was lowered. A thread cannot raise it again. */
  hasGivenWay = false;
  readonly #port: MessagePort;
  readonly #setup: WorkerSetup;
  /** What the script's heap held at the start, which is paid for. */
  readonly #coveredBytes: number;
  readonly #isSession: boolean;
  #heapBytes = 0;
  #grantedBytes = 0;
  #deadline = 0;
  #nextReport = 0;
  #checksLeft = 0;

  constructor(port: MessagePort, setup: WorkerSetup, { image, isSession }: Step) {
    this.#port = port;
    this.#setup = setup;
    this.#coveredBytes = Math.max(COVERED_HEAP_BYTES, image?.byteLength ?? 0);
    this.#isSession = isSession;
  }

  beginStep({ outputRoom, cue }: Step, timeoutMs: number, isExtra: boolean): void {
    // More computing workers than cores would crowd out the thread that answers callers.
    this.#checksLeft = isExtra && !this.hasGivenWay ? CHECKS_BEFORE_GIVING_WAY : Infinity;
    const now = performance.now();
    this.printout = new Printout(outputRoom);
    this.tape = tapeFor(cue);
    this.waited = false;
    this.#deadline = now + timeoutMs;
    this.#nextReport = now + REPORT_EVERY_MS;
  }

  check(): void {
    const signal = Atomics.load(this.#setup.wakeSignal, 0);
    if (signal & CANCELLED) throw new Stop('cancelled');
    const now = performance.now();
    if (now >= this.#deadline || signal & EXPIRED) throw new Stop('time');
    if (now >= this.#nextReport) this.#postOutput();
    if (--this.#checksLeft === 0) {
      this.hasGivenWay = true;
      lowerThreadPriority();
    }
  }

  sleep(milliseconds: number): void {
    this.check();
    // The clock that is played back shows the sleep.
    if (this.tape?.isReplay) return;
    const began = performance.now();
    if (began + milliseconds >= this.#nextReport) this.#postOutput();
    try {
      this.#wait(Atomics.load(this.#setup.wakeSignal, 0), milliseconds);
    } finally {
      this.sleptMs += performance.now() - began;
    }
  }

  ask(given: string[], draws: Drawn | undefined): HostAnswer {
    const words = withinRequestLimit(given, this.#setup.limits);
    const answer = this.#askMainThread({
      kind: 'ask',
      printed: this.printout.take(),
      words,
      readings: this.tape?.end(),
      draws,
    });
    this.reserveHost(4 * answer.text.length);
    return answer;
  }

  reserveHeap(bytes: number): void {
    if (bytes > this.#setup.limits.memoryBytes) throw new Stop('memory');
    // A session's heap is copied once more at the end.
    const growth = Math.max(0, bytes - this.#coveredBytes);
    this.#heapBytes = Math.max(this.#heapBytes, this.#isSession ? 2 * growth : growth);
    this.#reserve();
  }

  reserveHost(bytes: number): void {
    this.hostBytes = Math.max(this.hostBytes, bytes - COVERED_HEAP_BYTES);
    this.#reserve();
  }

  /** Memory is taken from the caller's budget before it is used, in steps. */
  #reserve(): void {
    const needed = this.#heapBytes + this.hostBytes;
    if (needed <= this.#grantedBytes) return;
    const bytes = needed + GRANT_STEP_BYTES;
    const { failed, text } = this.#askMainThread({ kind: 'reserve', printed: this.printout.take(), bytes });
    if (failed) throw new Stop('budget', text);
    this.#grantedBytes = bytes;
  }

  #askMainThread(message: FromWorker): HostAnswer {
    this.#port.postMessage(message);
    // A wait for a person stops the clock, which only the main thread knows.
    this.#deadline = Infinity;
    for (;;) {
      const lastSignal = Atomics.load(this.#setup.wakeSignal, 0);
      const received = receiveMessageOnPort(this.#port)?.message as ToWorker | undefined;
      if (received?.kind === 'answer') {
        this.waited = true;
        if (received.cue) this.tape = tapeFor(received.cue);
        this.#deadline = performance.now() + received.timeoutMs;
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
    Atomics.wait(this.#setup.wakeSignal, 0, lastSignal, Math.min(milliseconds, this.#deadline - performance.now()));
    this.check();
  }

  #postOutput(): void {
    this.#nextReport = performance.now() + REPORT_EVERY_MS;
    const printed = this.printout.take();
    if (printed.all !== '') this.#port.postMessage({ kind: 'printed', printed } satisfies FromWorker);
  }
}
