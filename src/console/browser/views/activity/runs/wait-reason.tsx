import type { JSX } from 'preact';
import type { RunSummary } from '../../../../../core/run-summary.ts';
import { inWords } from '../times.tsx';

/** The server words a reason for a model or a terminal: with a time in UTC, or a command to run. */
export function WaitReason({ run: { reason } }: { run: RunSummary }): JSX.Element | null {
  if (reason === undefined) return null;
  const text = reason.replace(/\d{4}-[\d-]+T[\d:.]+Z/, (time) => inWords(time)).replace(/: see pinion .*/, '.');
  return <span class="line warn">{text}</span>;
}
