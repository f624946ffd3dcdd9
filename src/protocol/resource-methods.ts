// The requests for prompts, resources and completions.

import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import type { ResourceList, ResourceProvider } from '../core/resources.ts';
import type { Block } from '../core/result.ts';
import { blockFor } from './content.ts';
import { invalidParams, notificationJson } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { MODERN } from './revisions.ts';
import { MAX_SUBSCRIPTIONS, RESOURCE_UPDATED } from './subscriptions.ts';

const PAGE_SIZE = 500;
const SHELVES: ReadonlyMap<string, ResourceList> = new Map([
  ['prompts/list', 'prompts'],
  ['resources/list', 'resources'],
  ['resources/templates/list', 'resourceTemplates'],
]);
const UNCACHED: JsonObject = { ttlMs: 0, cacheScope: 'private' };

function checkRight({ caller }: RpcRequest): void {
  if (!caller.rights.has('gateway'))
    throw invalidParams(
      'This needs the gateway right. Send a bearer token that has it, or add it to --anonymous.',
      403,
    );
}

function page(library: ResourceProvider, shelf: ResourceList, cursor: unknown, call: RpcRequest): JsonObject {
  const start = cursor === undefined || cursor === null ? 0 : Number(/^from:(\d+)$/.exec(scalarText(cursor))?.[1]);
  if (Number.isNaN(start))
    throw invalidParams('The cursor is not one that this list gave. Leave it out to start again.');
  const all = call.caller.rights.has('gateway') ? library.list(shelf) : [];
  const end = start + PAGE_SIZE;
  const caching = call.revision === MODERN ? UNCACHED : {};
  return { [shelf]: all.slice(start, end), nextCursor: end < all.length ? `from:${end}` : undefined, ...caching };
}

async function relay(
  library: ResourceProvider,
  method: string,
  params: JsonObject,
  call: RpcRequest,
): Promise<JsonObject> {
  checkRight(call);
  const result = await library.request(method, params, call);
  if (method === 'resources/read' && call.revision === MODERN) return { ...result, ...UNCACHED };
  if (!Array.isArray(result.messages)) return result;
  const adapt = (message: JsonObject): JsonObject =>
    isObject(message.content) ? { ...message, content: blockFor(message.content as Block, call.revision) } : message;
  return { ...result, messages: result.messages.filter(isObject).map(adapt) };
}

async function changeSubscription(
  library: ResourceProvider,
  wanted: boolean,
  { uri }: JsonObject,
  call: RpcRequest,
): Promise<JsonObject> {
  checkRight(call);
  const session = call.exchange.keepSession();
  if (typeof uri !== 'string') throw invalidParams('params.uri must be a string.');
  if (!session) throw invalidParams('A subscription needs a session. Send initialize, then its Mcp-Session-Id.');
  session.subscriptions ??= new Map();
  const { subscriptions } = session;
  const end = (): void => {
    subscriptions.get(uri)?.();
    subscriptions.delete(uri);
  };
  if (!wanted) end();
  else if (!subscriptions.has(uri)) {
    if (subscriptions.size >= MAX_SUBSCRIPTIONS)
      throw invalidParams(`A session may have ${MAX_SUBSCRIPTIONS} subscriptions. End one.`);
    const { stop, agreed } = library.subscribe(uri, () => session.send?.(notificationJson(RESOURCE_UPDATED, { uri })));
    subscriptions.set(uri, stop);
    await agreed.catch((error: unknown) => {
      end();
      throw error;
    });
  }
  return {};
}

/** Nothing, for any other method. */
export function askLibrary(
  library: ResourceProvider,
  method: string,
  params: JsonObject,
  call: RpcRequest,
): Promise<JsonObject> | undefined {
  const shelf = SHELVES.get(method);
  if (shelf) return Promise.resolve(page(library, shelf, params.cursor, call));
  if (['prompts/get', 'resources/read', 'completion/complete'].includes(method))
    return relay(library, method, params, call);
  if (call.revision === MODERN || !/^resources\/(un)?subscribe$/.test(method)) return undefined;
  return changeSubscription(library, method === 'resources/subscribe', params, call);
}
