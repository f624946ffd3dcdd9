import { availableParallelism } from 'node:os';
import { Account, type Budget, type Hold } from '../../../core/budget.ts';
import type { Language, Stopped } from '../job.ts';
import type { ScriptLimits } from '../limits.ts';
import type { LiveRun } from '../live-run.ts';
import { loadModule } from '../machine/files.ts';
import type { Step } from '../step.ts';
import { NEW_WORKER_BYTES, startingBytes } from './messages.ts';
import { WorkerThread } from './thread.ts';

const CORES: number = availableParallelism();
const IDLE_MS = 10_000;
/** Idle workers may hold this part of the memory budget. Past it, a worker stops when its script leaves it. */
const IDLE_SHARE = 0.1;

/** Workers start when they are needed and stop when idle. */
export class WorkerPool {
  readonly #limits: ScriptLimits;
  readonly #budget: Budget;
  readonly #idle: { worker: WorkerThread; timer: NodeJS.Timeout }[] = [];
  /** Each worker, until its thread has ended. */
  readonly #threads: Set<WorkerThread> = new Set();
  readonly #idleMemory: Hold;
  #busy = 0;
  readonly #busyFor: WeakMap<Account, number> = new WeakMap();
  /** Shared by the workers, and let go with the last of them. */
  #modules: Partial<Record<Language, WebAssembly.Module>> = {};

  constructor(limits: ScriptLimits, budget: Budget) {
    this.#limits = limits;
    this.#idleMemory = new Account(budget, '(idle workers)').openHold();
    this.#budget = budget;
  }

  get size(): number {
    return this.#busy + this.#idle.length;
  }

  /** Lends a worker to a script whose next step this is. */
  async lend<Value>(
    step: Step,
    live: LiveRun,
    use: (worker: WorkerThread) => Promise<Value>,
  ): Promise<Value | Stopped> {
    const { account } = live.context.caller;
    const alreadyLent = this.#busyFor.get(account) ?? 0;
    // A credential's scripts beyond one for each core would crowd out the thread that answers callers, however short.
    const isLow = alreadyLent >= CORES;
    // The most recently used, so that those left over from a burst go idle.
    const idleAt = this.#idle.findLastIndex(({ worker }) => worker.isLow === isLow);
    const workerBytes = this.#idle[idleAt]?.worker.bytes ?? NEW_WORKER_BYTES;
    const refused = live.stopped ?? live.reserve(workerBytes + startingBytes(step));
    if (refused) return refused;
    const worker = this.#take(idleAt, isLow);
    worker.isExtra = this.#busy >= CORES && !isLow;
    this.#busy++;
    this.#busyFor.set(account, alreadyLent + 1);
    try {
      return await use(worker);
    } finally {
      this.#busy--;
      this.#busyFor.set(account, (this.#busyFor.get(account) as number) - 1);
      // The script's memory stays taken until a worker that is not kept has really gone.
      if (!this.#keepIdle(worker)) await worker.close();
    }
  }

  async close(): Promise<void> {
    for (const { timer } of this.#idle.splice(0)) clearTimeout(timer);
    this.#countIdle();
    await Promise.all([...this.#threads].map((worker) => worker.close()));
  }

  #take(idleAt: number, isLow: boolean): WorkerThread {
    const [idle] = idleAt === -1 ? [] : this.#idle.splice(idleAt, 1);
    clearTimeout(idle?.timer);
    this.#countIdle();
    if (idle?.worker.usable) return idle.worker;
    const worker = new WorkerThread(this.#limits, isLow, this.#moduleOf, () => this.#threads.delete(worker));
    this.#threads.add(worker);
    return worker;
  }

  readonly #moduleOf = (language: Language): WebAssembly.Module => {
    this.#modules[language] ??= loadModule(language, false);
    return this.#modules[language];
  };

  /** Returns false if the worker is not to be kept. */
  #keepIdle(worker: WorkerThread): boolean {
    const room = IDLE_SHARE * this.#budget.memory.capacity - this.#idleMemory.bytes;
    if (!worker.usable || worker.bytes > room) return false;
    // Timers fire in the order in which they were set, so the one that is due is always the first.
    const timer = setTimeout(() => {
      void this.#idle.shift()?.worker.close();
      this.#countIdle();
      if (this.size === 0) this.#modules = {};
    }, IDLE_MS).unref();
    this.#idle.push({ worker, timer });
    this.#countIdle();
    return true;
  }

  #countIdle(): void {
    this.#idleMemory.resize(this.#idle.reduce((sum, { worker }) => sum + worker.bytes, 0));
  }
}
