import type { Ending, Habit, Job, Listener } from '../job.ts';
import type { TclLimits } from '../limits.ts';
import { WorkerThread } from './worker-thread.ts';

const IDLE_MS = 10_000;

/** Workers start when they are needed and stop when idle. */
export class WorkerPool {
  readonly #module: WebAssembly.Module;
  readonly #limits: TclLimits;
  readonly #idle: { worker: WorkerThread; timer: NodeJS.Timeout }[] = [];
  #busy = 0;

  constructor(module: WebAssembly.Module, limits: TclLimits) {
    this.#module = module;
    this.#limits = limits;
  }

  get size(): number {
    return this.#busy + this.#idle.length;
  }

  async run(job: Job, listener: Listener, habit: Habit | undefined): Promise<Ending> {
    if (listener.signal.aborted) return { kind: 'stopped', reason: 'cancelled' };
    const worker = this.#take();
    this.#busy++;
    const { ending, slow } = await worker.run(job, listener);
    this.#busy--;
    if (habit) habit.slow = slow;
    if (worker.usable) this.#park(worker);
    return ending;
  }

  /** The most recently used worker, so that those left over from a burst go idle. */
  #take(): WorkerThread {
    const parked = this.#idle.pop();
    clearTimeout(parked?.timer);
    return parked?.worker.usable ? parked.worker : new WorkerThread(this.#module, this.#limits);
  }

  #park(worker: WorkerThread): void {
    // Timers fire in the order of parking, so the one that is due is always the first.
    const timer = setTimeout(() => this.#idle.shift()?.worker.close(), IDLE_MS).unref();
    this.#idle.push({ worker, timer });
  }
}
