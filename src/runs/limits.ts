import { because } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import type { RunRecord } from './format.ts';
import type { Usage } from './roster.ts';

const MB: number = 2 ** 20;

/** Read at each use, since a reload may change them. */
export interface RunLimits {
  maxRuns: number;
  runJournalMb: number;
  runsDiskMb: number;
  runKeepDays: number;
}

/** How many runs of one credential are in an instance's memory at once. The others wait their turn. */
export const MAX_AWAKE = 256;
/** A run is given up when Pinion has died this often in a row under it, with no call answered in between. */
export const MAX_CRASHES = 8;

export const keptMs = ({ status, keep_ms }: RunRecord, { runKeepDays }: RunLimits): number =>
  Math.min(runKeepDays * 86_400_000, (status === 'done' && keep_ms) || Infinity);

/** Says why a run with a journal of this size cannot go on, if it cannot. `usage` counts that journal. */
export function whyTooLarge(bytes: number, usageBytes: number, limits: RunLimits): string | undefined {
  const { runJournalMb, runsDiskMb, runKeepDays } = limits;
  if (bytes > runJournalMb * MB) {
    return `The run's journal is past its limit of ${runJournalMb} MB. Ask tools for less, split the work, or raise --run-journal-mb.`;
  }
  if (usageBytes <= runsDiskMb * MB) return undefined;
  return `This credential's runs are past their limit of ${runsDiskMb} MB of disk. A run is deleted ${runKeepDays} days after it ends. Wait for that, lower --run-keep-days, or raise --runs-disk-mb.`;
}

export function checkRoomForRun(bytes: number, usage: Usage, limits: RunLimits): void {
  if (usage.unfinished >= limits.maxRuns) {
    const problem = `This credential has ${limits.maxRuns} unfinished runs, which is the limit.`;
    const fix = 'Wait for one, cancel one with bin__run_cancel, or raise --max-runs.';
    throw because('limit', new UserError(`${problem} ${fix}`));
  }
  const problem = whyTooLarge(bytes, usage.bytes + bytes, limits);
  if (problem) throw because('limit', new UserError(problem));
}
