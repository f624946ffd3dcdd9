// Works out a request's protocol revision. There are two eras: in the modern (stateless) one every request names its
// revision in `_meta`, and in the legacy one an `initialize` handshake settles it.

import { isObject, type JsonObject } from '../base/json.ts';
import { LOG_LEVELS, type LogLevel } from '../core/client.ts';
import type { Exchange } from './exchange.ts';
import { checkHeaders, checkVersionHeader } from './headers.ts';
import { CODE, invalidParams, type Message, quoted, RpcError } from './jsonrpc.ts';
import { ASSUMED, knownRevision, META, MODERN, REVISIONS, type Revision } from './revisions.ts';

export function unsupportedVersion(requested: string): RpcError {
  const message = `Protocol version ${quoted(requested)} is not supported here. Use ${MODERN}, or begin an earlier one with initialize.`;
  return new RpcError(CODE.unsupportedVersion, 400, message, { supported: REVISIONS, requested });
}

export function checkLogLevel(level: unknown, field: string, status: number): asserts level is LogLevel {
  if (!LOG_LEVELS.includes(level as LogLevel)) {
    throw invalidParams(`${field} must be one of ${LOG_LEVELS.join(', ')}.`, status);
  }
}

function missingMeta(key: string, kind: string): RpcError {
  return invalidParams(`A ${MODERN} request needs params._meta["${key}"], ${kind}.`, 400);
}

/** The revision that a caller is on, going by its header and its handshake alone. */
export function connectionRevision({ headers, handshake }: Exchange): Revision {
  if (headers === undefined || headers.version === '') return handshake?.revision ?? ASSUMED;
  const revision = knownRevision(headers.version);
  if (revision === undefined) throw unsupportedVersion(headers.version);
  return revision;
}

/** The revision of one request. Throws if the request lacks what that revision requires. */
export function revisionOf(message: Message, meta: JsonObject | undefined, exchange: Exchange): Revision {
  const version = meta?.[META.protocolVersion];
  if (meta === undefined || version === undefined) {
    if (exchange.headers?.version === MODERN) throw missingMeta(META.protocolVersion, 'a string');
    // A handshake settles the revision in its body, whatever its header says.
    return message.method === 'initialize' ? ASSUMED : connectionRevision(exchange);
  }
  if (typeof version !== 'string') throw missingMeta(META.protocolVersion, 'a string');
  if (!isObject(meta[META.clientCapabilities])) throw missingMeta(META.clientCapabilities, 'an object');
  if (meta[META.logLevel] !== undefined) checkLogLevel(meta[META.logLevel], META.logLevel, 400);
  const { headers } = exchange;
  if (headers !== undefined) checkVersionHeader(headers, version);
  if (version !== MODERN) throw unsupportedVersion(version);
  if (headers !== undefined) checkHeaders(headers, message);
  return MODERN;
}
