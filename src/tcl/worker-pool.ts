import type { Ending, Job } from './job.ts';
import type { TclLimits } from './limits.ts';
import { type Listener, WorkerThread } from './worker-thread.ts';

const IDLE_MS = 10_000;

/** Workers start when they are needed and stop when idle. Jobs past their number wait in a bounded queue. */
export class WorkerPool {
  readonly #module: WebAssembly.Module;
  readonly #limits: TclLimits;
  readonly #idle: { worker: WorkerThread; timer: NodeJS.Timeout }[] = [];
  readonly #waiting: Set<() => void> = new Set();
  #running = 0;

  constructor(module: WebAssembly.Module, limits: TclLimits) {
    this.#module = module;
    this.#limits = limits;
  }

  async run(job: Job, listener: Listener): Promise<Ending> {
    if (listener.signal.aborted) return { kind: 'stopped', reason: 'cancelled' };
    if (this.#running < this.#limits.workers) return this.#start(job, listener);
    if (this.#waiting.size >= this.#limits.queueLength) return { kind: 'stopped', reason: 'busy' };
    return this.#enqueue(job, listener);
  }

  #enqueue(job: Job, listener: Listener): Promise<Ending> {
    const deadline = performance.now() + job.timeoutMs;
    return new Promise((resolve) => {
      const leave = (ending: () => Ending | Promise<Ending>) => (): void => {
        this.#waiting.delete(start);
        clearTimeout(timer);
        listener.signal.removeEventListener('abort', cancel);
        resolve(ending());
      };
      const start = leave(() => this.#start({ ...job, timeoutMs: deadline - performance.now() }, listener));
      const cancel = leave(() => ({ kind: 'stopped', reason: 'cancelled' }));
      const timer = setTimeout(
        leave(() => ({ kind: 'stopped', reason: 'starved' })),
        job.timeoutMs,
      );
      listener.signal.addEventListener('abort', cancel);
      this.#waiting.add(start);
    });
  }

  async #start(job: Job, listener: Listener): Promise<Ending> {
    this.#running++;
    try {
      const worker = this.#take();
      const ending = await worker.run(job, listener);
      if (worker.usable) this.#park(worker);
      return ending;
    } finally {
      this.#running--;
      this.#waiting.values().next().value?.();
    }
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
