export interface TclLimits {
  /** For a call that names no `timeout_ms`. */
  timeoutMs: number;
  memoryBytes: number;
  /** What a script prints and returns, together. */
  outputBytes: number;
  workers: number;
  /** Scripts that may wait for a worker. */
  queueLength: number;
  /** Tool calls by a script and by every script that it calls. */
  calls: number;
  /** For each credential. */
  sessions: number;
  sessionIdleMs: number;
  /** For all sessions together. */
  sessionBytes: number;
}

export const MAX_TIMEOUT_MS = 600_000;
/** Scripts that call scripts. */
export const MAX_DEPTH = 16;
/** Of a tool's script. */
export const MAX_SCRIPT_BYTES: number = 2 ** 20;
