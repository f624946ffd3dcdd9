// A server of 2025-11-25 may run a tool only as a task. Pinion waits for the task, so its caller makes a plain call.
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import { Undelivered } from './link.ts';
import type { Peer } from './peer.ts';

const POLL_MS = { least: 100, usual: 1000, most: 10_000 } as const;

function pollIntervalOf({ pollInterval }: JsonObject): number {
  const asked = typeof pollInterval === 'number' ? pollInterval : POLL_MS.usual;
  return Math.min(Math.max(asked, POLL_MS.least), POLL_MS.most);
}

/** `created` is the server's answer to a call with `task`. The task may run for as long as it answers its polls. */
export async function awaitTask(
  peer: Peer,
  created: JsonObject,
  timeoutMs: number,
  context: CallContext | undefined,
): Promise<JsonObject> {
  const { task } = created;
  if (!isObject(task) || typeof task.taskId !== 'string') return created;
  const { taskId } = task;
  const resultId = peer.nextId;
  // This blocks until the task has ended, and carries the task's questions meanwhile.
  const result = peer.request('tasks/result', { taskId }, { timeoutMs: 0, context });
  let timer: NodeJS.Timeout | undefined;
  let hasEnded = false;
  let polls = 0;

  const report = (state: JsonObject): void => {
    if (hasEnded) return;
    polls++;
    context?.progress(polls, typeof state.statusMessage === 'string' ? state.statusMessage : undefined);
    timer = setTimeout(poll, pollIntervalOf(state));
  };
  const poll = (): void => {
    peer.request('tasks/get', { taskId }, { timeoutMs }).then(report, (error: Error) => peer.cancel(resultId, error));
  };
  report(task);

  try {
    return await result;
  } catch (error) {
    if (!(error instanceof McpError)) peer.request('tasks/cancel', { taskId }, { timeoutMs }).catch(() => {});
    // The task has begun, so the call is not safe to repeat.
    throw error instanceof Undelivered ? new Error(error.message) : error;
  } finally {
    hasEnded = true;
    clearTimeout(timer);
  }
}
