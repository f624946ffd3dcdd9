import { Worker } from 'node:worker_threads';
import { builtFile } from '../product.ts';
import type { Ending, Job } from './job.ts';
import type { TclLimits } from './limits.ts';
import type { Printed } from './printout.ts';
import type { FromWorker, WorkerSetup } from './worker-messages.ts';

/** Deep regular expressions recurse in C, on the engine's stack. */
const STACK_MB = 32;
/** A worker stops its own job on time. If it has not this much later, it is broken. */
const OVERDUE_MS = 10_000;

/** Who waits for a job. */
export interface Listener {
  readonly signal: AbortSignal;
  printed(printed: Printed): void;
}

/** The main thread's handle on one worker, which runs one job at a time. */
export class WorkerThread {
  usable = true;
  readonly #worker: Worker;
  readonly #cancelled: Int32Array = new Int32Array(new SharedArrayBuffer(4));
  #receive: ((message: FromWorker) => void) | undefined;

  constructor(module: WebAssembly.Module, limits: TclLimits) {
    const workerData: WorkerSetup = { module, limits, cancelled: this.#cancelled };
    this.#worker = new Worker(builtFile('tcl-worker.cjs'), {
      workerData,
      env: {},
      execArgv: [],
      resourceLimits: { stackSizeMb: STACK_MB, maxYoungGenerationSizeMb: 2 },
    });
    this.#worker.on('message', (message: FromWorker) => this.#receive?.(message));
    this.#worker.on('error', (error: Error) => this.#fail(error.message));
    this.#worker.unref();
  }

  run(job: Job, listener: Listener): Promise<Ending> {
    const cancel = (): void => {
      Atomics.store(this.#cancelled, 0, 1);
      Atomics.notify(this.#cancelled, 0);
    };
    Atomics.store(this.#cancelled, 0, 0);
    listener.signal.addEventListener('abort', cancel);
    const overdue = setTimeout(() => this.#fail('its worker stopped answering'), job.timeoutMs + OVERDUE_MS);

    return new Promise((resolve) => {
      this.#receive = (message: FromWorker): void => {
        listener.printed(message.printed);
        if (message.kind !== 'ended') return;
        this.#receive = undefined;
        clearTimeout(overdue);
        listener.signal.removeEventListener('abort', cancel);
        if (message.spent) this.close();
        resolve(message.ending);
      };
      this.#worker.postMessage(job);
    });
  }

  close(): void {
    this.usable = false;
    void this.#worker.terminate();
  }

  #fail(detail: string): void {
    this.usable = false;
    const ending: Ending = { kind: 'stopped', reason: 'crash', detail };
    this.#receive?.({ kind: 'ended', printed: { all: '', stderr: '' }, ending, spent: true });
  }
}
