import { builtFile, loadModuleFile } from '../../base/product.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Budget } from '../../core/budget.ts';
import type { Job, JobResult } from './job.ts';
import type { ScriptLimits } from './limits.ts';
import type { LiveRun, Runtime } from './live-run.ts';
import type { MainThreadSteps } from './machine/main-thread.ts';
import { SteppedRun } from './stepped-run.ts';
import type { WorkerPool } from './workers/pool.ts';

type Steps = { MainThreadSteps: typeof MainThreadSteps };

/** Runs the scripts of every language in WebAssembly: their quick steps on the main thread, the others in workers. */
export class Sandbox implements Runtime {
  readonly canReplay = true;
  readonly #limits: ScriptLimits;
  readonly #budget: Budget;
  #mainThread: MainThreadSteps | undefined;
  #pool: WorkerPool | undefined;

  constructor(limits: ScriptLimits, budget: Budget) {
    this.#budget = budget;
    this.#limits = limits;
  }

  get workers(): number {
    return this.#pool?.size ?? 0;
  }

  run(job: Job, live: LiveRun): MaybePromise<JobResult> {
    this.#mainThread ??= new (loadModuleFile<Steps>(builtFile('script-steps.cjs')).MainThreadSteps)();
    return new SteppedRun(job, live, this.#mainThread, this.#workerPool).run();
  }

  readonly #workerPool = async (): Promise<WorkerPool> => {
    const { WorkerPool } = await import('./workers/pool.ts');
    this.#pool ??= new WorkerPool(this.#limits, this.#budget);
    return this.#pool;
  };

  discard(): void {}

  async close(): Promise<void> {
    await this.#pool?.close();
  }
}
