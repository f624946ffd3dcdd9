import { Worker } from 'node:worker_threads';
import { builtFile } from '../../../base/product.ts';
import type { Answer, Job, JobListener, JobResult } from '../../engine/job.ts';
import type { TclLimits } from '../../engine/limits.ts';
import type { StopReason } from '../../engine/stop.ts';
import {
  ANSWERED,
  CANCELLED,
  COVERED_HEAP_BYTES,
  type Ended,
  type FromWorker,
  NEW_WORKER_BYTES,
  startingBytes,
  type ToWorker,
  type WorkerSetup,
} from './worker-messages.ts';

/** Deep regular expressions recurse in C, on the engine's stack. */
const STACK_MB = 32;
/** For the worker itself. The rest of its heap is for the JSON that a script parses. */
const HEAP_MB = 64;
/** A worker stops its own job on time. If it has not this much later, it is stuck in the host's code, and is ended. */
const OVERDUE_MS = 1000;

/** The main thread's handle on one worker, which runs one job at a time. */
export class WorkerThread {
  usable = true;
  /** The memory that it holds between jobs. */
  bytes: number = NEW_WORKER_BYTES;
  readonly #worker: Worker;
  readonly #wakeSignal: Int32Array = new Int32Array(new SharedArrayBuffer(4));
  #receive: ((message: FromWorker) => void) | undefined;

  constructor(module: WebAssembly.Module, limits: TclLimits, onExit: () => void) {
    const workerData: WorkerSetup = { module, limits, wakeSignal: this.#wakeSignal };
    this.#worker = new Worker(builtFile('tcl-worker.cjs'), {
      workerData,
      env: {},
      execArgv: [],
      resourceLimits: {
        stackSizeMb: STACK_MB,
        maxYoungGenerationSizeMb: 2,
        maxOldGenerationSizeMb: (4 * limits.memoryBytes) / 2 ** 20 + HEAP_MB,
      },
    });
    this.#worker.on('message', (message: FromWorker) => this.#receive?.(message));
    this.#worker.on('error', (error: NodeJS.ErrnoException) =>
      this.#fail(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? 'memory' : 'crash', error.message),
    );
    this.#worker.on('exit', () => {
      this.#fail('crash', 'its worker was stopped');
      onExit();
    });
    this.#worker.unref();
  }

  run(job: Job, listener: JobListener): Promise<Ended> {
    const cancel = (): void => {
      Atomics.or(this.#wakeSignal, 0, CANCELLED);
      Atomics.notify(this.#wakeSignal, 0);
      clearTimeout(overdue);
      overdue = setTimeout(() => this.#fail('cancelled'), OVERDUE_MS);
    };
    Atomics.store(this.#wakeSignal, 0, 0);
    listener.signal.addEventListener('abort', cancel);
    let overdue = setTimeout(() => this.#fail('time'), job.timeoutMs + OVERDUE_MS);

    return new Promise((resolve) => {
      const receive = (message: FromWorker): void => {
        listener.printed(message.printed);
        if (message.kind === 'ask') {
          void listener.ask(message.words).then((answer) => this.#receive === receive && this.#answer(answer));
        } else if (message.kind === 'reserve') {
          this.#answer({ failed: !listener.reserve(NEW_WORKER_BYTES + startingBytes(job) + message.bytes), text: '' });
        } else if (message.kind === 'ended') {
          this.bytes = NEW_WORKER_BYTES + Math.max(0, message.heapBytes - COVERED_HEAP_BYTES);
          this.#receive = undefined;
          clearTimeout(overdue);
          listener.signal.removeEventListener('abort', cancel);
          if (message.shouldReplace) this.usable = false;
          resolve(message);
        }
      };
      this.#receive = receive;
      this.#worker.postMessage({ kind: 'job', job } satisfies ToWorker);
    });
  }

  async close(): Promise<void> {
    this.usable = false;
    await this.#worker.terminate();
  }

  #answer(answer: Answer): void {
    this.#worker.postMessage({ kind: 'answer', answer } satisfies ToWorker);
    Atomics.add(this.#wakeSignal, 0, ANSWERED);
    Atomics.notify(this.#wakeSignal, 0);
  }

  #fail(reason: StopReason, detail?: string): void {
    this.usable = false;
    const result: JobResult = { kind: 'stopped', reason, detail };
    this.#receive?.({
      kind: 'ended',
      printed: { all: '', stderr: '' },
      result,
      slow: true,
      shouldReplace: true,
      heapBytes: 0,
    });
  }
}
