// A session may keep a promise whose call or timer was cancelled with an earlier script. Code that a later script
// leaves waiting for that promise never runs, which the result must say.
import { HOST } from '../protocol.ts';
import { host, isSettled, waitersOf } from './host.ts';

const NEVER_RAN =
  "Code that waits for a call or timer of the session's earlier scripts did not run, as those ended with their scripts.";

/** How many waited for each such promise when this script began. */
const stranded: Map<Promise<unknown>, number> = new Map();
let found: WeakRef<Promise<unknown>>[] = [];

export function noteStranded(promise: Promise<unknown>): void {
  found.push(new WeakRef(promise));
}

/** `takeWork` gives up the calls and timers. Promises that the session cannot reach are freed with them. */
export function strand(takeWork: () => unknown[]): void {
  [...takeWork(), ...stranded.keys()].forEach((work) => void host(HOST.strand, work));
  stranded.clear();
  for (const reference of found) {
    const promise = reference.deref();
    if (promise && !isSettled(promise)) stranded.set(promise, waitersOf(promise));
  }
  found = [];
}

export function remarkOnStranded(): void {
  if (stranded.size === 0) return;
  for (const [promise, before] of stranded) {
    if (waitersOf(promise) <= before) continue;
    host(HOST.remark, NEVER_RAN);
    return;
  }
}
