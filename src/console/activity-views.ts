// What the tabs Runs, Schedules, Calls and Plots ask the server for. Both sides import these types.
import type { RunSummary } from '../core/run-summary.ts';
import type { ScheduleSummary } from '../runs/schedules/summary.ts';

export const RUN_GROUPS = ['unfinished', 'failed', 'ended'] as const;

export type RunGroup = (typeof RUN_GROUPS)[number];

export interface ListedRun extends RunSummary {
  title?: string;
  failure?: string;
  resumed_as?: string;
  /** How many earlier runs of its schedule ended in the same way. They have no rows of their own. */
  earlier?: number;
}

/** Newest first. `next` asks for the older ones. */
export type RunLists = Record<RunGroup, { runs: ListedRun[]; next?: string }>;

export interface RunDetails extends RunSummary {
  /** The end of what an unfinished run has printed. */
  output?: string;
  result?: object;
  /** The ids of the approvals that it waits for. */
  approvals: string[];
  resumed_as?: string;
}

/** The call that a run makes. */
export interface RunSource {
  script?: string;
  language?: 'js' | 'tcl';
  /** JSON, without the script. */
  arguments?: string;
  resumes?: string;
}

/** `unanswered` is for a call that was cut short and can be made again. One that cannot is `in doubt`. */
export type CallState = 'running' | 'ok' | 'recalled' | 'failed' | 'refused' | 'unanswered' | 'in doubt';

export interface TimelineCall {
  key: string;
  /** From 1, among all the run's calls. */
  number: number;
  /** 0 for a call of the run's own script. */
  depth: number;
  tool: string;
  state: CallState;
  /** In milliseconds since 1970. An older release's journal has no times. */
  began?: number;
  ended?: number;
  /** The start of the arguments. */
  preview: string;
}

export interface Timeline {
  total: number;
  /** How many calls did not succeed. */
  problems: number;
  /** One page of all calls, or of the problems. */
  calls: TimelineCall[];
  /** The first of the calls in doubt. */
  doubts: TimelineCall[];
  inDoubt: number;
}

export const TIMELINE_PAGE_LENGTH = 100;

export interface CallDetails {
  /** JSON. */
  arguments: string;
  result?: object;
}

export interface ScheduleView extends Omit<ScheduleSummary, 'arguments'> {
  /** JSON. */
  arguments: string;
  /** How many more characters the arguments have. */
  leftOut: number;
  nextTicks: string[];
}

export interface ScheduleList {
  schedules: ScheduleView[];
  /** How many fit the search. */
  total: number;
  damaged: string[];
}

export const SCHEDULES_PAGE_LENGTH = 25;

/** A record of the history. See telemetry/history/record.ts, which a browser's code cannot import. */
export interface StoredCall extends Partial<Record<OptionalText, string>> {
  time: string;
  caller: string;
  tool: string;
  outcome: string;
  count?: number;
  duration_ms?: number;
}

type OptionalText =
  'reason' | 'message' | 'id' | 'parent_tool' | 'run' | 'granted_by' | 'method' | 'rule' | 'decided_by';

export interface StoredCalls {
  records: StoredCall[];
  next?: string;
  damaged: number;
}

export interface Figures {
  calls: number;
  errors: number;
  /** The 50th, 95th and 99th percentiles in milliseconds. Absent if no call has a latency. */
  latency?: [number, number, number];
}

export interface PlotPoint extends Figures {
  /** The start of the minute, in milliseconds since 1970. */
  at: number;
  /** Of the largest instance. Memory is measured only along with calls, and now. */
  memoryBytes?: number;
}

export interface Hour {
  /** Oldest first. */
  minutes: PlotPoint[];
  whole: Figures;
  /** Why some calls may be missing. */
  problem?: string;
}
