// The requests that a server may send to a client, and the capability that the client needs for each.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { ClientRequest } from '../core/client.ts';
import { McpError } from '../core/errors.ts';
import { CODE } from './jsonrpc.ts';

export type Capabilities = JsonObject;

const CAPABILITY_BY_METHOD: ReadonlyMap<string, string> = new Map([
  ['elicitation/create', 'elicitation'],
  ['sampling/createMessage', 'sampling'],
  ['roots/list', 'roots'],
]);

/**
 * The capabilities that Pinion declares to a legacy server. It declares all, since later callers share the connection.
 */
export const RELAYED: JsonObject = { elicitation: {}, sampling: {}, roots: {} };

const NAMES: string[] = Object.keys(RELAYED);

/** Whether the method is a request that a client answers. */
export const isClientRequest = (method: unknown): boolean => CAPABILITY_BY_METHOD.has(method as string);

/** Throws unless the client has said that it can answer. */
export function checkCanAnswer(capabilities: JsonObject, { method }: ClientRequest): void {
  const needed = CAPABILITY_BY_METHOD.get(method);
  if (needed === undefined) throw new McpError(CODE.unknownMethod, 'That is not a request that a client answers.');
  if (isObject(capabilities[needed])) return;
  const message = `The tool needs a client with the ${needed} capability, and this one has not declared it.`;
  throw new McpError(CODE.missingCapability, message, { requiredCapabilities: { [needed]: {} } });
}

/** Those of a client's capabilities that Pinion passes on to other servers. */
export function relayedPartOf(capabilities: JsonObject): JsonObject {
  return Object.fromEntries(
    NAMES.filter((name) => isObject(capabilities[name])).map((name) => [name, capabilities[name]]),
  );
}

/** Packs the relayed capabilities into one digit, a bit for each, to fit in a session's id. */
export function packCapabilities(capabilities: JsonObject): number {
  return NAMES.reduce((bits, name, index) => (isObject(capabilities[name]) ? bits | (1 << index) : bits), 0);
}

export function unpackCapabilities(bits: number): JsonObject {
  return Object.fromEntries(NAMES.filter((_, index) => bits & (1 << index)).map((name) => [name, {}]));
}
