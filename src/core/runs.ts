// What the tools and the protocol know of runs. The code that keeps them loads only when one exists or is asked for.
import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import type { Caller } from './caller.ts';
import type { ClientRequest } from './client.ts';
import type { CallContext } from './context.ts';
import type { Attempt, Entry } from './journal/entries.ts';
import type { ToolResult } from './result.ts';
import type { RunSummary } from './run-summary.ts';

export const DEFAULT_RUN_MS: number = 24 * 3_600_000;
export const MAX_RUN_MS: number = 30 * DEFAULT_RUN_MS;

/** Holds the view of a run, on the result that tells of its start, for a client that takes tasks. */
export const STARTED_RUN: unique symbol = Symbol('started run');

const MAX_SHOWN_LENGTH = 64;

export interface RunRequest {
  tool: string;
  arguments: JsonObject;
  /** How long the run may last, waits included. */
  timeoutMs?: number;
  /** What the client can be asked. Without this, the run's tools can ask it nothing. */
  capabilities?: JsonObject;
  /** Starts with the same key, by any instance, make one run between them. */
  key?: string;
  /** The schedule whose tick this is. */
  schedule?: string;
  /** The shell root that the run needs, if not this instance's. Empty for none. */
  root?: string;
  /** If the run succeeds, it is kept no longer than this. */
  keepMs?: number;
  /** The calls of the ordinary script that the run resumes. */
  earlier?: Attempt;
}

export interface RunView extends RunSummary {
  /** The end of what an unfinished run has printed. */
  output?: string;
  /** The questions that wait for the client's answer. A key is never used twice. */
  questions?: Record<string, ClientRequest>;
  /** Every run that has ended has a result, with `isError` unless it is `done`. */
  result?: ToolResult;
  /** Set if the call would have given this JSON-RPC error, and no result. */
  error?: { code: number; message: string; data?: unknown };
}

/** A run that the caller may not see is `undefined`, as is one that does not exist. */
export interface Runs {
  /** Resolves once the run is stored. Rejects as the call would for an unknown or forbidden tool, and at a limit. */
  start(request: RunRequest, context: CallContext): Promise<RunView>;
  /** What a tool's handler gives for `background: true`. The run makes the same call, with these arguments. */
  background(tool: string, args: JsonObject, context: CallContext, earlier?: Attempt): Promise<ToolResult>;
  get(id: string, caller: Caller): Promise<RunView | undefined>;
  /** Newest first. Callers without a token get none. */
  list(caller: Caller, limit: number, before?: string): Promise<RunSummary[]>;
  /** Resolves when the run ends or has a question whose key is not `known`, the time is up, or the context is cancelled. */
  wait(id: string, context: CallContext, timeoutMs: number, known?: readonly string[]): Promise<RunView | undefined>;
  /** A run that has ended stays as it is. */
  cancel(id: string, caller: Caller): Promise<RunView | undefined>;
  /** Takes answers under the keys of their questions, and ignores other keys. */
  answer(id: string, caller: Caller, answers: JsonObject): Promise<RunView | undefined>;
  /** Like `background`, but gives the run's own result if that comes within the time. */
  foreground(tool: string, args: JsonObject, context: CallContext, waitMs: number): Promise<ToolResult>;
  /** The size of what is stored of a run, and the means to read its journal. Rejects if the caller may not see it. */
  storedOf(id: string, caller: Caller): Promise<{ record: { bytes: number }; read(): Promise<string[]> }>;
  /** Rejects unless a new run could resume this one. */
  checkCanResume(id: string, context: CallContext): Promise<void>;
  /** For the script of a run that resumes another: the journal of the latest attempt, which this run now follows. */
  takeOver(id: string, context: CallContext): Promise<Entry[]>;
}

/** The error is the same for another's run as for none. */
export function found<Value>(value: Value | undefined, id: string): Value {
  if (value !== undefined) return value;
  const causes = "It may be another credential's, or have been deleted some days after it ended";
  throw new UserError(`There is no run ${id.slice(0, MAX_SHOWN_LENGTH)}. ${causes}. See bin__run_list.`);
}
