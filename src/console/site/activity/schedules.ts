// Adding and removing a schedule are ordinary tool calls.
import { sharedNow } from '../../../base/clock.ts';
import { parseExact, stringifyExact } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import type { MaybePromise } from '../../../base/waiting.ts';
import { type ToolResult, textResult } from '../../../core/result.ts';
import { invalidRequest } from '../../../protocol/jsonrpc.ts';
import { isoTime } from '../../../runs/format.ts';
import { nextTick, type Rhythm } from '../../../runs/schedules/cron.ts';
import { readRhythm } from '../../../runs/schedules/definition.ts';
import type { Schedules } from '../../../runs/schedules/schedules.ts';
import type { ScheduleSummary } from '../../../runs/schedules/summary.ts';
import { SCHEDULES_PAGE_LENGTH, type ScheduleList, type ScheduleView } from '../../activity-views.ts';
import { adminAction } from '../admin-action.ts';
import { type ActivityAction, type ActivityRequest, offsetIn, reading } from './request.ts';

const SHOWN_TICKS = 3;
const SHOWN_ARGUMENTS_LENGTH = 20_000;

function requireRight({ caller }: ActivityRequest, name: string): void {
  if (!caller.mayCall({ name, right: 'admin' })) throw invalidRequest(`This credential may not call ${name}.`, 403);
}

function ticksFrom(rhythm: Rhythm, first: number): string[] {
  const ticks: string[] = [];
  for (let tick = first; Number.isFinite(tick); tick = nextTick(rhythm, tick)) {
    if (ticks.push(isoTime(tick)) === SHOWN_TICKS) break;
  }
  return ticks;
}

function viewOf(schedule: ScheduleSummary): ScheduleView {
  const text = stringifyExact(schedule.arguments, 2);
  const { last_run: run, last_status: status, outcomes, next_tick = '' } = schedule;
  return {
    ...schedule,
    arguments: text.slice(0, SHOWN_ARGUMENTS_LENGTH).toWellFormed(),
    leftOut: Math.max(0, text.length - SHOWN_ARGUMENTS_LENGTH),
    nextTicks: ticksFrom(schedule, Date.parse(next_tick)),
    // An older release has kept only the last run.
    outcomes: outcomes ?? (run === undefined ? [] : [{ at: '', run, status }]),
  };
}

export async function scheduleList(request: ActivityRequest): Promise<ToolResult> {
  requireRight(request, 'sbin__schedule_list');
  const { schedules, damaged } = await (await request.runs.openSchedules()).list(request.context);
  const search = request.given('search').trim().toLowerCase();
  const fitting = schedules.filter(({ id, tool }) => `${id} ${tool}`.toLowerCase().includes(search));
  const page: ScheduleView[] = [];
  for (const schedule of fitting.slice(offsetIn(request)).slice(0, SCHEDULES_PAGE_LENGTH)) {
    page.push(await request.context.inTurn(() => viewOf(schedule)));
  }
  return reading({ schedules: page, total: fitting.length, damaged } satisfies ScheduleList);
}

/** For a schedule that is being typed. */
export function nextTicks(request: ActivityRequest): ToolResult {
  requireRight(request, 'sbin__schedule_add');
  const rhythm = readRhythm({ cron: request.given('cron'), timezone: request.given('timezone') || undefined });
  return reading({ ticks: ticksFrom(rhythm, nextTick(rhythm, sharedNow())), timezone: rhythm.timezone });
}

function entryIn(json: string): JsonObject {
  try {
    const entry = parseExact(json);
    if (isObject(entry)) return entry;
  } catch {
    // The parser's message would quote the text, which may hold a secret.
  }
  throw invalidRequest('A schedule must be a JSON object.');
}

/** Is a call of sbin__schedule_add to the policy and the audit log. */
export function replaceSchedule(request: ActivityRequest): MaybePromise<ToolResult> {
  const { pipeline, runs, context } = request;
  requireRight(request, 'sbin__schedule_remove');
  const tool = adminAction('sbin__schedule_add', async (entry: JsonObject) => {
    await (await runs.openSchedules()).replace(entry, context);
    return textResult(`Changed the schedule ${entry.id}, which calls ${entry.tool}.`);
  });
  return pipeline.callDraft(tool, entryIn(request.given('schedule')), context);
}

const steering =
  (verb: string, steer: (schedules: Schedules, id: string) => Promise<string>): ActivityAction =>
  ({ pipeline, runs, context, given }: ActivityRequest): MaybePromise<ToolResult> => {
    const id = given('id');
    const tool = adminAction(`sbin__schedule_${verb}`, async () =>
      textResult(await steer(await runs.openSchedules(), id)),
    );
    return pipeline.callDraft(tool, { id }, context);
  };

export const pauseSchedule: ActivityAction = steering('pause', (all, id) => all.setPaused(id, true));
export const resumeSchedule: ActivityAction = steering('resume', (all, id) => all.setPaused(id, false));
export const runSchedule: ActivityAction = steering('run', (all, id) => all.runNow(id));
