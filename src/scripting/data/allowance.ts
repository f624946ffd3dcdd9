import type { Supervisor } from '../engine/machine/machine.ts';

/** Holds the host's work for a script to that script's limits. Each method may throw a `Stop`. */
export type Guard = Pick<Supervisor, 'check' | 'reserveHeap' | 'reserveHost'>;

/** Using this much memory takes a few tenths of a millisecond. */
const CHECK_EVERY_BYTES = 32 * 1024;
/** V8's objects are larger than the sandbox's, so the host may use this many times the script's memory limit. */
export const HOST_MEMORY_FACTOR = 4;

/** Gives a function that is told of each piece of memory that the work takes, and checks the limits now and then. */
export function allowance(guard: Guard): Take {
  let total = 0;
  let nextCheck = CHECK_EVERY_BYTES;
  return (bytes: number): void => {
    total += bytes;
    if (total < nextCheck) return;
    nextCheck = total + CHECK_EVERY_BYTES;
    guard.check();
    guard.reserveHeap(total / HOST_MEMORY_FACTOR);
    guard.reserveHost(total);
  };
}

export type Take = (bytes: number) => void;
