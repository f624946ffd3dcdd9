import type { Budget } from '../../../core/budget.ts';
import type { Job, JobListener, JobResult, PlacementHint, Runtime } from '../../engine/job.ts';
import type { TclLimits } from '../../engine/limits.ts';
import type { Printed } from '../../engine/printout.ts';
import { loadModule } from './images.ts';
import { Interpreter } from './interpreter.ts';
import { BUDGET_MS, QuickAttempt } from './quick-attempt.ts';
import { runJob } from './run-job.ts';
import { TclStdlib } from './stdlib.ts';
import type { WorkerPool } from './worker-pool.ts';

const PERIOD_MS = 10;

/** Runs scripts in WebAssembly: on the main thread if they are quick, and otherwise in a worker. */
export class Sandbox implements Runtime {
  readonly #limits: TclLimits;
  readonly #budget: Budget;
  readonly #interpreter: Interpreter = new Interpreter(loadModule(true), new TclStdlib(), true);
  #pool: WorkerPool | undefined;
  /** In this period. The budget is for all scripts together, so that a crowd holds nobody up either. */
  #spentMs = 0;

  constructor(limits: TclLimits, budget: Budget) {
    this.#budget = budget;
    this.#limits = limits;
  }

  get workers(): number {
    return this.#pool?.size ?? 0;
  }

  attempt(job: Job): { printed: Printed; result: JobResult } | undefined {
    const attempt = new QuickAttempt(this.#limits, this.#spentMs < BUDGET_MS);
    if (Math.max(job.session?.image?.length ?? 0, job.script.length) > attempt.maxMemoryBytes) return undefined;
    const result = runJob(this.#interpreter, job, attempt);
    this.#spend(attempt.spentMs);
    // Nothing has left the sandbox yet, so a script that ran out of room here can start again.
    if (result.kind === 'stopped' && result.reason !== 'exit') return undefined;
    return { printed: attempt.printout.take(), result };
  }

  async run(job: Job, listener: JobListener, hint: PlacementHint | undefined): Promise<JobResult> {
    if (this.#pool === undefined) {
      const { WorkerPool } = await import('./worker-pool.ts');
      this.#pool ??= new WorkerPool(this.#limits, this.#budget);
    }
    return this.#pool.run(job, listener, hint);
  }

  discard(): void {}

  async close(): Promise<void> {
    await this.#pool?.close();
  }

  #spend(ms: number): void {
    if (ms > 0 && this.#spentMs === 0) {
      setTimeout(() => {
        this.#spentMs = 0;
      }, PERIOD_MS).unref();
    }
    this.#spentMs += ms;
  }
}
