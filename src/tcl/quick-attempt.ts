import type { Watcher } from './interpreter.ts';
import type { TclLimits } from './limits.ts';
import { Printout } from './printout.ts';
import { Stop } from './stop.ts';

const BUDGET_MS = 2;
/** The main thread's instance is never replaced, so it is kept small. */
const MEMORY_BYTES = 4 * 2 ** 20;

/** Watches a script on the main thread, and stops it as soon as it would hold other callers up. */
export class QuickAttempt implements Watcher {
  readonly maxMemoryBytes: number;
  readonly printout: Printout;
  #deadline = 0;

  constructor(limits: TclLimits) {
    this.maxMemoryBytes = Math.min(limits.memoryBytes, MEMORY_BYTES);
    this.printout = new Printout(limits.outputBytes);
  }

  get maxTextBytes(): number {
    return this.printout.room;
  }

  check(): void {
    // The clock starts at the first check. Most scripts end before that, even while V8 is still compiling Tcl.
    const now = performance.now();
    if (this.#deadline === 0) this.#deadline = now + BUDGET_MS;
    else if (now > this.#deadline) throw new Stop('time');
  }

  sleep(): void {
    throw new Stop('time');
  }

  print(toStderr: boolean, bytes: Buffer): void {
    this.printout.add(toStderr, bytes);
  }
}
