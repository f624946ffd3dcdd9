// An MCP task is a view of a run. Revision 2025-11-25 has tasks in its core, where the client asks for one. The modern
// revision has them as an extension, where the server decides.
import { isObject, type JsonObject } from '../base/json.ts';
import { textOf } from '../core/result.ts';
import type { RunView } from '../core/runs.ts';
import type { Tool } from '../core/tool.ts';
import { MODERN, type Revision } from './revisions.ts';

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

/** A client is told to poll after this share of the task's age, so a quick task ends soon and a long one costs little. */
const POLL_SHARE = 0.1;
const MIN_POLL_MS = 100;
const MAX_POLL_MS = 5000;
const MAX_MESSAGE_LENGTH = 2000;

const CORE_METHODS: readonly string[] = ['tasks/get', 'tasks/result', 'tasks/list', 'tasks/cancel'];
const EXTENSION_METHODS: readonly string[] = ['tasks/get', 'tasks/update', 'tasks/cancel'];

export const isAboutTask = (method: string, revision: Revision): boolean =>
  (revision === MODERN ? EXTENSION_METHODS : CORE_METHODS).includes(method);

export const declaresTasks = ({ extensions }: JsonObject): boolean =>
  isObject(extensions) && isObject(extensions[TASKS_EXTENSION]);

/** Whether the tool is a built-in one that can start a run. `bin__exec_tool` is such a tool, and calls any other. */
export function takesBackground({ origin, inputSchema: { properties } }: Tool): boolean {
  return origin === undefined && isObject(properties) && 'background' in properties;
}

/** Callers without a token cannot be told apart, so they get no list. */
export function withTasks(capabilities: JsonObject, revision: Revision, isAnonymous: boolean): JsonObject {
  if (revision === MODERN) return { ...capabilities, extensions: { [TASKS_EXTENSION]: {} } };
  return {
    ...capabilities,
    tasks: { list: isAnonymous ? undefined : {}, cancel: {}, requests: { tools: { call: {} } } },
  };
}

function statusOf({ status, questions = {}, error }: RunView, revision: Revision): string {
  if (status === 'running' || status === 'waiting') {
    return Object.keys(questions).length > 0 ? 'input_required' : 'working';
  }
  // In the extension, a result with `isError` is a result like any other.
  const hasResult = status === 'done' || (status === 'failed' && revision === MODERN && error === undefined);
  return hasResult ? 'completed' : status;
}

/** The official client shows only this of a failed task. A script's error comes after its output. */
function messageOf({ reason, error, result }: RunView): string | undefined {
  if (!result?.isError) return reason ?? error?.message;
  const text = textOf(result);
  return text.length > MAX_MESSAGE_LENGTH ? `…${text.slice(-MAX_MESSAGE_LENGTH).toWellFormed()}` : text;
}

export const hasEnded = ({ status }: RunView): boolean => status !== 'running' && status !== 'waiting';

export function taskOf(view: RunView, revision: Revision): JsonObject {
  const createdMs = Date.parse(view.created_at);
  const ttl = Math.max(Date.parse(view.kept_until), hasEnded(view) ? 0 : Date.parse(view.expires_at)) - createdMs;
  const poll = Math.min(Math.max(Math.round(POLL_SHARE * (Date.now() - createdMs)), MIN_POLL_MS), MAX_POLL_MS);
  return {
    taskId: view.run,
    status: statusOf(view, revision),
    statusMessage: messageOf(view),
    createdAt: view.created_at,
    lastUpdatedAt: view.updated_at,
    ...(revision === MODERN ? { ttlMs: ttl, pollIntervalMs: poll } : { ttl, pollInterval: poll }),
  };
}
