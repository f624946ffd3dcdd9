import { existsSync } from 'node:fs';
import { recordInterrupted } from '../../app/oversight/long-calls.ts';
import { sharedNow } from '../../base/clock.ts';
import { A_DURATION, durationMs } from '../../base/duration.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import type { Flags } from '../../config/settings.ts';
import { openReadyStore } from '../../store/open.ts';
import { type CallFilter, findCalls } from '../../telemetry/history/query.ts';
import { type CallRecord, KEPT_DAYS, keptSince } from '../../telemetry/history/record.ts';
import { type Invocation, print } from '../command.ts';
import { table } from '../table.ts';

const TABLE_RECORDS = 100;
const JSON_RECORDS = 10_000;
const MAX_RECORDS = 100_000;
const DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/;

function textIn(flags: Flags, flag: string): string | undefined {
  const text = (flags[flag] as string | undefined)?.trim();
  if (text === '') throw new UserError(`--${flag} is empty. Give it a value, or leave it out.`);
  return text;
}

function timeIn(flags: Flags, flag: string): string | undefined {
  const text = textIn(flags, flag);
  if (text === undefined) return undefined;
  // A date with no time would be read as UTC, and one with a time as local.
  const date = DATE.test(text) ? Date.parse(text.includes(':') ? text : `${text}T00:00`) : Number.NaN;
  const ago = durationMs(text);
  const time = ago === undefined ? date : Math.max(0, sharedNow() - ago);
  if (Number.isNaN(time)) throw new UserError(`--${flag} must be ${A_DURATION}, or a date such as 2030-01-31T22:00.`);
  return new Date(time).toISOString();
}

function filterOf(flags: Flags): CallFilter {
  const limit = Number(textIn(flags, 'limit') ?? (flags.json ? JSON_RECORDS : TABLE_RECORDS));
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_RECORDS) {
    throw new UserError(`--limit must be a whole number from 1 to ${MAX_RECORDS}.`);
  }
  const [caller, tool] = [textIn(flags, 'caller'), textIn(flags, 'tool')];
  const [since, before] = [timeIn(flags, 'since'), timeIn(flags, 'until')];
  return { failed: flags.failed === true, caller, tool, since, before, limit };
}

function rowOf(record: CallRecord): string[] {
  const { time, caller, tool, outcome, reason, count = 1, run, parent_tool, decided_by, message } = record;
  const under = [parent_tool, run].filter(Boolean).join(' in ');
  const what = (reason ?? (decided_by && !message ? '(approved)' : '(a change)')) + (count > 1 ? ` ×${count}` : '');
  const isDecided = decided_by && (!message || (reason === 'denied' && outcome === 'refused'));
  const said = [isDecided && `by ${decided_by}`, message].filter(Boolean).join(': ');
  return [time.replace(/\.\d+/, ''), caller, tool, under || '-', what, said];
}

/** One record a line, so that grep can read it too. */
const asJson = (records: CallRecord[]): string =>
  records.length === 0 ? '[]' : `[\n${records.map((record) => JSON.stringify(record)).join(',\n')}\n]`;

export async function calls({ flags, settings }: Invocation): Promise<number> {
  const store = await openReadyStore(settings);
  const filter = filterOf(flags);
  await recordInterrupted(settings.dataDir, store);
  const { records, next, damaged } = await findCalls(await store.history(), filter, 'operator');
  if (flags.json) await print(asJson(records));
  else if (records.length === 0) await print(`No record in ${store.placeOf('history')} fits.`);
  else await print(table([['TIME', 'CALLER', 'TOOL', 'UNDER', 'REASON', 'MESSAGE'], ...records.map(rowOf)]));
  if (next) log('info', `these are the newest ${records.length}. For older ones, raise --limit or use --until.`);
  else if (filter.since && filter.since < keptSince().slice(0, 10)) log('info', `only ${KEPT_DAYS} days are kept.`);
  if (!store.spansMachines && !existsSync(settings.dataDir)) log('warning', `there is no folder ${settings.dataDir}.`);
  if (damaged > 0) log('warning', `damaged records in ${store.placeOf('history')} are left out: ${damaged}.`);
  await store.close();
  return 0;
}
