import { sharedNow } from '../../base/clock.ts';
import type { Reason } from '../../base/reasons.ts';
import type { CallOutcome } from '../../core/call.ts';

export const KEPT_DAYS = 30;
export const MAX_HISTORY_MB = 512;

/** What `pinion calls --json` and the console show. A field that a line of the audit log also has means the same. */
export interface CallRecord {
  time: string;
  caller: string;
  /** The name that was asked for, if no tool has it. */
  tool: string;
  /** `ok` is a change, or a call that a person has approved. */
  outcome: CallOutcome;
  reason?: Reason;
  message?: string;
  /** Set if the record stands for this many calls of a flood. */
  count?: number;
  duration_ms?: number;
  id?: string;
  /** The id and the tool of the call whose script made this one. */
  parent?: string;
  parent_tool?: string;
  run?: string;
  granted_by?: string;
  method?: string;
  rule?: string;
  decided_by?: string;
  approval?: string;
}

/** The time of the oldest record that is kept, in ISO form. */
export const keptSince = (): string => new Date(sharedNow() - KEPT_DAYS * 86_400_000).toISOString();

export const timeOf = (key: string): string => key.slice(0, 'YYYY-MM-DDTHH:MM:SS.mmmZ'.length);
