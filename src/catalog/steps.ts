// Long work on the main thread, done a few milliseconds at a time.
import { nowMs } from '../base/clock.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import { CallFailed } from '../core/errors.ts';

const SLICE_MS = 4;
/** About what a slice allocates, which an idle Pinion should give back. */
const GARBAGE_PER_SLICE = 4 * 2 ** 20;

/** Work that yields wherever it may be interrupted. */
export type Steps<Value> = Generator<undefined, Value, undefined>;

/** Runs the steps on the caller's share of the thread. Work that fits in one slice makes no promise. */
export function runInSlices<Value>(steps: Steps<Value>, context: CallContext): MaybePromise<Value> {
  const runSlice = (): IteratorResult<undefined, Value> => {
    if (context.isCancelled) throw new CallFailed('The call was cancelled.');
    const deadline = nowMs() + SLICE_MS;
    let step = steps.next();
    while (!step.done && nowMs() < deadline) step = steps.next();
    return step;
  };
  const first = runSlice();
  if (first.done) return first.value;
  const goOn = async (): Promise<Value> => {
    for (;;) {
      // Without this wait, several slices would run in one turn of the event loop.
      await new Promise((resolve) => setImmediate(resolve));
      context.caller.account.budget.turnover.emit(GARBAGE_PER_SLICE);
      const step = await context.yield(runSlice);
      if (step.done) return step.value;
    }
  };
  return goOn();
}
