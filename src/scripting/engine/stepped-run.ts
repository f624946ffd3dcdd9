import { nowMs } from '../../base/clock.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Image, Job, JobResult, Program } from './job.ts';
import type { LiveRun } from './live-run.ts';
import type { MainThreadSteps } from './machine/main-thread.ts';
import type { Step, StepOutcome } from './step.ts';
import { Waits } from './waits.ts';
import type { WorkerPool } from './workers/pool.ts';
import type { WorkerThread } from './workers/thread.ts';

/** A script whose calls are all answered on the spot gives others a turn after this long. */
const SLICE_MS = 2;
/** What a parked script holds besides its image: its timers, its contexts and the like. */
const PARKED_BYTES = 4096;

/** Takes one script through its steps, each on the main thread or in a worker. In between it holds no thread. */
export class SteppedRun {
  readonly #job: Job;
  readonly #live: LiveRun;
  readonly #mainThread: MainThreadSteps;
  readonly #workerPool: () => Promise<WorkerPool>;
  /** Until the first step has been taken. */
  #program: Program | undefined;
  #image: Image | undefined;
  #waits: Waits | undefined;
  /** Whether the next step would be too much for the main thread. */
  #needsWorker: boolean;

  constructor(job: Job, live: LiveRun, mainThread: MainThreadSteps, workerPool: () => Promise<WorkerPool>) {
    this.#job = job;
    this.#live = live;
    this.#mainThread = mainThread;
    this.#workerPool = workerPool;
    live.findSupply();
    this.#program = job.program;
    this.#image = job.session?.image;
    this.#needsWorker = job.hint?.slow ?? false;
  }

  /** Takes steps for as long as each follows on the spot, and the rest later. */
  run(): MaybePromise<JobResult> {
    const result = this.#advance();
    if (result instanceof Promise || result === undefined) return this.#runLater(result);
    this.#waits?.close();
    return result;
  }

  async #runLater(inWorker: Promise<JobResult | undefined> | undefined): Promise<JobResult> {
    try {
      let result = inWorker && (await inWorker);
      while (!result) result = await (this.#waits as Waits).whenReady(() => this.#live.stopped ?? this.#advance());
      return result;
    } finally {
      this.#waits?.close();
    }
  }

  /** Gives no result once the script is parked. */
  #advance(): JobResult | undefined | Promise<JobResult | undefined> {
    let sliceEnd: number | undefined;
    for (;;) {
      const step = this.#nextStep();
      const taken = this.#needsWorker ? undefined : this.#mainThread.attempt(step);
      if (taken === undefined) return this.#inWorker(step);
      this.#live.printed(taken.printed);
      const result = this.#accept(taken.outcome);
      if (result) return result;
      const now = nowMs();
      sliceEnd ??= now + SLICE_MS;
      if (!this.#waits?.hasAnswers || this.#live.context.isCancelled || now > sliceEnd) return undefined;
    }
  }

  #nextStep(): Step {
    const answers = this.#waits?.takeAnswers() ?? [];
    return {
      language: this.#job.language,
      program: this.#program,
      image: this.#image,
      answers,
      isSession: this.#job.session !== undefined,
      outputRoom: this.#live.outputRoom,
      maxCalls: this.#live.maxCalls,
      cue: this.#live.recorder?.begin(answers),
      supply: this.#live.supply,
    };
  }

  /** Returns the script's result, or starts what it waits for. */
  #accept(outcome: StepOutcome): JobResult | undefined {
    if (outcome.kind !== 'waiting') return outcome;
    if (outcome.remarks) this.#live.remark(outcome.remarks);
    this.#program = undefined;
    this.#image = outcome.image;
    // A script in a worker has taken more than this already.
    const refused = outcome.image && this.#live.reserve(PARKED_BYTES + outcome.image.byteLength);
    if (refused) return refused;
    this.#waits ??= new Waits(this.#live);
    this.#waits.add(outcome, this.#live.endStep(outcome.readings, outcome.draws));
    return this.#live.passedLimit;
  }

  /** Resolves with the script's result, or with none once it is parked. */
  async #inWorker(step: Step): Promise<JobResult | undefined> {
    const live = this.#live;
    const pool = await this.#workerPool();
    // A script that has made calls, or is part of a run, is never turned away by a full queue.
    const hasBegun = step.program === undefined || step.cue !== undefined;
    const result = await live.inWorkerTurn(hasBegun, () => pool.lend(step, live, (worker) => this.#stay(worker, step)));
    if (result === undefined) live.shrinkTo(PARKED_BYTES + (this.#image as Image).byteLength);
    return result;
  }

  /** A script that is costly to move keeps its worker for as long as its waits are short. */
  async #stay(worker: WorkerThread, first: Step): Promise<JobResult | undefined> {
    const { hint } = this.#job;
    for (let step = first; ; step = this.#nextStep()) {
      const outcome = await worker.take(step, this.#live);
      const { slow, stayMs } = worker.state;
      if (hint && step.program) hint.slow = slow;
      this.#needsWorker = slow;
      const result = this.#accept(outcome);
      if (result || this.#image) return result;
      const waits = this.#waits as Waits;
      const isReady = await waits.whenReady(() => waits.isReady, stayMs);
      // With no memory for its image, the script can still wait where it is.
      if (!isReady && worker.reserveImage(this.#live)) {
        const parked = await worker.park(this.#live);
        if (parked.kind === 'stopped') return parked;
        this.#image = parked.image;
        return undefined;
      }
      if (!isReady) await waits.whenReady(() => {});
      if (this.#live.stopped) return this.#live.stopped;
    }
  }
}
