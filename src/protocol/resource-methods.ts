// The requests for prompts, resources and completions.

import { isObject, type JsonObject, scalarText } from '../base/json.ts';
import { andThen, type MaybePromise } from '../base/waiting.ts';
import { CallContext } from '../core/context.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ResourceList, ResourceProvider, ResourceRequest } from '../core/resources.ts';
import type { ContentBlock } from '../core/result.ts';
import { blockFor } from './content.ts';
import { invalidParams, notificationJson } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { MODERN, type Revision } from './revisions.ts';
import type { Session } from './session.ts';
import { MAX_SUBSCRIPTIONS, RESOURCE_UPDATED } from './subscriptions.ts';
import { listWhenReady } from './tool-list.ts';

const PAGE_SIZE = 500;
const UNCACHED: JsonObject = { ttlMs: 0, cacheScope: 'private' };

function withContentFor(message: JsonObject, revision: Revision): JsonObject {
  return isObject(message.content)
    ? { ...message, content: blockFor(message.content as ContentBlock, revision) }
    : message;
}

export class ResourceMethods {
  readonly #pipeline: Pipeline;
  readonly #provider: ResourceProvider;

  constructor(pipeline: Pipeline, provider: ResourceProvider) {
    this.#pipeline = pipeline;
    this.#provider = provider;
  }

  /** Returns `undefined` for any other method. */
  answer(method: string, params: JsonObject, request: RpcRequest): MaybePromise<JsonObject> | undefined {
    const isLegacy = request.revision !== MODERN;
    switch (method) {
      case 'prompts/list':
        return this.#page('prompts', params, request);
      case 'resources/list':
        return this.#page('resources', params, request);
      case 'resources/templates/list':
        return this.#page('resourceTemplates', params, request);
      case 'prompts/get':
      case 'resources/read':
      case 'completion/complete':
        return this.#relay({ method, params }, request);
      case 'resources/subscribe':
        return isLegacy ? this.#subscribe(params, request) : undefined;
      case 'resources/unsubscribe':
        return isLegacy ? this.#unsubscribe(params, request) : undefined;
      default:
        return undefined;
    }
  }

  #page(list: ResourceList, { cursor }: JsonObject, request: RpcRequest): MaybePromise<JsonObject> {
    const { caller, revision } = request;
    const start = cursor === undefined || cursor === null ? 0 : Number(/^from:(\d+)$/.exec(scalarText(cursor))?.[1]);
    if (Number.isNaN(start)) {
      throw invalidParams('The cursor is not one that this list gave. Leave it out to start again.');
    }
    const end = start + PAGE_SIZE;
    const listed = listWhenReady(this.#pipeline.registry, request, () => this.#provider.list(list, caller));
    return andThen(listed, (all) => {
      const nextCursor = end < all.length ? `from:${end}` : undefined;
      return { [list]: all.slice(start, end), nextCursor, ...(revision === MODERN ? UNCACHED : {}) };
    });
  }

  async #relay(asked: ResourceRequest, { work, revision }: RpcRequest): Promise<JsonObject> {
    const result = await this.#pipeline.request(this.#provider, asked, work);
    if (asked.method === 'resources/read' && revision === MODERN) return { ...result, ...UNCACHED };
    if (!Array.isArray(result.messages)) return result;
    const messages = result.messages.filter(isObject).map((message) => withContentFor(message, revision));
    return { ...result, messages };
  }

  #subscriptionOf({ uri }: JsonObject, { exchange }: RpcRequest): { uri: string; session: Session } {
    const session = exchange.keepSession();
    if (typeof uri !== 'string') throw invalidParams('params.uri must be a string.');
    if (!session) throw invalidParams('A subscription needs a session. Send initialize, then its Mcp-Session-Id.');
    return { uri, session };
  }

  /** The subscription outlives its request, so it is work of its own, which the session keeps. */
  async #subscribe(params: JsonObject, request: RpcRequest): Promise<JsonObject> {
    const { uri, session } = this.#subscriptionOf(params, request);
    session.subscriptions ??= new Map();
    const { subscriptions } = session;
    if (subscriptions.has(uri)) return {};
    if (subscriptions.size >= MAX_SUBSCRIPTIONS) {
      throw invalidParams(`A session may have ${MAX_SUBSCRIPTIONS} subscriptions. End one.`);
    }
    const subscription = new CallContext(request.caller);
    subscription.span = request.work.span;
    const onUpdate = (): void => session.send?.(notificationJson(RESOURCE_UPDATED, { uri }));
    subscriptions.set(uri, subscription);
    subscription.onCancel(() => subscriptions.delete(uri));
    try {
      await this.#pipeline.request(this.#provider, { method: 'resources/subscribe', params, onUpdate }, subscription);
      return {};
    } catch (error) {
      subscription.cancel();
      throw error;
    }
  }

  #unsubscribe(params: JsonObject, request: RpcRequest): JsonObject {
    const { uri, session } = this.#subscriptionOf(params, request);
    session.subscriptions?.get(uri)?.cancel();
    return {};
  }
}
