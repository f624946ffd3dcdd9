import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { Caller } from '../core/caller.ts';
import type { ClientRequest } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import type { Tool } from '../core/tool.ts';
import { relayedPartOf } from '../protocol/capabilities.ts';
import { hasValidHeaderParams, headersFor } from '../protocol/headers.ts';
import { CODE } from '../protocol/jsonrpc.ts';
import { META, MODERN, type Revision } from '../protocol/revisions.ts';
import { type Handshake, modernMeta } from './handshake.ts';
import { Undelivered } from './link.ts';
import type { Peer } from './peer.ts';

const MAX_ROUNDS = 32;
const ROUND_PAUSE_MS = 100;
const RELISTEN_MS = 2000;
const TRACING: readonly string[] = ['traceparent', 'tracestate', 'baggage'];

type Described = Pick<Tool, 'inputSchema'>;

/** Without what concerns only this hop. */
function forCaller(result: JsonObject): JsonObject {
  if (result.resultType === undefined && result._meta === undefined) return result;
  const { resultType: _type, ttlMs: _ttl, cacheScope: _scope, _meta, ...rest } = result;
  const kept = Object.entries(isObject(_meta) ? _meta : {}).filter(
    ([key]) => !key.startsWith('io.modelcontextprotocol/'),
  );
  return kept.length > 0 ? { ...rest, _meta: Object.fromEntries(kept) } : rest;
}

/** Another server, whichever era it speaks. */
export class Upstream {
  readonly revision: Revision;
  readonly capabilities: JsonObject;
  readonly #peer: Peer;
  readonly #timeoutMs: number;
  readonly #uris: Set<string> = new Set();
  #listenId: number | undefined;

  constructor(peer: Peer, { revision, capabilities }: Handshake, timeoutMs: number) {
    this.#peer = peer;
    this.#timeoutMs = timeoutMs;
    this.revision = revision;
    this.capabilities = capabilities;
    if (revision === MODERN) this.#listen();
  }

  /** For a caller whose requests are made in Pinion's own name, as subscriptions are. */
  usedBy(caller: Caller): void {
    this.#peer.attribution.usedBy(caller.id);
  }

  canCall(tool: Described): boolean {
    return this.revision !== MODERN || !this.#peer.link.isStreamable || hasValidHeaderParams(tool);
  }

  /** `tool` describes the tool of a tools/call. */
  request(method: string, params: JsonObject, context?: CallContext, tool?: Described): Promise<JsonObject> {
    if (this.revision === MODERN) return this.#inRounds(method, params, context, tool);
    const _meta = this.#callersMeta(context);
    return this.#peer
      .request(method, _meta ? { ...params, _meta } : params, { timeoutMs: this.#timeoutMs, context })
      .then(forCaller);
  }

  /** Any answer will do, even an error. */
  async ping(timeoutMs: number): Promise<void> {
    const asking =
      this.revision === MODERN
        ? this.#modern('server/discover', {}, timeoutMs)
        : this.#peer.request('ping', {}, { timeoutMs });
    await asking.catch((error: unknown) => (error instanceof McpError ? undefined : Promise.reject(error)));
  }

  async watchResource(uri: string, wanted: boolean): Promise<void> {
    if (this.#uris.has(uri) === wanted) return;
    if (wanted) this.#uris.add(uri);
    else this.#uris.delete(uri);
    if (this.revision === MODERN) this.#listen();
    else await this.request(wanted ? 'resources/subscribe' : 'resources/unsubscribe', { uri });
  }

  #callersMeta(context: CallContext | undefined): JsonObject | undefined {
    const given = context?.client?.meta;
    if (given === undefined) return undefined;
    const meta = Object.fromEntries(TRACING.filter((key) => key in given).map((key) => [key, given[key]]));
    return given.progressToken === undefined ? meta : { ...meta, progressToken: this.#peer.nextId };
  }

  #modern(
    method: string,
    params: JsonObject,
    timeoutMs: number,
    context?: CallContext,
    tool?: Described,
  ): Promise<JsonObject> {
    const client = context?.client;
    const _meta = {
      ...this.#callersMeta(context),
      ...modernMeta(relayedPartOf(client?.capabilities ?? {})),
      [META.logLevel]: client?.logLevel,
    };
    const headers = this.#peer.link.isStreamable ? headersFor(method, params, tool) : undefined;
    return this.#peer.request(method, { ...params, _meta }, { timeoutMs, headers, context }).catch((error: unknown) => {
      // Its tools or its era have changed, which a new handshake finds out.
      const isStale =
        error instanceof McpError && (error.code === CODE.headerMismatch || error.code === CODE.unsupportedVersion);
      throw isStale ? new Undelivered(error.message) : error;
    });
  }

  async #inRounds(
    method: string,
    params: JsonObject,
    context: CallContext | undefined,
    tool: Described | undefined,
  ): Promise<JsonObject> {
    let more: JsonObject = { inputResponses: context?.client?.answers };
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const result = await this.#modern(method, { ...params, ...more }, this.#timeoutMs, context, tool).catch(
        (error: Error) => {
          // The rounds before this one did reach it.
          throw round > 0 && error instanceof Undelivered ? new Error(error.message) : error;
        },
      );
      const { resultType = 'complete', inputRequests, requestState } = result;
      if (resultType === 'complete') return forCaller(result);
      if (resultType !== 'input_required') throw new Error('it gave a kind of result that is not known here');
      more = { requestState, inputResponses: await this.#answers(inputRequests, context) };
      context?.signal.throwIfAborted();
    }
    throw new Error(`it still asked for input after ${MAX_ROUNDS} rounds`);
  }

  #answers(questions: unknown, context: CallContext | undefined): Promise<JsonObject | undefined> {
    if (!isObject(questions) || Object.keys(questions).length === 0) return sleep(ROUND_PAUSE_MS, undefined);
    if (!context?.client) throw new Error('it asks for input, and only an MCP client can give that');
    const { client, signal } = context;
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(new Error('the call was cancelled')));
      client.ask(questions as Record<string, ClientRequest>).then(resolve, reject);
    });
  }

  /** One stream for everything, opened again when what is wanted changes, or when it ends. */
  #listen(): void {
    const changes = ['tools', 'prompts', 'resources'].filter(
      (kind) => (this.capabilities[kind] as JsonObject | undefined)?.listChanged,
    );
    if (this.#listenId !== undefined) this.#peer.cancel(this.#listenId, new Error('replaced'));
    this.#listenId = undefined;
    if ((changes.length === 0 && this.#uris.size === 0) || this.#peer.closedBecause !== undefined) return;
    const id = this.#peer.nextId;
    this.#listenId = id;
    const notifications = {
      ...Object.fromEntries(changes.map((kind) => [`${kind}ListChanged`, true])),
      resourceSubscriptions: [...this.#uris],
    };
    const again = (error: unknown): void => {
      if (!(error instanceof McpError)) setTimeout(() => this.#listenId === id && this.#listen(), RELISTEN_MS).unref();
    };
    this.#modern('subscriptions/listen', { notifications }, 0).then(again, again);
  }
}
