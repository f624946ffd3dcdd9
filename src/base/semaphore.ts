/** How a wait for a permit ended. `busy`: the queue was full. `starved`: the deadline passed in the queue. */
export type Acquisition = 'acquired' | 'busy' | 'starved' | 'cancelled';

/** Lets a number of jobs run at once. The others wait their turn, in a bounded queue. */
export class Semaphore {
  readonly #queueLength: number;
  readonly #waiting: Set<() => void> = new Set();
  #free: number;

  constructor(permits: number, queueLength: number) {
    this.#free = permits;
    this.#queueLength = queueLength;
  }

  get allTaken(): boolean {
    return this.#free === 0;
  }

  tryAcquire(): boolean {
    if (this.#free === 0) return false;
    this.#free--;
    return true;
  }

  /** The deadline is on the clock of `performance.now()`, and may be `Infinity`. */
  async acquire(deadline: number, signal: AbortSignal): Promise<Acquisition> {
    if (signal.aborted) return 'cancelled';
    if (this.tryAcquire()) return 'acquired';
    if (this.#waiting.size >= this.#queueLength) return 'busy';
    return new Promise((resolve) => {
      const leaveQueue = (outcome: Acquisition): void => {
        this.#waiting.delete(grant);
        clearTimeout(timer);
        signal.removeEventListener('abort', cancel);
        resolve(outcome);
      };
      const grant = (): void => leaveQueue('acquired');
      const cancel = (): void => leaveQueue('cancelled');
      const timer = deadline === Infinity ? undefined : setTimeout(leaveQueue, deadline - performance.now(), 'starved');
      signal.addEventListener('abort', cancel);
      this.#waiting.add(grant);
    });
  }

  release(): void {
    const [grantNext] = this.#waiting;
    if (grantNext) grantNext();
    else this.#free++;
  }
}
