import { setTimeout as sleep } from 'node:timers/promises';
import { withDigitsOf } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { Caller } from '../core/caller.ts';
import type { ClientRequest } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import type { Tool } from '../core/tool.ts';
import { RELAYED, relayedPartOf } from '../protocol/capabilities.ts';
import { hasValidHeaderParams, headersFor, valueAt } from '../protocol/headers.ts';
import { CODE } from '../protocol/jsonrpc.ts';
import { META, MODERN, type Revision } from '../protocol/revisions.ts';
import { type Handshake, modernMeta } from './handshake.ts';
import { relayedMeta, resultWithoutHopFields } from './hop-fields.ts';
import { SignInNeeded, Undelivered } from './link.ts';
import type { RequestOptions } from './open-requests.ts';
import type { Peer } from './peer.ts';
import { ListenStream, WatchedResources } from './subscriptions.ts';
import { Task, type TaskServer } from './tasks.ts';
import { timeLimitMs } from './time-limit.ts';

const MAX_ROUNDS = 32;
const ROUND_PAUSE_MS = 100;
const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

type ToolSchema = Pick<Tool, 'inputSchema' | 'composedSchema'> & { needsTask?: boolean };

/** Earlier requests of the call did reach the server, so the call as a whole is not safe to retry. */
function unrepeatable(error: Error): never {
  throw error instanceof Undelivered || error instanceof SignInNeeded ? new Error(error.message) : error;
}

/** A script, a command and the library read every result, so only a client's own call gains from bytes. */
const mayKeepBytes = (context: CallContext | undefined, tool: ToolSchema | undefined): boolean =>
  tool !== undefined && context?.client !== undefined && context.nesting === undefined;

function withTasks(capabilities: JsonObject): JsonObject {
  return { ...capabilities, extensions: { ...(capabilities.extensions as JsonObject), [TASKS_EXTENSION]: {} } };
}

/** Another MCP server, with one interface for both the legacy (handshake) and the modern (stateless) revisions. */
export class Upstream {
  readonly revision: Revision;
  readonly capabilities: JsonObject;
  readonly instructions: string | undefined;
  readonly #peer: Peer;
  readonly #timeoutSetting: number | undefined;
  readonly #watched: WatchedResources;
  /** Whether the server has tasks, in the form that goes with its revision. */
  readonly #hasTasks: boolean;

  constructor(peer: Peer, { revision, capabilities, instructions }: Handshake, timeoutSetting?: number) {
    this.#peer = peer;
    this.#timeoutSetting = timeoutSetting;
    this.revision = revision;
    this.capabilities = capabilities;
    this.instructions = typeof instructions === 'string' ? instructions : undefined;
    const tasksPath = revision === MODERN ? ['extensions', TASKS_EXTENSION] : ['tasks', 'requests', 'tools', 'call'];
    this.#hasTasks = isObject(valueAt(tasksPath, capabilities));
    const stream = revision === MODERN ? this.#listen() : undefined;
    this.#watched = new WatchedResources(
      (uri, wanted) =>
        stream?.change(uri, wanted) ?? this.request(wanted ? 'resources/subscribe' : 'resources/unsubscribe', { uri }),
    );
    peer.reopenings.add(() => this.#assumeChanges());
  }

  /** Records a caller whose requests, such as subscriptions, are sent without a `CallContext`. */
  usedBy(caller: Caller): void {
    this.#peer.requests.attribution.usedBy(caller.party);
  }

  /** Modern Streamable HTTP copies some arguments into headers, so the tool must declare those validly. */
  canCall(tool: ToolSchema): boolean {
    return this.revision !== MODERN || !this.#peer.link.isStreamable || hasValidHeaderParams(tool);
  }

  /** `tool` describes the tool of a tools/call. */
  request(method: string, params: JsonObject, context?: CallContext, tool?: ToolSchema): Promise<JsonObject> {
    if (this.revision === MODERN) return this.#requestInRounds(method, params, context, tool);
    const { takingRoots } = this.#peer.questions;
    if (takingRoots && context) return takingRoots.then(() => this.request(method, params, context, tool));
    if (tool?.needsTask && this.#hasTasks && context) return this.#requestAsTask(method, params, context);
    const _meta = this.#forwardedMeta(context);
    // Adding a field to a spread copy is slow in V8, and fills its old space.
    const sent = _meta ? Object.assign({}, params, { _meta }) : params;
    return this.#peer.request(method, sent, {
      timeoutMs: timeLimitMs(this.#timeoutSetting, context),
      context,
      keepsBytes: mayKeepBytes(context, tool),
      present: resultWithoutHopFields,
    });
  }

  /** A page of a list, with its `ttlMs`. */
  listPage(method: string, cursor: unknown): Promise<JsonObject> {
    if (this.revision !== MODERN) return this.request(method, { cursor });
    return this.#send(method, { cursor }, { timeoutMs: timeLimitMs(this.#timeoutSetting) });
  }

  /** A modern server asks for roots anew in each call. */
  rootsChanged(): void {
    if (this.revision !== MODERN) void this.#peer.notify('notifications/roots/list_changed');
  }

  ping(timeoutMs: number): Promise<unknown> {
    return this.#send(this.revision === MODERN ? 'server/discover' : 'ping', {}, { timeoutMs });
  }

  watchResource(uri: string, wanted: boolean): Promise<void> {
    return this.#watched.set(uri, wanted);
  }

  async #requestAsTask(method: string, params: JsonObject, context: CallContext): Promise<JsonObject> {
    const created = await this.request(method, { ...params, task: {} }, context);
    if (!isObject(created.task)) return created;
    return resultWithoutHopFields(await this.#task(created.task, context).awaitResult());
  }

  #task(created: JsonObject, call: CallContext): Task {
    const server: TaskServer = {
      timeoutMs: timeLimitMs(this.#timeoutSetting),
      send: (method: string, params: JsonObject, context: CallContext | undefined, timeoutMs: number) =>
        this.#send(method, params, { timeoutMs, context }),
      askCaller: (questions: JsonObject) => this.#askCaller(questions, call),
    };
    return new Task(server, created, call);
  }

  /** The part of the caller's `_meta` that goes on to the server, and a progress token of our own. */
  #forwardedMeta(context: CallContext | undefined): JsonObject | undefined {
    const given = context?.client?.meta;
    // The token is sent whether or not the caller wants progress, since progress restarts the time limit.
    if (given === undefined) return context && { progressToken: this.#peer.nextId };
    return withDigitsOf(given, {
      ...relayedMeta(given, context?.nesting !== undefined),
      progressToken: this.#peer.nextId,
    });
  }

  /** One request, with what a modern one carries in place of a handshake. */
  #send(method: string, params: JsonObject, options: RequestOptions, tool?: ToolSchema): Promise<JsonObject> {
    if (this.revision !== MODERN) return this.#peer.request(method, params, options);
    const { context } = options;
    const client = context?.client;
    const relayed = context ? relayedPartOf(client?.capabilities ?? {}) : RELAYED;
    const _meta = {
      ...this.#forwardedMeta(context),
      ...modernMeta(this.#hasTasks ? withTasks(relayed) : relayed),
      [META.logLevel]: client?.logLevel,
    };
    withDigitsOf(client?.meta ?? {}, _meta);
    const headers = this.#peer.link.isStreamable ? headersFor(method, params, tool) : undefined;
    return this.#peer.request(method, { ...params, _meta }, { ...options, headers }).catch((error: unknown) => {
      // The server's tools or revision have changed. `Undelivered` leads to a new handshake and a retry.
      const isStale =
        error instanceof McpError && (error.code === CODE.headerMismatch || error.code === CODE.unsupportedVersion);
      throw isStale ? new Undelivered(error.message) : error;
    });
  }

  /** Repeats a modern request with the caller's answers for as long as the server asks for more input. */
  async #requestInRounds(
    method: string,
    params: JsonObject,
    context: CallContext | undefined,
    tool: ToolSchema | undefined,
  ): Promise<JsonObject> {
    const timeoutMs = timeLimitMs(this.#timeoutSetting, context);
    const options = { timeoutMs, context, keepsBytes: mayKeepBytes(context, tool) };
    let roundParams: JsonObject = { inputResponses: context?.client?.answers };
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const sending = this.#send(method, { ...params, ...roundParams }, options, tool);
      const result = await (round > 0 ? sending.catch(unrepeatable) : sending);
      const { resultType = 'complete', inputRequests, requestState } = result;
      if (resultType === 'complete') return resultWithoutHopFields(result);
      if (resultType === 'task' && context) {
        return resultWithoutHopFields(await this.#task(result, context).pollForResult());
      }
      if (resultType !== 'input_required') throw new Error('it gave a kind of result that is not known here');
      const inputResponses = await this.#askCaller(inputRequests, context);
      roundParams = { requestState, inputResponses };
      context?.signal.throwIfAborted();
    }
    throw new Error(`it still asked for input after ${MAX_ROUNDS} rounds`);
  }

  /** Gets the caller's answers. If the server asked no questions, only pauses before the next round. */
  #askCaller(questions: unknown, context: CallContext | undefined): Promise<JsonObject | undefined> {
    if (!isObject(questions) || Object.keys(questions).length === 0) return sleep(ROUND_PAUSE_MS, undefined);
    if (!context?.client) throw new Error('it asks for input, and only an MCP client can give that');
    const { client, signal } = context;
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(new Error('the call was cancelled')));
      client.ask(questions as Record<string, ClientRequest>).then(resolve, reject);
    });
  }

  #listen(): ListenStream {
    return new ListenStream(
      this.#peer,
      this.capabilities,
      timeLimitMs(this.#timeoutSetting),
      (notifications, onAcknowledged) =>
        this.#send('subscriptions/listen', { notifications }, { timeoutMs: 0, onAcknowledged }),
    );
  }

  /** Stands in for whatever the server announced while no stream was open. */
  #assumeChanges(): void {
    const updates = this.#watched.uris.map((uri) => ({ method: 'notifications/resources/updated', params: { uri } }));
    this.#peer.received([{ method: 'notifications/tools/list_changed' }, ...updates], undefined);
  }
}
