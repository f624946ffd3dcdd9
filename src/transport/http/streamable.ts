// Streamable HTTP. The modern (stateless) revision has only POST. Legacy revisions add sessions, GET and DELETE.
import { unsupportedVersion } from '../../protocol/era.ts';
import { invalidRequest } from '../../protocol/jsonrpc.ts';
import { knownRevision, MODERN } from '../../protocol/revisions.ts';
import type { Admitted, Endpoint } from './endpoint.ts';
import { KEEP_ALIVE } from './engine.ts';
import { headOf, type McpHead } from './mcp-head.ts';
import { PostExchange } from './post-exchange.ts';
import { readBody } from './request-body.ts';
import type { HttpSession } from './sessions.ts';

/** Throws for an unknown or ended session. A request may also name none. */
function checkedHead({ sessions }: Endpoint, { call, caller }: Admitted): McpHead {
  const head = headOf(call);
  const { sessionId, handshake } = head;
  if (sessionId === '' || (handshake && !sessions.find(caller, sessionId)?.isDeleted)) return head;
  throw invalidRequest('This Mcp-Session-Id is unknown or has ended. Send initialize again, without it.', 404);
}

/** The session that a GET or a DELETE names, if any. */
function legacySession(endpoint: Endpoint, request: Admitted): HttpSession | undefined {
  const { version } = headOf(request.call);
  if (version === MODERN) {
    throw invalidRequest(`Revision ${MODERN} has only POST. For notifications, POST subscriptions/listen.`, 405);
  }
  if (version !== '' && !knownRevision(version)) throw unsupportedVersion(version);
  const { sessionId } = checkedHead(endpoint, request);
  return sessionId === '' ? undefined : endpoint.sessions.keep(request.caller, sessionId);
}

export function post(endpoint: Endpoint, request: Admitted): void {
  const exchange = new PostExchange(endpoint, request, checkedHead(endpoint, request));
  readBody(request, endpoint.maxMessageBytes, exchange);
}

/** A legacy caller's stream for notifications that belong to no request. */
export function openStandingStream(endpoint: Endpoint, request: Admitted): void {
  const { call, caller, cors } = request;
  const session = legacySession(endpoint, request);
  // A message goes to one stream only, and the newest is the one that is surely alive.
  session?.closeStream?.();
  endpoint.streams.checkRoom(caller);

  const stream = endpoint.streams.open(call, caller, cors);
  const stopWatching = endpoint.dispatcher.watch(caller, stream.send);
  const close = (): void => {
    stopWatching();
    stream.end();
    if (session?.closeStream !== close) return;
    session.closeStream = undefined;
    session.send = undefined;
  };
  if (session) {
    session.closeStream = close;
    session.send = stream.send;
  }
  call.onHangUp(close);
  call.write(KEEP_ALIVE);
}

export function endSession(endpoint: Endpoint, request: Admitted): void {
  const session = legacySession(endpoint, request);
  if (!session) throw invalidRequest('DELETE ends a session, so it needs an Mcp-Session-Id header.', 405);
  session.isDeleted = true;
  session.end();
  session.closeStream?.();
  request.call.send(200, request.cors, '');
}
