import { Worker } from 'node:worker_threads';
import { builtFile } from '../../../base/product.ts';
import type { HostAnswer, Language, Stopped, StopReason } from '../job.ts';
import type { ScriptLimits } from '../limits.ts';
import type { LiveRun } from '../live-run.ts';
import type { Step, StepOutcome } from '../step.ts';
import type { Cue } from '../tape.ts';
import {
  ANSWERED,
  CANCELLED,
  COVERED_HEAP_BYTES,
  EXPIRED,
  type FromWorker,
  NEW_WORKER_BYTES,
  startingBytes,
  type ToWorker,
  type WorkerSetup,
  type WorkerState,
} from './messages.ts';

/** Deep regular expressions recurse in C, on the engine's stack. */
const STACK_MB = 32;
/** For the worker itself. The rest of its heap is for the JSON that a script parses. */
const HEAP_MB = 64;
/** A worker stops its own step on time. If it has not this much later, it is stuck in the host's code, and is ended. */
const OVERDUE_MS = 1000;

/** The main thread's handle on one worker, which holds one script at a time. */
export class WorkerThread {
  state: WorkerState = { slow: true, stayMs: 0, usable: true, heapBytes: 0, hostBytes: 0 };
  /** Whether every core had a worker already when its present script came. */
  isExtra = false;
  readonly isLow: boolean;
  readonly #worker: Worker;
  readonly #moduleOf: (language: Language) => WebAssembly.Module;
  /** The languages for which the worker has a machine. */
  readonly #languages: Set<Language> = new Set();
  readonly #wakeSignal: Int32Array = new Int32Array(new SharedArrayBuffer(4));
  /** What the present script has taken for the largest start of a step, and for its growth since it came here. */
  #startBytes = 0;
  #grownBytes = 0;
  #failure: Stopped | undefined;
  /** The step that is under way. */
  #present: { live: LiveRun; end(outcome: StepOutcome): void } | undefined;

  constructor(
    limits: ScriptLimits,
    isLow: boolean,
    moduleOf: (language: Language) => WebAssembly.Module,
    onExit: () => void,
  ) {
    const workerData: WorkerSetup = { limits, isLow, wakeSignal: this.#wakeSignal };
    this.isLow = isLow;
    this.#moduleOf = moduleOf;
    this.#worker = new Worker(builtFile('script-worker.cjs'), {
      workerData,
      env: {},
      execArgv: [],
      resourceLimits: {
        stackSizeMb: STACK_MB,
        maxYoungGenerationSizeMb: 2,
        maxOldGenerationSizeMb: (4 * limits.memoryBytes) / 2 ** 20 + HEAP_MB,
      },
    });
    this.#worker.on('message', (message: FromWorker) => this.#receive(message));
    this.#worker.on('error', (error: NodeJS.ErrnoException) =>
      this.#fail(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? 'memory' : 'crash', error.message),
    );
    this.#worker.on('exit', () => {
      this.#fail('crash', 'its worker was stopped');
      onExit();
    });
    this.#worker.unref();
  }

  /** False once it should not be given another script. */
  get usable(): boolean {
    return this.state.usable && this.#failure === undefined;
  }

  /** The memory that it holds between scripts. */
  get bytes(): number {
    return NEW_WORKER_BYTES + Math.max(0, this.state.heapBytes - COVERED_HEAP_BYTES) + this.state.hostBytes;
  }

  async take(step: Step, live: LiveRun): Promise<StepOutcome> {
    const { language, program, image } = step;
    if (program || image) [this.#startBytes, this.#grownBytes] = [0, 0];
    this.#startBytes = Math.max(this.#startBytes, startingBytes(step));
    const refused = live.reserve(this.#scriptBytes);
    if (refused) return refused;
    const module = this.#languages.has(language) ? undefined : this.#moduleOf(language);
    this.#languages.add(language);
    return this.#send({ kind: 'step', step, timeoutMs: live.stepMs, module, isExtra: this.isExtra }, live);
  }

  /** Takes the memory for an image of the script that waits here. Returns false if there is no room. */
  reserveImage(live: LiveRun): boolean {
    return live.reserve(this.#scriptBytes + this.state.heapBytes) === undefined;
  }

  park(live: LiveRun): Promise<StepOutcome> {
    return this.#send({ kind: 'park' }, live);
  }

  async close(): Promise<void> {
    this.state.usable = false;
    await this.#worker.terminate();
  }

  get #scriptBytes(): number {
    return NEW_WORKER_BYTES + this.#startBytes + this.#grownBytes;
  }

  async #send(sent: ToWorker, live: LiveRun): Promise<StepOutcome> {
    if (this.#failure) return this.#failure;
    Atomics.store(this.#wakeSignal, 0, 0);
    let overdue: NodeJS.Timeout | undefined;
    const stopWatching = live.clock.onExpiry(() => {
      // The worker may be waiting for an answer, during which it leaves the time to this thread.
      this.#signal(EXPIRED);
      overdue ??= setTimeout(() => this.#fail('time'), OVERDUE_MS);
    });
    const stopListening = live.context.onCancel(() => {
      this.#signal(CANCELLED);
      clearTimeout(overdue);
      overdue = setTimeout(() => this.#fail('cancelled'), OVERDUE_MS);
    });
    const outcome = await new Promise<StepOutcome>((end) => {
      this.#present = { live, end };
      this.#worker.postMessage(sent);
    });
    this.#present = undefined;
    clearTimeout(overdue);
    stopWatching();
    stopListening();
    return outcome;
  }

  #receive(message: FromWorker): void {
    const present = this.#present;
    if (present === undefined) return;
    const { live } = present;
    live.printed(message.printed);
    if (message.kind === 'ask') {
      void live.askAndWait(message.words, message.readings, message.draws).then((answer) => {
        if (this.#present === present) this.#answer(answer, live, live.cueAfterBlocking(answer));
      });
    } else if (message.kind === 'reserve') {
      this.#grownBytes = message.bytes;
      const refused = live.reserve(this.#scriptBytes);
      this.#answer({ failed: refused !== undefined, text: refused?.detail ?? '' }, live);
    } else if (message.kind === 'ended') {
      this.state = message.state;
      live.time.slept(message.sleptMs);
      present.end(message.outcome);
    }
  }

  #signal(flag: number): void {
    Atomics.or(this.#wakeSignal, 0, flag);
    Atomics.notify(this.#wakeSignal, 0);
  }

  #answer(answer: HostAnswer, { stepMs, passedLimit }: LiveRun, cue?: Cue): void {
    if (passedLimit) this.#signal(CANCELLED);
    this.#worker.postMessage({ kind: 'answer', answer, timeoutMs: stepMs, cue } satisfies ToWorker);
    Atomics.add(this.#wakeSignal, 0, ANSWERED);
    Atomics.notify(this.#wakeSignal, 0);
  }

  #fail(reason: StopReason, detail?: string): void {
    this.#failure ??= { kind: 'stopped', reason, detail };
    this.#present?.end(this.#failure);
  }
}
