export interface TclLimits {
  /** For a call that names no `timeout_ms`. */
  timeoutMs: number;
  memoryBytes: number;
  /** What a script prints and returns, together. */
  outputBytes: number;
  workers: number;
  /** Scripts that may wait for a worker. */
  queueLength: number;
}

export const MAX_TIMEOUT_MS = 600_000;
