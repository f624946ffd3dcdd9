// What a run's journal holds. All of it is JSON, and none of it belongs to one build, so a journal outlasts an upgrade.
import type { JsonObject } from '../../base/json.ts';
import type { Call } from '../call.ts';
import type { ToolResult } from '../result.ts';

export const JOURNAL_FORMAT = 1;

/** What it means to make a call again. A call that `delegates` only runs a script or passes a call on. */
export type Effect = 'reads' | 'idempotent' | 'writes' | 'delegates';

/** A call as its script wrote it, by which a replay knows that it makes the same one. */
export interface Written {
  name: string;
  digest: string;
}

/** A call of an earlier attempt, for `resume`. */
export interface EarlierCall {
  signature: string;
  /** For a change that came after a time or a random value was drawn, the name of its tool. */
  afterDraw?: string;
  /** For such a change, the number by which `ScriptValues.positions` knows it in every attempt. */
  serial?: number;
  effect?: Effect;
  /** For a command, the session of its shell. */
  shell?: string;
  /** `lost` is for a result that was too large to keep, and `shell gone` for a command whose shell has ended. */
  answer: ToolResult | 'lost' | 'in doubt' | 'shell gone';
  /** The signatures of the calls that this one made in turn. */
  inner: string[];
}

/** How far a script has come in its times and random values. */
export interface DrawPosition {
  /** By kind, the length of the lines that are behind it. */
  offsets: Record<string, number>;
  /** The state of `Math.random` or `rand()`, once they have been used. */
  generator?: number[];
}

/** The times and random values that a script has drawn: by kind, a line for each. */
export interface ScriptValues {
  /** The signature of the call that ran the script, or '' for the outermost. */
  script: string;
  values: Record<string, string>;
  /** Where the script stood at each change that it set off, in order. Older journals have none. */
  positions?: [serial: number, position: DrawPosition][];
}

/** All that `resume` has of the earlier attempts. */
export interface Attempt {
  calls: EarlierCall[];
  /** The marks of the changes that are to be made again, if anything was drawn. */
  failed?: string[];
  values?: ScriptValues[];
}

/** What a step has drawn. `fresh` leaves out the values that an earlier attempt has given. */
export interface Drawn {
  fresh: Record<string, string>;
  /** By kind, the length of the earlier values that the step has drawn or skipped. */
  taken?: Record<string, number>;
  /** The state in which the step left `Math.random` or `rand()`, if it used them. */
  generator?: number[];
  isRandom: boolean;
}

/** For people to read, and no part of a replay. In milliseconds since 1970. Older journals have none. */
interface Timed {
  at?: number;
}

/**
 * A call's key is its place in the run: '' for the run's own call, `/3` for its script's fourth request, `/3.1` for the
 * second call of that request, `/3/0` for a call of a nested script, `/3/` for a call that `/3` passes on, and
 * `/3/h0` for a call that a program's handler of `/3` makes.
 */
export interface CallEntry extends Timed {
  type: 'call';
  key: string;
  tool: string;
  /** The name by which `resume` knows the tool, if it is another. */
  lastingName?: string;
  written?: Written;
  /** A call that was refused has no effect. */
  effect?: Effect;
  arguments?: JsonObject;
  isPrivate?: boolean;
  /** The call was answered from an earlier attempt. */
  isRecalled?: boolean;
}

/** What a step read from outside its sandbox, in order. */
export interface Readings {
  /** When the step ended, in milliseconds since 1970. */
  at: number;
  /** Pairs: a time, and how often in a row the clock gave it. */
  times: number[];
  /** Seeds, random bytes and the texts of `Intl`. */
  values: (string | number)[];
}

/** An answer is written out only if the results of its request's calls do not give it. */
export type Delivery = [request: number | string, answer?: { failed: boolean; text: string }];

export interface StepEntry {
  type: 'step';
  /** What the keys of the script's calls begin with. */
  key: string;
  /** Only the first step of a saved tool has this, since the tool may be changed later. */
  program?: object;
  answers: Delivery[];
  readings: Readings;
  drawn?: Drawn;
}

export type Entry =
  | CallEntry
  | StepEntry
  /** `isInDoubt` is for an error that says only that the tool's server gave no answer. */
  | ({ type: 'result'; key: string; result: ToolResult; isInDoubt?: true } & Timed)
  /** The call threw, and gave no result. */
  | ({ type: 'error'; key: string; message: string } & Timed)
  /** The call was cancelled between its entry and its sending. */
  | { type: 'unsent'; key: string }
  /** The change has no answer, and the history has been told so. */
  | { type: 'reported'; key: string }
  | { type: 'remark'; text: string }
  /** A script's value that was past the output limit, for `mcp.result`. */
  | { type: 'kept'; id: string; value: string }
  | ({ type: 'earlier' } & Attempt)
  /** The script with this key was given the earlier values with this index. */
  | { type: 'given'; key: string; source: number };

/** Where a run's entries are stored. */
export interface JournalLog {
  readonly past: readonly Entry[];
  /** Buffered, and in order. The entry is written out at once, so it may be changed afterwards. */
  append(entry: Entry): void;
  /** Resolves once all that was appended is durable, and rejects if it never will be. */
  sync(): Promise<void>;
  /** Whether the store takes nothing for now. Reads then wait too. */
  isPaused?(): boolean;
  /** For a call that no rule asks about. If a person was asked about it earlier, this rejects unless they say yes. */
  earlierApproval?(call: Call): Promise<void> | undefined;
}
