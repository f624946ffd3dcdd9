import { Account, type Budget, Lease } from '../../../core/budget.ts';
import type { Job, JobListener, JobResult, PlacementHint } from '../../engine/job.ts';
import type { TclLimits } from '../../engine/limits.ts';
import { loadModule } from './images.ts';
import { NEW_WORKER_BYTES, startingBytes } from './worker-messages.ts';
import { WorkerThread } from './worker-thread.ts';

const IDLE_MS = 10_000;
/** Idle workers may hold this part of the memory budget. Past it, a worker stops when its job ends. */
const IDLE_SHARE = 0.1;

/** Workers start when they are needed and stop when idle. */
export class WorkerPool {
  readonly #limits: TclLimits;
  readonly #idle: { worker: WorkerThread; timer: NodeJS.Timeout }[] = [];
  /** Each worker, until its thread has ended. */
  readonly #threads: Set<WorkerThread> = new Set();
  readonly #idleMemory: Lease;
  #busy = 0;
  /** Shared by the workers, and let go with the last of them. */
  #module: WebAssembly.Module | undefined;

  constructor(limits: TclLimits, budget: Budget) {
    this.#limits = limits;
    this.#idleMemory = new Lease(new Account(budget, '(idle workers)'));
  }

  get size(): number {
    return this.#busy + this.#idle.length;
  }

  async run(job: Job, listener: JobListener, hint: PlacementHint | undefined): Promise<JobResult> {
    if (listener.signal.aborted) return { kind: 'stopped', reason: 'cancelled' };
    const workerBytes = this.#idle.at(-1)?.worker.bytes ?? NEW_WORKER_BYTES;
    if (!listener.reserve(workerBytes + startingBytes(job))) return { kind: 'stopped', reason: 'budget' };
    const worker = this.#take();
    this.#busy++;
    const { result, slow } = await worker.run(job, listener);
    this.#busy--;
    if (hint) hint.slow = slow;
    // The job's memory stays taken until a worker that is not kept has really gone.
    if (!this.#park(worker)) await worker.close();
    return result;
  }

  async close(): Promise<void> {
    for (const { timer } of this.#idle.splice(0)) clearTimeout(timer);
    this.#countIdle();
    await Promise.all([...this.#threads].map((worker) => worker.close()));
  }

  /** The most recently used worker, so that those left over from a burst go idle. */
  #take(): WorkerThread {
    const parked = this.#idle.pop();
    clearTimeout(parked?.timer);
    this.#countIdle();
    if (parked?.worker.usable) return parked.worker;
    this.#module ??= loadModule(false);
    const worker = new WorkerThread(this.#module, this.#limits, () => this.#threads.delete(worker));
    this.#threads.add(worker);
    return worker;
  }

  /** Returns false if the worker is not to be kept. */
  #park(worker: WorkerThread): boolean {
    const room = IDLE_SHARE * this.#idleMemory.account.budget.memory.capacity - this.#idleMemory.bytes;
    if (!worker.usable || worker.bytes > room) return false;
    // Timers fire in the order of parking, so the one that is due is always the first.
    const timer = setTimeout(() => {
      void this.#idle.shift()?.worker.close();
      this.#countIdle();
      if (this.size === 0) this.#module = undefined;
    }, IDLE_MS).unref();
    this.#idle.push({ worker, timer });
    this.#countIdle();
    return true;
  }

  #countIdle(): void {
    this.#idleMemory.resize(this.#idle.reduce((sum, { worker }) => sum + worker.bytes, 0));
  }
}
