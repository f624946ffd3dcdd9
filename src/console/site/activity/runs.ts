// The service of runs decides who sees a run. Cancelling is an ordinary call of bin__run_cancel.
import { stringifyExact } from '../../../base/exact-json.ts';
import { isObject } from '../../../base/json.ts';
import { type ToolResult, textResult } from '../../../core/result.ts';
import type { RunStatus, RunSummary } from '../../../core/run-summary.ts';
import { found } from '../../../core/runs.ts';
import { invalidRequest } from '../../../protocol/jsonrpc.ts';
import { isOwn } from '../../../runs/access.ts';
import { isWithin } from '../../../runs/credentials.ts';
import { SCRIPT_TOOL } from '../../../runs/new-run.ts';
import type { Slot } from '../../../runs/roster.ts';
import {
  type ListedRun,
  RUN_GROUPS,
  type RunDetails,
  type RunGroup,
  type RunLists,
  type RunSource,
} from '../../activity-views.ts';
import { unreadable } from './journal.ts';
import { type ActivityRequest, reading } from './request.ts';

const PAGE_LENGTH = 15;
const GROUP_OF: Record<RunStatus, RunGroup> = {
  running: 'unfinished',
  waiting: 'unfinished',
  failed: 'failed',
  done: 'ended',
  cancelled: 'ended',
};

/** The word at which a line was cut may be the start of a secret, which would not be recognised. */
const CUT_WORD = /[^\s"']*\u2026$/;

async function listOf(group: RunGroup, request: ActivityRequest): Promise<RunLists[RunGroup]> {
  const { runs, pipeline, caller, given } = request;
  const shown = async (line: string | undefined): Promise<string | undefined> =>
    line && pipeline.recorder?.shown(line.replace(CUT_WORD, '…'));
  const [service, onlySchedule] = [await runs.open(), given('schedule')];
  const counts = new Map<string, number>();
  const kindOf = ({ status, schedule }: Pick<RunSummary, 'status' | 'schedule'>): string => `${status} ${schedule}`;
  const isWanted = (slot: Slot): boolean => {
    if (GROUP_OF[slot.status] !== group) return false;
    if (onlySchedule) return slot.schedule === onlySchedule;
    if (slot.schedule === undefined || group === 'unfinished') return true;
    const count = counts.get(kindOf(slot));
    counts.set(kindOf(slot), (count ?? -1) + 1);
    return count === undefined;
  };
  const all = await service.list(caller, PAGE_LENGTH + 1, given(group) || undefined, isWanted);
  const page: ListedRun[] = [];
  for (const summary of all.slice(0, PAGE_LENGTH)) {
    const { title, failure, resumed_as } = (await service.tables.records.get(summary.run)) ?? {};
    const lines = { title: await shown(title), failure: await shown(failure) };
    page.push({ ...summary, ...lines, resumed_as, earlier: counts.get(kindOf(summary)) });
  }
  return { runs: page, next: all.length > page.length ? page.at(-1)?.run : undefined };
}

/** Each group has pages of its own, and a schedule one row in it, so that frequent ticks bury no other run. */
export async function runLists(request: ActivityRequest): Promise<ToolResult> {
  const lists: Partial<RunLists> = {};
  for (const group of RUN_GROUPS) lists[group] = await request.context.yield(() => listOf(group, request));
  return reading(lists);
}

export async function runDetails({ runs, caller, given }: ActivityRequest): Promise<ToolResult> {
  const [service, id] = [await runs.open(), given('run')];
  const { questions: _questions, error: _error, ...view } = found(await service.get(id, caller), id);
  // A damaged run has no record, and its result says so.
  const stored = await service.storedOf(id, caller).catch(() => undefined);
  const approvals = service.approvals.openIn(id).map((approval) => approval.id);
  return reading({ ...view, approvals, resumed_as: stored?.record.resumed_as } satisfies RunDetails);
}

export async function runSource({ runs, caller, given }: ActivityRequest): Promise<ToolResult> {
  const [service, id] = [await runs.open(), given('run')];
  const { tool } = (await service.storedOf(id, caller)).record;
  const { arguments: args } = await service.callOf(id, caller).catch(unreadable);
  const language = SCRIPT_TOOL.exec(tool)?.[1] as RunSource['language'];
  if (language === undefined) return reading({ arguments: stringifyExact(args, 2) } satisfies RunSource);
  // The editor sends a script's sample arguments inside `draft`.
  const { script, resume, draft, ...settings } = args;
  const others = { ...settings, ...(isObject(draft) && draft.arguments !== undefined && { args: draft.arguments }) };
  return reading({
    language,
    script: String(script ?? ''),
    resumes: typeof resume === 'string' ? resume : undefined,
    arguments: Object.keys(others).length > 0 ? stringifyExact(others, 2) : undefined,
  } satisfies RunSource);
}

/** The mended script runs as the run's own credential, so whoever writes it must have all that credential's rights. */
export async function resumeRun(request: ActivityRequest): Promise<ToolResult> {
  const { runs, pipeline, caller, isOperator, context, given } = request;
  const [service, id] = [await runs.open(), given('run')];
  const { credential } = (await service.storedOf(id, caller)).record;
  const mayActFor = isOperator && isWithin(credential, caller.authority);
  if (!mayActFor && !(await isOwn(credential, caller, service.credentials))) {
    const needs = `its own credential, or an admin's own token with all the rights and tools of ${credential.id}`;
    throw invalidRequest(`Nothing was run. Resuming ${id} takes ${needs}.`, 403);
  }
  const { run } = await service.resume(id, given('script'), context);
  await pipeline.report({ caller, tool: '(runs resume)', message: `${id} as ${run}` });
  return { ...textResult(`Resumed as ${run}.`), structuredContent: { run } };
}
