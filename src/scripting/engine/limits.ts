export interface TclLimits {
  /** The default, for a call without `timeout_ms`. */
  timeoutMs: number;
  memoryBytes: number;
  /** What a script prints and returns, together. */
  outputBytes: number;
  /** What a script may send in one `mcp::` command. */
  requestBytes: number;
  workers: number;
  /** How many scripts may wait for a worker. */
  queueLength: number;
  /** How many tool calls a script may make, counting those of the scripts that it calls. */
  calls: number;
  /** How many sessions each credential may have. */
  sessions: number;
  sessionIdleMs: number;
  /** The memory of all sessions together. */
  sessionBytes: number;
}

export const MAX_TIMEOUT_MS = 600_000;
/** How deeply scripts may call other scripts. */
export const MAX_DEPTH = 16;
/** The largest script that a tool may have. */
export const MAX_SCRIPT_BYTES: number = 2 ** 20;

/** Returns the length of what a script asks of the host, or throws if that is too much. */
export function checkRequestLength(words: string[], { requestBytes }: TclLimits): number {
  const length = words.reduce((sum, word) => sum + word.length, 0);
  if (length <= requestBytes) return length;
  throw new Error(`The call is larger than ${requestBytes / 2 ** 20} MB. Send less, or raise --max-message-mb.`);
}
