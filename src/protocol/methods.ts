import { stringifyExact, stringifyExactCopies } from '../base/exact-json.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { andThen } from '../base/waiting.ts';
import type { Caller } from '../core/caller.ts';
import { McpError } from '../core/errors.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ResourceProvider } from '../core/resources.ts';
import type { ToolResult } from '../core/result.ts';
import { checkLogLevel } from './era.ts';
import { hostOf } from './hosts.ts';
import { InputRounds } from './input-rounds.ts';
import { instructionsFor } from './instructions.ts';
import { CODE, quoted, type ResultJson, RpcError } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { ResourceMethods } from './resource-methods.ts';
import { hasTasks, META, MODERN, negotiate, REVISIONS, type Revision } from './revisions.ts';
import { Subscriptions } from './subscriptions.ts';
import { isAboutTask, withTasks } from './task.ts';
import { answerToolCall, type ResultEnd, type ToolCaller } from './tool-call.ts';
import { ToolList } from './tool-list.ts';

export interface ServerOptions {
  serverInfo: { name: string; version: string };
  wrapToolCalls?(callTool: ToolCaller): ToolCaller;
  /** The ids of this Pinion and of those behind it. */
  reaches?(): string[];
}

/** What one Pinion asks another, to find a loop. */
export const REACHES_METHOD = 'pinion/reaches';

const CAPABILITIES: JsonObject = { tools: { listChanged: true }, logging: {} };
const RESOURCE_CAPABILITIES: JsonObject = {
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
};
/** The list depends on the caller's rights and may change at any time. */
const LIST_CACHING = '"ttlMs":0,"cacheScope":"private"';

const legacyEnd: ResultEnd = (meta?: JsonObject): string => (meta ? `,"_meta":${stringifyExact(meta)}}` : '}');

function unknownMethod(method: string, { revision }: RpcRequest): RpcError {
  const message = `Method not found: ${quoted(method)} in revision ${revision}. tools/list and tools/call are in every one.`;
  return new RpcError(CODE.unknownMethod, revision === MODERN ? 404 : 200, message);
}

/** A limit on runs, or a failure of their store, is the caller's to read. */
async function withTaskMethods<Value>(
  use: (methods: typeof import('./task-methods.ts')) => Promise<Value>,
): Promise<Value> {
  return use(await import('./task-methods.ts')).catch((error: unknown) => {
    throw error instanceof UserError ? new McpError(CODE.internal, error.message) : error;
  });
}

/** What each request means, in each era. */
export class Methods {
  readonly subscriptions: Subscriptions;
  readonly #pipeline: Pipeline;
  readonly #toolList: ToolList;
  readonly #callTool: ToolCaller;
  readonly #resources: ResourceMethods | undefined;
  readonly #capabilities: JsonObject;
  readonly #options: ServerOptions;
  readonly rounds: InputRounds = new InputRounds((fields) => this.#modernResult(fields, 'input_required'));
  readonly #instructions: (caller: Caller) => string | undefined;
  readonly #modernEnd: ResultEnd;

  constructor(pipeline: Pipeline, provider: ResourceProvider | undefined, options: ServerOptions) {
    const callTool: ToolCaller = (name, args, request) => pipeline.callTool(name, args, request.work);
    this.#pipeline = pipeline;
    // The list must hear of a change before any client does.
    this.#toolList = new ToolList(pipeline.registry);
    this.subscriptions = new Subscriptions(pipeline, provider);
    this.#callTool = options.wrapToolCalls?.(callTool) ?? callTool;
    this.#resources = provider && new ResourceMethods(pipeline, provider);
    this.#capabilities = provider ? { ...CAPABILITIES, ...RESOURCE_CAPABILITIES } : CAPABILITIES;
    this.#options = options;
    this.#instructions = (caller: Caller): string | undefined => instructionsFor(caller, pipeline.registry, provider);
    const usualEnd = `,${this.#modernResult({}).slice(1)}`;
    this.#modernEnd = (_meta?: JsonObject, resultType?: string): string =>
      _meta || resultType ? `,${this.#modernResult({ _meta }, resultType).slice(1)}` : usualEnd;
  }

  answer(method: string, params: JsonObject, request: RpcRequest): ResultJson {
    return request.revision === MODERN ? this.#modern(method, params, request) : this.#legacy(method, params, request);
  }

  #modern(method: string, params: JsonObject, request: RpcRequest): ResultJson {
    switch (method) {
      case 'tools/call':
        return this.rounds.serve(method, params, request, () =>
          answerToolCall(this.#callerFor(params, request), params, request, this.#modernEnd),
        );
      case 'tools/list':
        return andThen(
          this.#toolList.page(request, params.cursor),
          (page) => `{${page},${LIST_CACHING}${this.#modernEnd()}`,
        );
      case 'server/discover':
        return this.#modernResult({
          supportedVersions: REVISIONS,
          capabilities: this.#capabilitiesFor(MODERN, request.caller),
          instructions: this.#instructions(request.caller),
          ttlMs: 60_000,
          cacheScope: 'private',
        });
      case 'subscriptions/listen':
        return this.subscriptions
          .listen(params, request)
          .then(() => this.#modernResult({ _meta: { [META.subscriptionId]: request.id } }));
      default:
        return this.rounds.serve(method, params, request, () =>
          this.#answerOther(method, params, request, (result) => this.#modernResult(result)),
        );
    }
  }

  #legacy(method: string, params: JsonObject, request: RpcRequest): ResultJson {
    switch (method) {
      case 'tools/call':
        return answerToolCall(this.#callerFor(params, request), params, request, legacyEnd);
      case 'tools/list':
        return andThen(this.#toolList.page(request, params.cursor), (page) => `{${page}}`);
      case 'initialize': {
        const protocolVersion = negotiate(params.protocolVersion);
        // Making the instructions may read the stored servers, of which the client need not be told as a change.
        const instructions = this.#instructions(request.caller);
        const declared = isObject(params.capabilities) ? params.capabilities : {};
        const host = hostOf(params.clientInfo);
        request.exchange.keepHandshake({ revision: protocolVersion, capabilities: declared, host }, request.size);
        const { serverInfo } = this.#options;
        const capabilities = this.#capabilitiesFor(protocolVersion, request.caller);
        return JSON.stringify({ protocolVersion, capabilities, serverInfo, instructions });
      }
      case 'ping':
        return '{}';
      case 'logging/setLevel': {
        checkLogLevel(params.level, 'params.level', 200);
        const session = request.exchange.keepSession();
        if (session) session.logLevel = params.level;
        return '{}';
      }
      default:
        return this.#answerOther(method, params, request, stringifyExactCopies);
    }
  }

  /** The drop-in commands keep no runs. */
  #hasTasks(revision: Revision): boolean {
    return hasTasks(revision) && this.#pipeline.registry.find('bin__run_wait') !== undefined;
  }

  #capabilitiesFor(revision: Revision, { isAnonymous }: Caller): JsonObject {
    return this.#hasTasks(revision) ? withTasks(this.#capabilities, revision, isAnonymous) : this.#capabilities;
  }

  /** In the extension, a call with `background: true` is an ordinary one, whose result turns out to be a run. */
  #callerFor({ name, task }: JsonObject, request: RpcRequest): ToolCaller {
    const isTask =
      request.revision === MODERN
        ? request.takesTasks && this.#pipeline.registry.find(name as string)?.needsTask
        : isObject(task);
    if (!isTask || !this.#hasTasks(request.revision)) return this.#callTool;
    return (...call): Promise<ToolResult> => withTaskMethods(({ startTask }) => startTask(this.#pipeline, ...call));
  }

  #answerOther(
    method: string,
    params: JsonObject,
    request: RpcRequest,
    print: (result: JsonObject) => string,
  ): ResultJson {
    if (method === REACHES_METHOD && this.#options.reaches) return print({ ids: this.#options.reaches() });
    const result =
      isAboutTask(method, request.revision) && this.#hasTasks(request.revision)
        ? withTaskMethods(({ answerAboutTask }) => answerAboutTask(this.#pipeline, method, params, request))
        : this.#resources?.answer(method, params, request);
    if (!result) throw unknownMethod(method, request);
    return andThen(result, (value) => request.caller.account.time.afterBreak(() => print(value)));
  }

  #modernResult(fields: JsonObject, resultType: string = 'complete'): string {
    const _meta = { ...(fields._meta as JsonObject | undefined), [META.serverInfo]: this.#options.serverInfo };
    return stringifyExactCopies({ ...fields, resultType, _meta });
  }
}
