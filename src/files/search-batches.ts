import { parentPort } from 'node:worker_threads';
import type { Batch } from './search.ts';

const BATCH_LENGTH = 64 * 1024;

/** Posts a search worker's lines in batches, and never faster than the main thread takes them. */
export class SearchBatches {
  readonly #received: Int32Array;
  #lines: string[] = [];
  #length = 0;
  #posted = 0;

  constructor(received: Int32Array) {
    this.#received = received;
  }

  add(line: string): void {
    this.#lines.push(line);
    this.#length += line.length;
    if (this.#length >= BATCH_LENGTH) this.flush();
  }

  flush(): void {
    if (this.#lines.length > 0) this.#post({ lines: this.#lines.join('\n') });
    this.#lines = [];
    this.#length = 0;
  }

  /** Does not return, since the main thread answers by stopping the worker. */
  fail(failure: string): void {
    this.#post({ failure });
  }

  #post(batch: Batch): void {
    parentPort?.postMessage(batch);
    Atomics.wait(this.#received, 0, this.#posted++);
  }
}
