import type { Job, JobListener, JobResult, PlacementHint } from '../../engine/job.ts';
import type { TclLimits } from '../../engine/limits.ts';
import { loadModule } from './images.ts';
import { WorkerThread } from './worker-thread.ts';

const IDLE_MS = 10_000;

/** Workers start when they are needed and stop when idle. */
export class WorkerPool {
  readonly #limits: TclLimits;
  readonly #idle: { worker: WorkerThread; timer: NodeJS.Timeout }[] = [];
  /** Each worker, until its thread has ended. */
  readonly #threads: Set<WorkerThread> = new Set();
  #busy = 0;
  /** Shared by the workers, and let go with the last of them. */
  #module: WebAssembly.Module | undefined;

  constructor(limits: TclLimits) {
    this.#limits = limits;
  }

  get size(): number {
    return this.#busy + this.#idle.length;
  }

  async run(job: Job, listener: JobListener, hint: PlacementHint | undefined): Promise<JobResult> {
    if (listener.signal.aborted) return { kind: 'stopped', reason: 'cancelled' };
    const worker = this.#take();
    this.#busy++;
    const { result, slow } = await worker.run(job, listener);
    this.#busy--;
    if (hint) hint.slow = slow;
    if (worker.usable) this.#park(worker);
    return result;
  }

  async close(): Promise<void> {
    for (const { timer } of this.#idle.splice(0)) clearTimeout(timer);
    await Promise.all([...this.#threads].map((worker) => worker.close()));
  }

  /** The most recently used worker, so that those left over from a burst go idle. */
  #take(): WorkerThread {
    const parked = this.#idle.pop();
    clearTimeout(parked?.timer);
    if (parked?.worker.usable) return parked.worker;
    this.#module ??= loadModule(false);
    const worker = new WorkerThread(this.#module, this.#limits, () => this.#threads.delete(worker));
    this.#threads.add(worker);
    return worker;
  }

  #park(worker: WorkerThread): void {
    // Timers fire in the order of parking, so the one that is due is always the first.
    const timer = setTimeout(() => {
      void this.#idle.shift()?.worker.close();
      if (this.size === 0) this.#module = undefined;
    }, IDLE_MS).unref();
    this.#idle.push({ worker, timer });
  }
}
