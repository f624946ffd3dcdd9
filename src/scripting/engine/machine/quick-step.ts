import type { HostAnswer } from '../job.ts';
import { Printout } from '../printout.ts';
import { Stop } from '../stop.ts';
import type { Tape } from '../tape.ts';
import type { Supervisor } from './machine.ts';

/** How long a step may compute on the main thread. */
export const QUICK_MS = 2;
/** Restoring and parking cost time for each byte, so a larger script stays in a worker between its quick calls. */
export const QUICK_BYTES: number = 512 * 1024;
/** The host's work cannot be interrupted, so only little of it is done on the main thread. */
const MAX_HOST_BYTES = 256 * 1024;
/** The main thread's machines are never replaced, so they are kept small. */
const MAX_HEAP_BYTES = 4 * 2 ** 20;
/** A step of this many checks takes a few tenths of a millisecond, which is less than a worker would cost. */
const FREE_CHECKS = 4;

/** Supervises a step on the main thread. It stops the step as soon as that would delay others, for a worker to take. */
export class QuickStep implements Supervisor {
  readonly printout: Printout;
  readonly tape: Tape | undefined;
  readonly #hasTime: boolean;
  #checks = 0;
  #began = 0;

  /** Without time, only a step that ends before its first check gets through. */
  constructor(outputRoom: number, hasTime: boolean, tape?: Tape) {
    this.tape = tape;
    this.printout = new Printout(outputRoom);
    this.#hasTime = hasTime;
  }

  /** The time since the free checks, or 0 if the step ended within them. */
  get spentMs(): number {
    return this.#began === 0 ? 0 : performance.now() - this.#began;
  }

  check(): void {
    // No check is free then: each script of a crowd would waste its own, and other callers would wait for their sum.
    if (!this.#hasTime) throw new Stop('time');
    // Free checks are counted and not timed, so that a short step gets through even while V8 is still compiling the module.
    if (++this.#checks <= FREE_CHECKS) return;
    if (this.#began === 0) this.#began = performance.now();
    else if (this.spentMs > QUICK_MS) throw new Stop('time');
  }

  reserveHeap(bytes: number): void {
    if (bytes > MAX_HEAP_BYTES) throw new Stop('memory');
  }

  reserveHost(bytes: number): void {
    if (bytes > MAX_HOST_BYTES) throw new Stop('memory');
  }

  sleep(): void {
    throw new Stop('time');
  }

  ask(): HostAnswer {
    throw new Stop('time');
  }
}
