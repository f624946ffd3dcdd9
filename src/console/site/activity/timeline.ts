// A run's calls, as its journal has them.
import { stringifyExact } from '../../../base/exact-json.ts';
import { UserError } from '../../../base/user-error.ts';
import type { CallRecord } from '../../../core/journal/call-record.ts';
import type { CallEntry } from '../../../core/journal/entries.ts';
import { type Entry, Journal, shownName } from '../../../core/journal.ts';
import { errorResult, type ToolResult } from '../../../core/result.ts';
import { hasEnded } from '../../../runs/format.ts';
import {
  type CallDetails,
  type CallState,
  TIMELINE_PAGE_LENGTH,
  type Timeline,
  type TimelineCall,
} from '../../activity-views.ts';
import { journalOf } from './journal.ts';
import { type ActivityRequest, offsetIn, reading } from './request.ts';

const PREVIEW_LENGTH = 200;
const SHOWN_DOUBTS = 10;
const PROBLEMS: readonly CallState[] = ['failed', 'refused', 'unanswered', 'in doubt'];

interface StoredCall {
  record: CallRecord;
  entry: CallEntry;
  number: number;
  state: CallState;
  ended: number | undefined;
}

/** `isOver` says that no answer will come any more. */
function stateOf(record: CallRecord, isOver: boolean): CallState {
  if (record.state === 'succeeded') return record.isRecalled ? 'recalled' : 'ok';
  if (record.state === 'failed') return record.wasAdmitted ? 'failed' : 'refused';
  if (!isOver && !record.isRecalled) return 'running';
  return record.isInDoubt ? 'in doubt' : 'unanswered';
}

function callsIn(entries: Entry[], isAtWork: boolean): StoredCall[] {
  const began = new Map<string, CallEntry>();
  const ended = new Map<string, number | undefined>();
  /** The requests that a script has had its answer to, be that only that the call is in doubt. */
  const delivered = new Set<string>();
  for (const entry of entries) {
    if (entry.type === 'call') began.set(entry.key, entry);
    if (entry.type === 'result' || entry.type === 'error') ended.set(entry.key, entry.at);
    if (entry.type === 'step') for (const [request] of entry.answers) delivered.add(entry.key + request);
  }
  const isOver = (key: string): boolean =>
    !isAtWork || ended.has(key) || [...key.matchAll(/[/.]|$/g)].some(({ index }) => delivered.has(key.slice(0, index)));
  return (
    [...Journal.of(entries).records]
      // The run's own script is the run itself, and a saved tool's calls under a grant are that tool's business.
      .filter(
        ({ key, effect, isPrivate, isInDoubt }) => (key !== '' || effect !== 'delegates') && (!isPrivate || isInDoubt),
      )
      .map((record, index) => ({
        record,
        entry: began.get(record.key) as CallEntry,
        number: index + 1,
        state: stateOf(record, record.state === 'unanswered' && isOver(record.key)),
        ended: ended.get(record.key),
      }))
  );
}

async function callsOf(request: ActivityRequest): Promise<StoredCall[]> {
  const { record, entries } = await journalOf(request);
  return request.context.yield(() => callsIn(entries, !hasEnded(record)));
}

const argumentsOf = ({ record, entry }: StoredCall, indent?: number): string =>
  record.isPrivate || entry.arguments === undefined ? '' : stringifyExact(entry.arguments, indent);

function viewOf(call: StoredCall): TimelineCall {
  const { record, entry, number, state, ended } = call;
  const text = argumentsOf(call);
  return {
    key: record.key,
    number,
    depth: Math.max(0, record.key.split('/').length - 2),
    tool: shownName(record),
    state,
    began: entry.at,
    ended,
    preview: text.length > PREVIEW_LENGTH ? `${text.slice(0, PREVIEW_LENGTH).toWellFormed()}…` : text,
  };
}

export async function timeline(request: ActivityRequest): Promise<ToolResult> {
  const all = await callsOf(request);
  const problems = all.filter(({ state }) => PROBLEMS.includes(state));
  const doubts = problems.filter(({ state }) => state === 'in doubt');
  const offset = offsetIn(request);
  const page = (request.given('show') === 'problems' ? problems : all).slice(offset, offset + TIMELINE_PAGE_LENGTH);
  return reading({
    total: all.length,
    problems: problems.length,
    calls: page.map(viewOf),
    doubts: doubts.slice(0, SHOWN_DOUBTS).map(viewOf),
    inDoubt: doubts.length,
  } satisfies Timeline);
}

export async function callDetails(request: ActivityRequest): Promise<ToolResult> {
  const call = (await callsOf(request)).find(({ record }) => record.key === request.given('key'));
  if (call === undefined) throw new UserError('The run has no such call.');
  const outcome = call.record.isPrivate ? undefined : call.record.outcome;
  const result = typeof outcome === 'string' ? errorResult(outcome) : outcome;
  return reading({ arguments: argumentsOf(call, 2), result } satisfies CallDetails);
}
