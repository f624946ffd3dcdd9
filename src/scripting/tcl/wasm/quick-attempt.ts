import type { Answer } from '../../engine/job.ts';
import type { TclLimits } from '../../engine/limits.ts';
import { Printout } from '../../engine/printout.ts';
import { Stop } from '../../engine/stop.ts';
import { JSON_SERVICE, JsonCommands } from '../commands/json.ts';
import type { Supervisor } from './interpreter.ts';

export const BUDGET_MS = 2;
/** A `json` request cannot be interrupted, so only small ones are served on the main thread. */
const MAX_WORD_LENGTH = 32 * 1024;
/** The main thread's instance is never replaced, so it is kept small. */
const MEMORY_BYTES = 4 * 2 ** 20;

/**
 * Supervises a script on the main thread. It stops the script as soon as it would delay other callers, so that a worker
 * can run it instead.
 */
export class QuickAttempt implements Supervisor {
  readonly maxMemoryBytes: number;
  readonly printout: Printout;
  readonly #hasBudget: boolean;
  #deadline = 0;
  #json: JsonCommands | undefined;

  /** Without a budget, only a script that ends before its first check gets through. */
  constructor(limits: TclLimits, hasBudget: boolean = true) {
    this.#hasBudget = hasBudget;
    this.maxMemoryBytes = Math.min(limits.memoryBytes, MEMORY_BYTES);
    this.printout = new Printout(limits.outputBytes);
  }

  get maxTextBytes(): number {
    return this.printout.room;
  }

  /** The time since the first check, or 0 if the script ended before it. */
  get spentMs(): number {
    return this.#deadline === 0 ? 0 : performance.now() - this.#deadline + BUDGET_MS;
  }

  check(): void {
    if (!this.#hasBudget) throw new Stop('time');
    // The clock starts at the first check. Most scripts end before that, even while V8 is still compiling Tcl.
    const now = performance.now();
    if (this.#deadline === 0) this.#deadline = now + BUDGET_MS;
    else if (now > this.#deadline) throw new Stop('time');
  }

  sleep(): void {
    throw new Stop('time');
  }

  ask(words: string[]): Answer {
    if (words[0] !== JSON_SERVICE || words.some((word) => word.length > MAX_WORD_LENGTH)) throw new Stop('time');
    this.#json ??= new JsonCommands();
    return this.#json.answer(words);
  }

  print(toStderr: boolean, bytes: Buffer): void {
    this.printout.add(toStderr, bytes);
  }
}
