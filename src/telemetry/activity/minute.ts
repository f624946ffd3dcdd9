// What is stored of one instance's calls in one minute.
import { isObject } from '../../base/json.ts';
import { checkRecord } from '../../store/format.ts';

export const ACTIVITY = 'activity';
export const MINUTE_MS = 60_000;
export const KEPT_MINUTES = 60;
/** So a bucket's middle is within 5% of every latency in it. */
const BUCKETS_PER_DOUBLING = 8;

export interface Tally {
  calls: number;
  /** The calls that failed or were refused. */
  errors: number;
  /** How many calls fell into each bucket. Unlike percentiles, these add up over instances and minutes. */
  latencies: Record<number, number>;
}

export interface Minute {
  format: 1;
  memoryBytes: number;
  /** By `Caller.party`. */
  tallies: [party: string, tally: Tally][];
}

export const newTally = (): Tally => ({ calls: 0, errors: 0, latencies: {} });

/** The first bucket begins at a microsecond. */
export const bucketOf = (ms: number): number => Math.floor(BUCKETS_PER_DOUBLING * Math.log2(Math.max(1, 1000 * ms)));

export const middleOf = (bucket: number): number => 2 ** ((bucket + 0.5) / BUCKETS_PER_DOUBLING) / 1000;

/** Minutes are counted from 1970. A record's name begins with its own, and goes on with its instance. */
export const minuteAt = (ms: number): number => Math.floor(ms / MINUTE_MS);

export const minuteIn = (name: string): number => Number.parseInt(name, 10);

export function readMinute(json: unknown): Minute {
  const isWhole = (entry: [string, Tally] | null): boolean => isObject(entry?.[1]?.latencies);
  checkRecord(json, 1, 'a minute of activity', ({ tallies }) =>
    Array.isArray(tallies) && tallies.every(isWhole) ? undefined : 'its "tallies" are not whole',
  );
  return json as Minute;
}
