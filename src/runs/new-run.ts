// Turns a request for a run into what is first stored of it.

import { randomBytes } from 'node:crypto';
import { hashOf } from '../auth/tokens.ts';
import { sharedNow } from '../base/clock.ts';
import { stringifyExactCopies } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { refuseIfHidden } from '../core/authorise.ts';
import type { CallContext } from '../core/context.ts';
import { JOURNAL_FORMAT } from '../core/journal.ts';
import type { Pipeline } from '../core/pipeline.ts';
import { DEFAULT_RUN_MS, MAX_RUN_MS, type RunRequest } from '../core/runs.ts';
import { type Header, isoTime, lineOf, type RunRecord } from './format.ts';

export const SCRIPT_TOOL = /^bin__(js|tcl)_execute$/;
const ID_BYTES = 12;

/** With its tool's full name, a time limit that is in range, and its caller's trace. */
type CheckedRequest = RunRequest & { timeoutMs: number } & Pick<Header, 'trace'>;

type Origin = Pick<RunRecord, 'credential' | 'place'> & Pick<Header, 'approved' | 'shells'>;

/** Refuses now a tool that the run could not call. A script's `timeout_ms` is the time limit of its run. */
export async function checkRequest(
  request: RunRequest,
  pipeline: Pipeline,
  context: CallContext,
): Promise<CheckedRequest> {
  const outer = await pipeline.describeTool(request.tool, context);
  const { tool_path, params } = request.arguments;
  const passesOn = outer.name === 'bin__exec_tool' && typeof tool_path === 'string';
  const inner = passesOn ? await pipeline.describeTool(tool_path, context) : outer;
  if (passesOn) refuseIfHidden(inner);
  const askedMs = ((passesOn ? params : request.arguments) as JsonObject | undefined)?.timeout_ms;
  const scriptMs = SCRIPT_TOOL.test(inner.name) && typeof askedMs === 'number' ? askedMs : undefined;
  const timeoutMs = request.timeoutMs ?? scriptMs ?? DEFAULT_RUN_MS;
  const trace = context.span?.fields;
  if (timeoutMs >= 1 && timeoutMs <= MAX_RUN_MS) return { ...request, tool: outer.name, timeoutMs, trace };
  throw new UserError(`A run's time limit must be from 1 to ${MAX_RUN_MS} ms, which is 30 days.`);
}

/** `header` is the first entry of the run's journal. */
export function newRun(
  { tool, arguments: args, capabilities, key, schedule, keepMs, earlier, timeoutMs, trace }: CheckedRequest,
  { credential, place, approved, shells }: Origin,
  ownTools: readonly string[],
): { id: string; record: RunRecord; header: string } {
  const id = `run_${key === undefined ? randomBytes(ID_BYTES).toString('hex') : hashOf(key).slice(0, 2 * ID_BYTES)}`;
  const first: Header = {
    type: 'run',
    format: JOURNAL_FORMAT,
    arguments: args,
    capabilities,
    trace,
    approved,
    shells,
    earlier,
  };
  const header = stringifyExactCopies(first);
  const tools = [...new Set([...ownTools, ...(place.tools ?? [])])].filter(
    (name) => name === tool || header.includes(name),
  );
  const now = sharedNow();
  const record: RunRecord = {
    format: 1,
    tool,
    credential,
    place: { ...place, tools: tools.length > 0 ? tools : undefined },
    schedule,
    title: lineOf(SCRIPT_TOOL.test(tool) ? String(args.script) : stringifyExactCopies(args)),
    keep_ms: keepMs,
    status: 'running',
    created_at: isoTime(now),
    updated_at: isoTime(now),
    expires_at: isoTime(now + timeoutMs),
    lives: 0,
    crashes: 1,
    calls: 0,
    output: '',
    bytes: Buffer.byteLength(header),
    entries: 1,
  };
  return { id, record, header };
}
