import { sharedNow } from '../../../base/clock.ts';
import type { ToolResult } from '../../../core/result.ts';
import { StoreFailure } from '../../../store/store.ts';
import {
  KEPT_MINUTES,
  MINUTE_MS,
  type Minute,
  middleOf,
  minuteAt,
  minuteIn,
  newTally,
  type Tally,
} from '../../../telemetry/activity/minute.ts';
import type { Figures, Hour } from '../../activity-views.ts';
import { type ActivityRequest, reading } from './request.ts';

function addUp(sum: Tally, { calls, errors, latencies }: Tally): void {
  sum.calls += calls;
  sum.errors += errors;
  for (const [bucket, count] of Object.entries(latencies)) {
    sum.latencies[Number(bucket)] = (sum.latencies[Number(bucket)] ?? 0) + count;
  }
}

function figuresOf({ calls, errors, latencies }: Tally): Figures {
  let timed = 0;
  // Keys that are integers come in their order.
  const upTo = Object.entries(latencies).map(([bucket, count]) => {
    timed += count;
    return { bucket: Number(bucket), timed };
  });
  const percentile = (share: number): number => middleOf(upTo.find((each) => each.timed >= share * timed)?.bucket ?? 0);
  return { calls, errors, latency: timed > 0 ? [percentile(0.5), percentile(0.95), percentile(0.99)] : undefined };
}

/** Every caller's calls with the `metrics` right, and otherwise the viewer's own. */
export async function lastHour({ activity, caller, context }: ActivityRequest): Promise<ToolResult> {
  const first = minuteAt(sharedNow()) - KEPT_MINUTES + 1;
  const sums = Array.from({ length: KEPT_MINUTES }, (_, index) => ({
    tally: newTally(),
    memoryBytes: index === KEPT_MINUTES - 1 ? process.memoryUsage.rss() : 0,
  }));
  const add = (name: string, { memoryBytes, tallies }: Minute): void => {
    const sum = sums[minuteIn(name) - first];
    if (sum === undefined) return;
    sum.memoryBytes = Math.max(sum.memoryBytes, memoryBytes);
    for (const [party, tally] of tallies) {
      if (caller.rights.has('metrics') || party === caller.party) addUp(sum.tally, tally);
    }
  };

  const own = new Map(activity.latest);
  for (const [name, record] of own) add(name, record);
  let problem: string | undefined;
  try {
    for await (const [name, record] of activity.table.scan()) {
      if (record instanceof StoreFailure) problem = 'Some calls are left out, as their counts are damaged.';
      else if (!own.has(name)) await context.inTurn(() => add(name, record));
    }
  } catch (error) {
    if (!(error instanceof StoreFailure)) throw error;
    problem = 'Only the latest calls of one instance are shown, as the store cannot be read.';
  }

  const whole = newTally();
  const minutes = sums.map(({ tally, memoryBytes }, index) => {
    addUp(whole, tally);
    return { at: (first + index) * MINUTE_MS, ...figuresOf(tally), memoryBytes: memoryBytes || undefined };
  });
  return reading({ minutes, whole: figuresOf(whole), problem } satisfies Hour);
}
