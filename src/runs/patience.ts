import { setTimeout as sleep } from 'node:timers/promises';
import { log } from '../base/log.ts';
import { type FailureKind, StoreFailure } from '../store/store.ts';

const RETRY_MS = 250;
const PASSING: readonly FailureKind[] = ['full', 'away', 'doubt'];

/** Makes the writes of one run, which wait while the disk is full or the database is away. Each is safe to repeat. */
export class Patience {
  readonly #run: string;
  #waiting = 0;
  #hasRunOut = false;

  constructor(run: string) {
    this.#run = run;
  }

  get isWaiting(): boolean {
    return this.#waiting > 0;
  }

  /** From now on, neither is waited for. */
  end(): void {
    this.#hasRunOut = true;
  }

  async write<Value>(write: () => Promise<Value>): Promise<Value> {
    let isCounted = false;
    try {
      for (;;) {
        try {
          return await write();
        } catch (error) {
          if (this.#hasRunOut || !(error instanceof StoreFailure && PASSING.includes(error.kind))) throw error;
          // The store has logged that the database is away, which holds for every run.
          if (!this.isWaiting && error.kind === 'full')
            log('warning', `${this.#run} is paused until there is room. ${error.message}`);
          if (!isCounted) this.#waiting++;
          isCounted = true;
        }
        await sleep(RETRY_MS);
      }
    } finally {
      if (isCounted) this.#waiting--;
    }
  }
}
