// The requests that make a task, and those about one. This file loads with the first of them.
import { isObject, type JsonObject, scalarText } from '../base/json.ts';
import { Lifetime } from '../base/lifetime.ts';
import type { CallArguments } from '../core/call.ts';
import type { ClientRequest } from '../core/client.ts';
import { McpError } from '../core/errors.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ToolResult } from '../core/result.ts';
import { type Runs, type RunView, STARTED_RUN } from '../core/runs.ts';
import { resultFor } from './content.ts';
import { CODE, invalidParams, quoted } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { META, MODERN } from './revisions.ts';
import { hasEnded, TASKS_EXTENSION, takesBackground, taskOf } from './task.ts';

const PAGE_SIZE = 100;

/** Makes the call as a run. */
export async function startTask(
  pipeline: Pipeline,
  name: string,
  given: CallArguments,
  { work, revision, capabilities }: RpcRequest,
): Promise<ToolResult> {
  const tool = await pipeline.describeTool(name, work);
  if (revision !== MODERN && !takesBackground(tool)) {
    const fix = 'Call it without params.task, or make a task of bin__exec_tool, which calls it';
    throw new McpError(CODE.unknownMethod, `${tool.name} does not run as a task. ${fix}.`);
  }
  const args = typeof given === 'function' ? given(tool) : given;
  // The task is a run already, and must not start a second.
  if (takesBackground(tool)) delete args.background;
  const runs = await pipeline.runs();
  const view = await runs.start({ tool: tool.name, arguments: args, capabilities }, work);
  return Object.assign({ content: [] }, { [STARTED_RUN]: view });
}

function withRelatedTask(fields: JsonObject, taskId: string): JsonObject {
  return { ...fields, _meta: { ...(fields._meta as JsonObject | undefined), [META.relatedTask]: { taskId } } };
}

/** One request about a task. */
class TaskRequest {
  readonly #pipeline: Pipeline;
  readonly #runs: Runs;
  readonly #request: RpcRequest;
  readonly #id: string;

  constructor(pipeline: Pipeline, runs: Runs, request: RpcRequest, id: string) {
    this.#pipeline = pipeline;
    this.#runs = runs;
    this.#request = request;
    this.#id = id;
  }

  async inCore(method: string): Promise<JsonObject> {
    const { caller, revision } = this.#request;
    if (method === 'tasks/result') return withRelatedTask(await this.#resultOf(await this.#finalView()), this.#id);
    const view = this.#found(await this.#runs.get(this.#id, caller));
    if (method === 'tasks/get') return taskOf(view, revision);
    if (hasEnded(view)) throw invalidParams(`The task ${this.#id} has ended, and cannot be cancelled.`);
    return taskOf(this.#found(await this.#runs.cancel(this.#id, caller)), revision);
  }

  async inExtension(method: string, answers: unknown): Promise<JsonObject> {
    const { caller } = this.#request;
    if (method === 'tasks/get') return this.#inDetail(this.#found(await this.#runs.get(this.#id, caller)));
    if (method === 'tasks/cancel') this.#found(await this.#runs.cancel(this.#id, caller));
    else if (isObject(answers)) this.#found(await this.#runs.answer(this.#id, caller, answers));
    else throw invalidParams('tasks/update needs params.inputResponses, an object.');
    return {};
  }

  #found(view: RunView | undefined): RunView {
    if (view) return view;
    throw invalidParams(`There is no task ${quoted(this.#id)}. It may be another credential's, or have expired.`);
  }

  async #inDetail(view: RunView): Promise<JsonObject> {
    const task = taskOf(view, MODERN);
    if (task.status === 'input_required') return { ...task, inputRequests: view.questions };
    if (task.status !== 'completed') return { ...task, error: view.error };
    return { ...task, result: { ...(await this.#resultOf(view)), resultType: 'complete' } };
  }

  async #resultOf({ result, error }: RunView): Promise<JsonObject> {
    const { work, revision } = this.#request;
    if (error) throw new McpError(error.code, error.message, error.data);
    if (!result) throw new McpError(CODE.internal, 'The task has not ended, but this wait has. Ask again.');
    return { ...resultFor(await (this.#pipeline.preview(result, work) ?? result), revision) };
  }

  /** Waits for the run's end, and meanwhile puts its questions to the client. One that the client fails stays open. */
  #finalView(): Promise<RunView> {
    const waiting = this.#request.work.child();
    const open = new Lifetime();
    waiting.onCancel(() => open.end());
    const asked: string[] = [];
    const wait = async (onFailure: (error: unknown) => void): Promise<RunView> => {
      const view = this.#found(await this.#runs.wait(this.#id, waiting, Infinity, asked));
      const fresh = Object.entries(view.questions ?? {}).filter(([key]) => !asked.includes(key));
      // With no new question, the wait has ended because the run has, or because it cannot go on.
      if (fresh.length === 0) return view;
      for (const [key, question] of fresh) {
        asked.push(key);
        this.#ask(key, question, open).catch(onFailure);
      }
      return wait(onFailure);
    };
    return new Promise<RunView>((resolve, reject) => wait(reject).then(resolve, reject)).finally(() =>
      waiting.cancel(),
    );
  }

  async #ask(key: string, { method, params = {} }: ClientRequest, open: Lifetime): Promise<void> {
    const answers = await this.#request.ask({ [key]: { method, params: withRelatedTask(params, this.#id) } }, open);
    await this.#runs.answer(this.#id, this.#request.caller, answers);
  }
}

async function page(runs: Runs, cursor: unknown, { caller, revision }: RpcRequest): Promise<JsonObject> {
  const before = cursor === undefined || cursor === null ? undefined : scalarText(cursor);
  if (before !== undefined && !(await runs.get(before, caller))) {
    throw invalidParams('The cursor is not one that tasks/list gave, or has expired. Leave it out to start again.');
  }
  const summaries = await runs.list(caller, PAGE_SIZE, before);
  // Only a whole view has the questions, which make a task `input_required`.
  const views = summaries.map(
    async (each) => (each.status === 'waiting' && (await runs.get(each.run, caller))) || each,
  );
  const tasks = (await Promise.all(views)).map((view) => taskOf(view, revision));
  return { tasks, nextCursor: summaries.length === PAGE_SIZE ? summaries.at(-1)?.run : undefined };
}

export async function answerAboutTask(
  pipeline: Pipeline,
  method: string,
  { taskId, cursor, inputResponses }: JsonObject,
  request: RpcRequest,
): Promise<JsonObject> {
  if (request.revision === MODERN && !request.takesTasks) {
    const requiredCapabilities = { extensions: { [TASKS_EXTENSION]: {} } };
    const message = `${method} needs a client that declares the extension ${TASKS_EXTENSION} in each request.`;
    throw new McpError(CODE.missingCapability, message, { requiredCapabilities });
  }
  const runs = await pipeline.runs();
  if (method === 'tasks/list') return page(runs, cursor, request);
  if (typeof taskId !== 'string') throw invalidParams(`${method} needs params.taskId, a string.`);
  const about = new TaskRequest(pipeline, runs, request, taskId);
  return request.revision === MODERN ? about.inExtension(method, inputResponses) : about.inCore(method);
}
