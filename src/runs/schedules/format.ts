// What is stored of a schedule. Every later release must read every format that was ever written.
import { isObject, type JsonObject } from '../../base/json.ts';
import type { Caller } from '../../core/caller.ts';
import type { RunStatus } from '../../core/run-summary.ts';
import { checkRecord } from '../../store/format.ts';
import type { StoredCredential } from '../credentials.ts';
import { isoTime, type Place } from '../format.ts';
import type { RunService } from '../service.ts';
import { checkRhythm } from './cron.ts';
import type { Definition } from './definition.ts';
import type { TickOutcome } from './summary.ts';

/** Times are ISO 8601. */
export interface Schedule extends Definition {
  /** 2 is a paused schedule, and otherwise like 1. So a release that knows no pause does not fire it. */
  format: 1 | 2;
  /** For a declared schedule, these two are those of the instance that claimed its latest tick. */
  credential: StoredCredential;
  place: Place;
  /** Set for one from a config file, or a program's options. */
  declared?: true;
  /** When an instance last read that declaration. */
  declared_at?: string;
  /** Every tick up to this time has been dealt with. */
  done_until: string;
  /** The key of a run whose tick has been claimed, but which may not have been stored yet. */
  pending?: string;
  last_run?: string;
  /** Newest first. The status of `last_run` is written here only once a later tick has seen it end. */
  outcomes?: TickOutcome[];
  note?: string;
}

const KEPT_OUTCOMES = 10;

export const isPaused = ({ format }: Schedule): boolean => format === 2;

export const withOutcome = ({ outcomes = [] }: Schedule, latest: TickOutcome): TickOutcome[] =>
  [latest, ...outcomes].slice(0, KEPT_OUTCOMES);

export function withLastStatus({ outcomes, last_run }: Schedule, status: RunStatus | undefined): Schedule['outcomes'] {
  return outcomes?.map((outcome) => (status && outcome.run === last_run ? { ...outcome, status } : outcome));
}

/** The key of a new tick's run. */
export const tickKey = (name: string, tick: number): string => `${name} ${isoTime(tick)} ${crypto.randomUUID()}`;

export function newSchedule(definition: Definition, { credentials, place }: RunService, caller: Caller): Schedule {
  return { format: 1, ...definition, credential: credentials.describe(caller), place, done_until: isoTime() };
}

function problemIn(record: JsonObject): string | undefined {
  const key = ['id', 'cron', 'timezone', 'tool', 'arguments'].find((each) => typeof record[each] !== 'string');
  if (key) return `its "${key}" must be a text`;
  if (!isObject(record.credential) || !isObject(record.place)) return 'it has no "credential" or no "place"';
  if (!Array.isArray(record.outcomes ?? [])) return 'its "outcomes" must be a list';
  return Number.isNaN(Date.parse(String(record.done_until))) ? 'its "done_until" must be a time' : undefined;
}

export function readSchedule(json: unknown): Schedule {
  checkRecord(json, 2, 'a schedule', problemIn);
  checkRhythm(json as Schedule);
  return json as Schedule;
}
