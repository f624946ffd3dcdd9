import { getPriority, setPriority } from 'node:os';

const LOWEST_PRIORITY = 19;

/** On Linux a priority belongs to a thread, so a worker can give way to the thread that answers callers. */
export function lowerThreadPriority(): void {
  setPriority(Math.min(getPriority() + 10, LOWEST_PRIORITY));
}
