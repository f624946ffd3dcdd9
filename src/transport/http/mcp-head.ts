import type { Handshake, McpHeaders } from '../../protocol/exchange.ts';
import { MODERN } from '../../protocol/revisions.ts';
import type { HttpCall } from './engine.ts';
import { handshakeIn } from './sessions.ts';

const TAKES_EVENTS = /text\/event-stream/i;
const TAKES_JSON = /application\/(json|\*)|\*\/\*/i;
const HEAD: unique symbol = Symbol('head');

/**
 * What a request's headers say. A head holds no verdict, only what follows from its text, so it cannot go stale: the
 * host, the token and the session are still checked for every request. An absent header is the empty string.
 */
export interface McpHead extends McpHeaders {
  readonly host: string;
  readonly origin: string;
  readonly authorization: string;
  /** The modern revision has no sessions, so its requests have no id here, whatever they send. */
  readonly sessionId: string;
  /** Absent if no Pinion could have made the id. */
  readonly handshake: Handshake | undefined;
  readonly takesEvents: boolean;
  readonly takesOnlyEvents: boolean;
}

function readHead(call: HttpCall): McpHead {
  const version = call.header('mcp-protocol-version');
  const isModern = version >= MODERN;
  const sessionId = isModern ? '' : call.header('mcp-session-id');
  const accept = call.header('accept');
  const takesEvents = TAKES_EVENTS.test(accept);
  return {
    version,
    method: isModern ? call.header('mcp-method') : '',
    name: isModern ? call.header('mcp-name') : '',
    all: isModern ? call.headers : undefined,
    host: call.header('host'),
    origin: call.header('origin'),
    authorization: call.header('authorization'),
    sessionId,
    handshake: handshakeIn(sessionId),
    takesEvents,
    takesOnlyEvents: takesEvents && !TAKES_JSON.test(accept),
  };
}

/** Hot path: a request that repeats an earlier head shares the map of its headers, so the reading is kept on that map. */
export function headOf(call: HttpCall): McpHead {
  const headers: ReadonlyMap<string, string> & { [HEAD]?: McpHead } = call.headers;
  headers[HEAD] ??= readHead(call);
  return headers[HEAD];
}
