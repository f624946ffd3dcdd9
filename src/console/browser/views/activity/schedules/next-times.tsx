import type { JSX } from 'preact';
import { fromNow, inWords } from '../times.tsx';

/** The times are those of the schedule's own zone, as its cron gives them. */
export function NextTimes({ ticks, timezone }: { ticks: string[]; timezone: string }): JSX.Element {
  const [first, ...later] = ticks;
  if (first === undefined) return <span class="faint">Never</span>;
  return (
    <>
      <strong>{fromNow(first)}</strong>: {inWords(first, timezone)} ({timezone})
      {later.length > 0 && (
        <small class="line">Then {later.map((tick) => inWords(tick, timezone)).join(', and ')}</small>
      )}
    </>
  );
}
