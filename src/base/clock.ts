const { hrtime } = process;

/**
 * Milliseconds on a steady clock, for the path of every request. The global `performance` takes some milliseconds to
 * load, and each use of it goes through a getter. The two clocks have different origins.
 */
export function nowMs(): number {
  const time = hrtime();
  return time[0] * 1e3 + time[1] / 1e6;
}

/** The delay of a timer for a time of `performance.now()`. Node takes no negative one, and none past 24 days. */
export function delayUntil(time: number): number {
  return Math.min(Math.max(0, Math.ceil(time - performance.now())), 2 ** 31 - 1);
}

let storeAheadMs = 0;

/**
 * Like `Date.now`, by the clock of the database if there is one. Every time that is stored, or compared with a stored
 * one, comes from here, so machines whose own clocks differ agree on what is due and what has expired.
 */
export const sharedNow = (): number => Date.now() + storeAheadMs;

export const storeAhead = (): number => storeAheadMs;

/** For the store, which measures how far the database's clock is ahead of this machine's. */
export function setStoreAhead(ms: number): void {
  storeAheadMs = Math.round(ms);
}
