export type RunStatus = 'running' | 'waiting' | 'done' | 'failed' | 'cancelled';

/** A run, as a list shows it. Times are ISO 8601. */
export interface RunSummary {
  /** The id, which begins with `run_`. */
  run: string;
  status: RunStatus;
  /** What a waiting run waits for, as a sentence. */
  reason?: string;
  tool: string;
  /** The credential, as the audit log names it. */
  caller: string;
  schedule?: string;
  /** How many of its calls have been answered. */
  calls: number;
  created_at: string;
  updated_at: string;
  /** When the run is stopped, if it has not ended. */
  expires_at: string;
  /** The run can be looked up until this time at least. */
  kept_until: string;
}
