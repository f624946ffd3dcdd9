// The calls that the user has made. Each belongs to a place on the page, and goes on while that place is not shown.

import { act } from '../client/http.ts';
import type { Json } from '../client/json.ts';
import { callTool, type Work } from '../client/mcp.ts';
import type { Progress, Result, Run } from '../client/outcomes.ts';
import { state } from './state.ts';

type Task = (work: Work) => Promise<Result>;

/** A browser keeps six connections to a server. One is the stream's, and one must be left for Cancel and Approve. */
const MAX_RUNNING_CALLS = 4;
const MAX_RUNS = 30;
const MAX_LOG_LENGTH = 20_000;
const NO_ANSWER = 'Pinion did not answer. The call may or may not have had its effect.';

const controllers: Map<string, AbortController> = new Map();

const failure = (text: string): Result => ({ content: [{ type: 'text', text }], isError: true });

export const isRunning = (place: string): boolean => state.runs.value.get(place)?.status === 'running';

function setRun(place: string, run: Run | undefined): void {
  const others = [...state.runs.value].filter(([other]) => other !== place);
  const kept = others.filter(([, { status }], index) => status === 'running' || index > others.length - MAX_RUNS);
  state.runs.value = new Map(run ? [...kept, [place, run]] : kept);
}

export function dismiss(place: string): void {
  if (!isRunning(place)) setRun(place, undefined);
}

export const showResult = (place: string, result: Result): void => setRun(place, { status: 'done', log: '', result });

/** For a call that could not be made. */
export function refuse(place: string, reason: string): void {
  if (!isRunning(place)) setRun(place, { status: 'failed', log: '', result: failure(reason) });
}

function withLine(log: string, message: string = ''): string {
  const line = message === '' || message.endsWith('\n') ? message : `${message}\n`;
  return log.length + line.length > MAX_LOG_LENGTH ? `…${(log + line).slice(-MAX_LOG_LENGTH)}` : log + line;
}

/** A place has one run at a time. Gives the result if the run succeeded. */
export async function runTask(place: string, task: Task): Promise<Result | undefined> {
  if (isRunning(place)) return undefined;
  const controller = new AbortController();
  const { signal } = controller;
  let current: Run = { status: 'running', log: '' };
  const update = (changes: Partial<Run>): void => {
    current = { ...current, ...changes };
    if (controllers.get(place) === controller) setRun(place, current);
  };
  controllers.set(place, controller);
  update({});

  const began = performance.now();
  const onProgress = (progress: Progress): void => update({ progress, log: withLine(current.log, progress.message) });
  const result = await task({ signal, onProgress }).catch((error: Error) =>
    failure(error instanceof TypeError ? NO_ANSWER : error.message),
  );
  if (signal.aborted) update({ status: 'cancelled' });
  else update({ status: result.isError ? 'failed' : 'done', result, milliseconds: performance.now() - began });
  if (controllers.get(place) === controller) controllers.delete(place);
  return current.status === 'done' ? result : undefined;
}

export async function runTool(place: string, name: string, args: Json): Promise<Result | undefined> {
  if (controllers.size < MAX_RUNNING_CALLS) return runTask(place, (work) => callTool(name, args, work));
  refuse(place, `This page has ${MAX_RUNNING_CALLS} calls running. Wait for one, or cancel one.`);
  return undefined;
}

export function runAction(place: string, action: string, query: Json): Promise<Result | undefined> {
  return runTask(place, ({ signal }) => act(action, query, signal));
}

export function cancel(place: string): void {
  controllers.get(place)?.abort();
}

/** Also cancels the runs that have not ended. */
export function forgetRuns(): void {
  for (const controller of controllers.values()) controller.abort();
  controllers.clear();
  state.runs.value = new Map();
}
