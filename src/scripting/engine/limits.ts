import type { Journal } from '../../core/journal.ts';
import { lengthOfWords } from './step.ts';

/** The limits hold for every language, though their flags begin with `--tcl-`. */
export interface ScriptLimits {
  /** The default, for a call without `timeout_ms`. */
  timeoutMs: number;
  memoryBytes: number;
  /** What a script prints and returns, together. */
  outputBytes: number;
  /** What a script may send in one request to the host. */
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
/** The calls of one script that are in flight at once. The rest wait. */
export const MAX_CALLS_AT_ONCE = 32;
/** The largest script that a tool may have. */
export const MAX_SCRIPT_BYTES: number = 2 ** 20;
/** How many calls a run may make, unless an ordinary script may make more. */
export const MAX_RUN_CALLS = 100_000;

export function maxCallsIn(journal: Journal | undefined, { calls }: ScriptLimits): number {
  return journal?.log ? Math.max(calls, MAX_RUN_CALLS) : calls;
}

export function pastCallLimit(calls: number): string {
  return `The script is past its limit of ${calls} tool calls. Make fewer, or raise --tcl-calls.`;
}

/** Empties a request that is too large, so that it is not copied to the main thread only to be refused. */
export function withinRequestLimit(words: string[], { requestBytes }: ScriptLimits): string[] {
  return lengthOfWords(words) <= requestBytes ? words : [];
}

/** Returns the length of what a script asks of the host, or throws if that is too much. */
export function checkRequestLength(words: string[], { requestBytes }: ScriptLimits): number {
  const length = lengthOfWords(words);
  if (length <= requestBytes && words.length > 0) return length;
  throw new Error(`The call is larger than ${requestBytes / 2 ** 20} MB. Send less, or raise --max-message-mb.`);
}
