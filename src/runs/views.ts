// A run as its caller sees it: its record, with what this instance knows besides.
import { sharedNow } from '../base/clock.ts';
import { parseExact } from '../base/exact-json.ts';
import type { Caller } from '../core/caller.ts';
import type { ClientRequest } from '../core/client.ts';
import { errorResult } from '../core/result.ts';
import type { RunSummary } from '../core/run-summary.ts';
import type { RunView } from '../core/runs.ts';
import type { RunApprovals } from './approvals.ts';
import type { RunCredentials } from './credentials.ts';
import { hasEnded, isoTime, OVERDUE_MS, type Place, type RunRecord } from './format.ts';
import { keptMs, type RunLimits } from './limits.ts';
import type { Roster } from './roster.ts';
import type { RunTables } from './tables.ts';
import type { RunWorker } from './worker.ts';

const SHOWN_APPROVALS = 5;

interface Sources {
  tables: RunTables;
  roster: Roster;
  approvals: RunApprovals;
  limits: RunLimits;
  credentials: RunCredentials;
  workers: ReadonlyMap<string, RunWorker>;
  isHere(place: Place): boolean;
}

function placeNeeds({ tools, digest }: Place): string {
  if (tools) return `the tools ${tools.join(', ')}`;
  return `its own config file${digest ? ' (none, if it began with none)' : ''} and shell root`;
}

/** Nothing is known of such a run, not even whose it is. */
export function damagedView(run: string): RunView {
  const now = isoTime();
  const problem = "Error: What is stored of this run is damaged, or is a newer Pinion's.";
  const result = errorResult(`${problem} Any of its calls may have been made.`);
  const times = { created_at: now, updated_at: now, expires_at: now, kept_until: now };
  return { run, status: 'failed', tool: '(unknown)', caller: '(unknown)', calls: 0, ...times, result };
}

export class RunViews {
  readonly #sources: Sources;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  async summary(run: string, record: RunRecord): Promise<RunSummary> {
    const { tool, schedule, created_at, updated_at, expires_at } = record;
    const isEnded = hasEnded(record);
    const keptUntil = Date.parse(isEnded ? updated_at : created_at) + keptMs(record, this.#sources.limits);
    const reason = isEnded ? undefined : (this.#reasonToWait(run, record) ?? (await this.#whyNotHere(run, record)));
    return {
      run,
      status: isEnded ? record.status : reason ? 'waiting' : 'running',
      reason,
      tool,
      caller: record.credential.id,
      schedule,
      calls: this.#sources.workers.get(run)?.execution?.calls ?? record.calls,
      created_at,
      updated_at,
      expires_at,
      kept_until: isoTime(isEnded ? keptUntil : Math.max(keptUntil, Date.parse(expires_at))),
    };
  }

  /** Only the run's own caller is asked its questions. */
  async view(id: string, record: RunRecord, asked: Caller | undefined): Promise<RunView | undefined> {
    const { tables, workers, approvals } = this.#sources;
    const summary = await this.summary(id, record);
    if (hasEnded(record)) {
      const outcome = await tables.results.get(id);
      return { ...summary, ...(outcome ?? { result: damagedView(id).result }) };
    }
    const execution = workers.get(id)?.execution;
    const questions = asked && {
      ...this.#questionsOf(id, record),
      ...approvals.questionsOf(id, asked.rights.has('admin')),
    };
    return { ...summary, output: execution?.output ?? record.output, questions };
  }

  #questionsOf(id: string, { questions = '{}', answers = {} }: RunRecord): Record<string, ClientRequest> {
    const execution = this.#sources.workers.get(id)?.execution;
    if (execution) return execution.client.questions;
    const asked = Object.entries(parseExact(questions) as Record<string, ClientRequest>);
    return Object.fromEntries(asked.filter(([key]) => !Object.hasOwn(answers, key)));
  }

  #reasonToWait(id: string, record: RunRecord): string | undefined {
    const { workers, approvals, roster } = this.#sources;
    const execution = workers.get(id)?.execution;
    if (execution?.isPaused) return 'It is paused until the disk has room, or the database answers.';
    if (record.stop) return 'It is being cancelled.';
    const open = approvals.openIn(id).map(({ id: approval, tool }) => `${approval} (${tool})`);
    if (open.length > 0) {
      const more = open.length > SHOWN_APPROVALS ? `, and ${open.length - SHOWN_APPROVALS} more` : '';
      return `A person must approve ${open.slice(0, SHOWN_APPROVALS).join(', ')}${more}: see pinion approvals list.`;
    }
    if (Object.keys(this.#questionsOf(id, record)).length > 0) return 'It has a question for its client.';
    const wakeAt = execution ? execution.restsUntil : Date.parse(record.wake_at ?? '');
    const sleeps = wakeAt !== undefined && wakeAt > sharedNow() && wakeAt < Infinity && !approvals.isAnswered(id);
    if (sleeps) return `It sleeps until ${isoTime(Math.min(wakeAt, Date.parse(record.expires_at)))}.`;
    if (roster.slots.get(id)?.holder.usage.queue.has(id)) return "It waits its turn among this credential's runs.";
    return undefined;
  }

  /** For a run that no instance has, and that this one cannot take. On a database, also for one that none has taken. */
  async #whyNotHere(id: string, { place, credential, wake_at, updated_at }: RunRecord): Promise<string | undefined> {
    const { tables, credentials, isHere, roster, workers } = this.#sources;
    const isOverdue = place.digest !== undefined && sharedNow() - Date.parse(wake_at ?? updated_at) > OVERDUE_MS;
    const needs = [
      ...(isHere(place) && !(isOverdue && !workers.has(id)) ? [] : [placeNeeds(place)]),
      ...credentials.missingFlags(credential),
      ...(credentials.needsListener(credential) ? ['HTTP, as in pinion serve'] : []),
    ];
    if (needs.length === 0 && roster.slots.get(id)?.holder.standing === 'elsewhere')
      needs.push(`settings that let ${credential.id} in`);
    if (needs.length === 0 || (await tables.journals.isHeld(id))) return undefined;
    return `It goes on only in a Pinion with ${needs.join(', and ')}.`;
  }
}
