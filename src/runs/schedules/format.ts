// What is stored of a schedule. Every later release must read every format that was ever written.
import { isObject, type JsonObject } from '../../base/json.ts';
import type { Caller } from '../../core/caller.ts';
import { checkRecord } from '../../store/format.ts';
import type { StoredCredential } from '../credentials.ts';
import { isoTime, type Place } from '../format.ts';
import type { RunService } from '../service.ts';
import { checkRhythm } from './cron.ts';
import type { Definition } from './definition.ts';

/** Times are ISO 8601. */
export interface Schedule extends Definition {
  format: 1;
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
  note?: string;
}

export function newSchedule(definition: Definition, { credentials, place }: RunService, caller: Caller): Schedule {
  return { format: 1, ...definition, credential: credentials.describe(caller), place, done_until: isoTime() };
}

function problemIn(record: JsonObject): string | undefined {
  const key = ['id', 'cron', 'timezone', 'tool', 'arguments'].find((each) => typeof record[each] !== 'string');
  if (key) return `its "${key}" must be a text`;
  if (!isObject(record.credential) || !isObject(record.place)) return 'it has no "credential" or no "place"';
  return Number.isNaN(Date.parse(String(record.done_until))) ? 'its "done_until" must be a time' : undefined;
}

export function readSchedule(json: unknown): Schedule {
  checkRecord(json, 1, 'a schedule', problemIn);
  checkRhythm(json as Schedule);
  return json as Schedule;
}
