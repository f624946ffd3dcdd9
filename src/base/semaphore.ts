/** Lets a number of jobs run at once. The others wait their turn, in a bounded queue. */
export class Semaphore {
  readonly #queueLength: number;
  readonly #waiting: Set<() => void> = new Set();
  #free: number;

  constructor(count: number, queueLength: number) {
    this.#free = count;
    this.#queueLength = queueLength;
  }

  get allTaken(): boolean {
    return this.#free === 0;
  }

  tryTake(): boolean {
    if (this.#free === 0) return false;
    this.#free--;
    return true;
  }

  /** Nothing once a slot is taken, and otherwise why none was. */
  async take(deadline: number, signal: AbortSignal): Promise<'busy' | 'starved' | 'cancelled' | undefined> {
    if (signal.aborted) return 'cancelled';
    if (this.tryTake()) return undefined;
    if (this.#waiting.size >= this.#queueLength) return 'busy';
    return new Promise((resolve) => {
      const leave = (reason?: 'starved' | 'cancelled') => (): void => {
        this.#waiting.delete(start);
        clearTimeout(timer);
        signal.removeEventListener('abort', cancel);
        resolve(reason);
      };
      const [start, cancel] = [leave(), leave('cancelled')];
      const timer = setTimeout(leave('starved'), deadline - performance.now());
      signal.addEventListener('abort', cancel);
      this.#waiting.add(start);
    });
  }

  release(): void {
    const [next] = this.#waiting;
    if (next) next();
    else this.#free++;
  }
}
