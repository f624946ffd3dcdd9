// Passes a request about a resource or a prompt on to its server, under the name that the server knows.

import { isObject, type JsonObject } from '../../base/json.ts';
import { because, reasonOf } from '../../base/reasons.ts';
import type { CallContext } from '../../core/context.ts';
import { McpError } from '../../core/errors.ts';
import type { ResourceRequest } from '../../core/resources.ts';
import { CODE } from '../../protocol/jsonrpc.ts';
import { ServerFailure } from '../failure.ts';
import type { Route } from './resource-index.ts';
import { type Relink, withPublicLink, withPublicUri } from './resource-links.ts';
import { Subscription } from './subscription.ts';

const SUBSCRIPTION_BYTES = 2048;

function throwAsMcpError(error: unknown): never {
  if (error instanceof McpError) throw error;
  throw because(reasonOf(error) ?? 'unavailable', new McpError(CODE.internal, (error as Error).message));
}

/** The fields that are left out belong to the caller's connection. The client adds those of its own. */
function send({ server }: Route, method: string, params: JsonObject, context: CallContext): Promise<JsonObject> {
  const { _meta, inputResponses: _answers, requestState: _state, task: _task, ...relayed } = params;
  return server.backend.request(method, relayed, context).catch(throwAsMcpError);
}

async function read(route: Route, params: JsonObject, context: CallContext, relink: Relink): Promise<JsonObject> {
  const result = await send(route, 'resources/read', { ...params, uri: route.own }, context);
  const asAsked: Relink = (own) => (own === route.own ? (params.uri as string) : relink(own));
  const parts = Array.isArray(result.contents) ? result.contents : [];
  return { ...result, contents: parts.map((part) => withPublicUri(part, asAsked)) };
}

async function getPrompt(route: Route, params: JsonObject, context: CallContext, relink: Relink): Promise<JsonObject> {
  const result = await send(route, 'prompts/get', { ...params, name: route.own }, context);
  // The request may have started the server, which only then showed that the prompt has changed.
  const { config, catalogKeeper } = route.server.supervisorFor(context.caller) ?? route.server;
  const refusal = catalogKeeper.refusalOf(route.own, 'prompt');
  if (refusal) throwAsMcpError(new ServerFailure(config, refusal));
  if (!Array.isArray(result.messages)) return result;
  const relinked = (message: JsonObject): JsonObject => ({
    ...message,
    content: withPublicLink(message.content, relink),
  });
  return { ...result, messages: result.messages.filter(isObject).map(relinked) };
}

async function complete(route: Route, params: JsonObject, context: CallContext): Promise<JsonObject> {
  const given = params.ref as JsonObject;
  const ref = { ...given, [given.type === 'ref/prompt' ? 'name' : 'uri']: route.own };
  try {
    return await send(route, 'completion/complete', { ...params, ref }, context);
  } catch (error) {
    if ((error as McpError).code !== CODE.unknownMethod) throw error;
    return { completion: { values: [] } };
  }
}

async function subscribe({ server, own }: Route, onUpdate: () => void, context: CallContext): Promise<JsonObject> {
  context.child().hold(SUBSCRIPTION_BYTES + 4 * own.length);
  await new Subscription(server, own, onUpdate, context).start().catch(throwAsMcpError);
  return {};
}

export function relayResource(
  route: Route,
  request: ResourceRequest,
  context: CallContext,
  relink: Relink,
): Promise<JsonObject> {
  const { method, params, onUpdate = (): void => {} } = request;
  switch (method) {
    case 'prompts/get':
      return getPrompt(route, params, context, relink);
    case 'resources/read':
      return read(route, params, context, relink);
    case 'completion/complete':
      return complete(route, params, context);
    case 'resources/subscribe':
      return subscribe(route, onUpdate, context);
  }
}
