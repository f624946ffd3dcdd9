import { setTimeout as sleep } from 'node:timers/promises';
import { log } from '../base/log.ts';
import { StoreFailure } from '../store/store.ts';

const RETRY_MS = 250;

/** Makes the writes of one run, which wait for as long as the disk is full. */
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

  /** From now on, a full disk is a failure like any other. */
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
          if (this.#hasRunOut || !(error instanceof StoreFailure && error.kind === 'full')) throw error;
          if (!this.isWaiting) log('warning', `${this.#run} is paused until there is room. ${error.message}`);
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
