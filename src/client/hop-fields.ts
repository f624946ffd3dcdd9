// The fields that concern only one connection, and so stop at Pinion. All others are relayed.
import { withDigitsOf } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { ClientRequest } from '../core/client.ts';
import { META } from '../protocol/revisions.ts';

const RESERVED_PREFIX = 'io.modelcontextprotocol/';
const HOP_KEYS: readonly string[] = [...Object.values(META), `${RESERVED_PREFIX}related-task`];
const TRACING_KEYS: readonly string[] = ['traceparent', 'tracestate', 'baggage'];

function pick(object: JsonObject, isKept: (key: string) => boolean): JsonObject {
  return withDigitsOf(object, Object.fromEntries(Object.entries(object).filter(([key]) => isKept(key))));
}

function withoutHopMeta({ _meta, ...rest }: JsonObject): JsonObject {
  const kept = pick(isObject(_meta) ? _meta : {}, (key) => !HOP_KEYS.includes(key));
  return Object.keys(kept).length > 0 ? { ...rest, _meta: kept } : rest;
}

export function resultWithoutHopFields(result: JsonObject): JsonObject {
  if (result.resultType === undefined && result._meta === undefined) return result;
  const { resultType: _type, ttlMs: _ttl, cacheScope: _scope, ...rest } = result;
  return withoutHopMeta(rest);
}

export function questionWithoutHopFields({ method, params = {} }: ClientRequest): ClientRequest {
  return { method, params: withoutHopMeta(params) };
}

/** What a server gets of a caller's `_meta`. For a script's call that is only tracing: the rest was for the script. */
export function relayedMeta(meta: JsonObject, isFromScript: boolean): JsonObject {
  if (isFromScript) return pick(meta, (key) => TRACING_KEYS.includes(key));
  return pick(meta, (key) => key !== 'progressToken' && !key.startsWith(RESERVED_PREFIX));
}

/** The same parameters, with these fields in their `_meta`. An undefined field removes the one that was there. */
export function withMeta(params: JsonObject, fields: JsonObject): JsonObject {
  const meta = (params._meta ?? {}) as JsonObject;
  return withDigitsOf(params, { ...params, _meta: withDigitsOf(meta, { ...meta, ...fields }) });
}
