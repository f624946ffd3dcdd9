// These types are the library's too, so they must need no other package's.
import type { JsonObject } from '../../base/json.ts';
import type { RunStatus } from '../../core/run-summary.ts';

export interface ScheduleEntry {
  id: string;
  /** Five fields, or six with seconds first. */
  cron: string;
  /** Such as `Europe/Paris`. The default is UTC. */
  timezone?: string;
  tool: string;
  arguments?: JsonObject;
}

/** What became of one tick. */
export interface TickOutcome {
  at: string;
  run?: string;
  /** Left out if the run was deleted before its end was noted. */
  status?: RunStatus | 'skipped' | 'not started';
}

/** A schedule, as a list shows it. Times are ISO 8601. */
export interface ScheduleSummary extends Required<ScheduleEntry> {
  /** The credential that its runs have, as the audit log names it. */
  caller: string;
  /** Set for one from the config file. */
  declared?: true;
  /** A paused schedule has no next tick. */
  paused?: true;
  next_tick?: string;
  last_run?: string;
  /** Left out once that run has been deleted. */
  last_status?: RunStatus;
  /** Of its latest ticks, newest first. */
  outcomes?: TickOutcome[];
  /** Why its latest tick started no run, or why this Pinion does not fire it. */
  note?: string;
}
