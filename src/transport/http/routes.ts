import { AccessRefused } from '../../auth/access-refused.ts';
import type { CallerCredentials } from '../../auth/credentials.ts';
import type { ProtectedResource } from '../../auth/oauth/protected-resource.ts';
import type { OriginPolicy } from '../../auth/origin-policy.ts';
import { logBug } from '../../base/log.ts';
import type { Reason } from '../../base/reasons.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import { UNKNOWN } from '../../core/call.ts';
import type { Caller } from '../../core/caller.ts';
import type { Report } from '../../core/occurrence.ts';
import type { Dispatcher } from '../../protocol/dispatcher.ts';
import { CODE, invalidRequest, quoted, RpcError } from '../../protocol/jsonrpc.ts';
import { asRefusal, SMALL_REPLY_LENGTH } from '../../protocol/reply.ts';
import { ANY_ORIGIN, corsHeaders, preflightHeaders } from './cors.ts';
import type { Admitted, Endpoint } from './endpoint.ts';
import type { Header, HttpCall } from './engine.ts';
import { EventStreams } from './event-streams.ts';
import { headOf } from './mcp-head.ts';
import { challenge, NO_HEADERS, refuse, sendJson, sendToCaller } from './respond.ts';
import { HttpSessions } from './sessions.ts';
import type { Mount, Site } from './site.ts';
import { MESSAGES_PATH, SseTransport } from './sse-transport.ts';
import { endSession, openStandingStream, post } from './streamable.ts';

export const MCP_PATHS: readonly string[] = ['/', '/mcp'];

/** Hosts pick the old transport for a URL that ends in /sse. */
const OTHER_MCP_PATHS: readonly string[] = ['/mcp/', '/sse'];
const ALLOW: Header = ['Allow', 'GET, POST, DELETE, OPTIONS'];

const MAX_SITE_BODY_BYTES = 64 * 1024;
const CLOSE: Header = ['Connection', 'close'];
const METRICS_TYPE: Header = ['Content-Type', 'text/plain; version=0.0.4; charset=utf-8'];
const REASONS = { 401: 'bad_token', 403: 'no_right', 503: 'unavailable' } as const;
const HOW_TO_CALL = 'This is an MCP endpoint. POST JSON-RPC to it, or GET it with "Accept: text/event-stream".';

const isLargePost = (call: HttpCall): boolean =>
  call.method === 'POST' && (call.bodyLength ?? Infinity) > MAX_SITE_BODY_BYTES;

function isForConsole(call: HttpCall): boolean {
  const isReading = call.method === 'GET' || call.method === 'HEAD';
  return isReading && call.path === '/' && call.header('accept').includes('text/html');
}

/** What is served besides MCP. */
export interface Pages {
  console(): { headers: Header[]; html: string };
  metrics(caller: Caller): string;
}

/** Decides whether a request may be served, and by what. */
export class Routes {
  origins: OriginPolicy;
  /** Set once the server is stopping. Requests are still served, and this is when the last one came. */
  closingSince: number | undefined;
  readonly #pages: Pages;
  readonly #credentials: CallerCredentials;
  readonly #endpoint: Endpoint;
  readonly #sse: SseTransport;
  readonly #mounts: Mount[] = [];
  readonly #report: Report | undefined;

  constructor(
    dispatcher: Dispatcher,
    origins: OriginPolicy,
    credentials: CallerCredentials,
    pages: Pages,
    maxMessageBytes: number,
    report?: Report,
  ) {
    this.#report = report;
    this.origins = origins;
    this.#pages = pages;
    this.#credentials = credentials;
    this.#endpoint = {
      dispatcher,
      sessions: new HttpSessions(),
      streams: new EventStreams(4 * maxMessageBytes),
      maxMessageBytes,
    };
    this.#sse = new SseTransport(this.#endpoint);
  }

  get streams(): EventStreams {
    return this.#endpoint.streams;
  }

  mount({ load, ...terms }: Mount): void {
    let site: Promise<Site> | undefined;
    const tryAgainNextTime = (error: unknown): never => {
      site = undefined;
      throw error;
    };
    this.#mounts.push({ ...terms, load: () => (site ??= load().catch(tryAgainNextTime)) });
  }

  /** Makes every challenge say where to sign in. */
  protect(resource: ProtectedResource): void {
    this.#endpoint.resource = resource;
  }

  handle(call: HttpCall): void {
    let cors = NO_HEADERS;
    try {
      const { resource } = this.#endpoint;
      if (resource?.basePath) call.path = resource.localPath(call.path);
      cors = this.#checkOrigin(call);
      if (this.closingSince !== undefined) {
        this.closingSince = performance.now();
        cors = [...cors, CLOSE];
      }
      if (call.method === 'OPTIONS') {
        call.send(204, [...cors, ...preflightHeaders(call.header('access-control-request-headers'))], '');
      } else if (call.path === '/healthz') this.#sendHealth(call, cors);
      else if (isForConsole(call)) this.#sendConsole(call);
      else if (!this.#passToSite(call, cors)) this.#authenticate(call, cors);
    } catch (error) {
      this.#refuseFor(error, call, cors);
    }
  }

  /** Who sent a request that has passed the check of its origin. */
  identify(call: HttpCall, cors: readonly Header[]): MaybePromise<Caller | undefined> {
    const { origin, host, authorization } = headOf(call);
    const isForeign = cors.length > 0 && origin !== '' && !this.origins.isOwn(origin, host);
    return this.#credentials.identify(authorization, isForeign ? origin.toLowerCase() : '');
  }

  #reportStranger(reason: Reason, message: string): void {
    this.#report?.({ caller: UNKNOWN, tool: '(request)', reason, message });
  }

  #notAllowed(subject: string, flag: string): RpcError {
    const message = `The ${subject} is not allowed. Start the server with ${flag}.`;
    this.#reportStranger('no_right', message);
    return invalidRequest(message, 403);
  }

  #refuseFor(error: unknown, call: HttpCall, cors: readonly Header[]): void {
    if (error instanceof AccessRefused) {
      const { status, message } = error;
      const headers = [...cors];
      this.#reportStranger(REASONS[status], message);
      if (error.challenge) headers.push(challenge(this.#endpoint, call, error.challenge));
      if (status === 503) headers.push(['Retry-After', '5']);
      refuse(call, headers, invalidRequest(message, status));
      return;
    }
    const refusal = asRefusal(error);
    if (!(refusal instanceof RpcError)) logBug(error);
    const reason = refusal instanceof RpcError ? refusal : new RpcError(CODE.internal, 503, 'Internal error.');
    refuse(call, reason.status === 405 ? [...cors, ALLOW] : cors, reason);
  }

  #passToSite(call: HttpCall, cors: readonly Header[]): boolean {
    const { path } = call;
    const mount = path.length > '/mcp/'.length && this.#mounts.find(({ prefix }) => path.startsWith(prefix));
    if (!mount) return false;
    call.hold(mount.maxBodyBytes ?? MAX_SITE_BODY_BYTES);
    if (mount.maxBodyBytes && isLargePost(call)) call.pauseBody();
    mount
      .load()
      .then((site) => (call.isOver ? undefined : site.handle(call, cors)))
      .catch((error: unknown) => this.#refuseFor(error, call, cors));
    return true;
  }

  #sendHealth(call: HttpCall, cors: readonly Header[]): void {
    if (this.closingSince !== undefined) sendJson(call, 503, cors, '{"status":"stopping"}');
    else if (this.#credentials.isCutOff) sendJson(call, 503, cors, '{"status":"cut off from the database"}');
    else sendJson(call, 200, cors, '{"status":"ok"}');
  }

  /** With thousands of tools the page is large, so it takes its turn and its memory like a call. */
  #sendMetrics(request: Admitted): void {
    const { call, caller, cors } = request;
    const send = (): void => {
      if (call.isOver) return;
      const page = this.#pages.metrics(caller);
      if (page.length > SMALL_REPLY_LENGTH && !caller.account.hasRoomForResult(page.length)) {
        throw caller.account.refusal(page.length);
      }
      sendToCaller(request, 200, [METRICS_TYPE, ...cors], page);
    };
    const sending = caller.account.time.inTurn(send);
    if (sending) sending.catch((error: unknown) => this.#refuseFor(error, call, cors));
  }

  #sendConsole(call: HttpCall): void {
    const { headers, html } = this.#pages.console();
    call.send(200, headers, html);
  }

  #checkOrigin(call: HttpCall): readonly Header[] {
    const { host, origin } = headOf(call);
    if (!this.origins.allowsHost(host)) throw this.#notAllowed(`Host ${quoted(host)}`, '--allow-host for that name');
    if (origin === '') return NO_HEADERS;
    if (this.origins.allowsOrigin(origin, host)) return corsHeaders(origin);
    if (this.#endpoint.resource?.isForAnyOrigin(call.path)) return ANY_ORIGIN;
    throw this.#notAllowed(`Origin ${quoted(origin)}`, '--allow-origin for it');
  }

  /** Telling who the caller is may take a wait, during which the request is held. */
  #authenticate(call: HttpCall, cors: readonly Header[]): void {
    const caller = this.identify(call, cors);
    if (!(caller instanceof Promise)) {
      this.#admit(call, cors, caller);
      return;
    }
    call.hold(this.#endpoint.maxMessageBytes);
    // A provider may take seconds to answer, and meanwhile there is no account to charge a large body to.
    const pauses = isLargePost(call) && this.#endpoint.resource !== undefined;
    if (pauses) call.pauseBody();
    caller
      .finally(() => {
        if (pauses) call.resumeBody();
      })
      .then((identified) => {
        if (!call.isOver) this.#admit(call, cors, identified);
      })
      .catch((error: unknown) => this.#refuseFor(error, call, cors));
  }

  #admit(call: HttpCall, cors: readonly Header[], caller: Caller | undefined): void {
    if (caller !== undefined) {
      this.#route({ call, caller, cors });
      return;
    }
    const hasToken = call.header('authorization') !== '';
    const problem = hasToken ? 'The token is not valid' : 'This server needs a token';
    const send = this.#endpoint.resource ? 'Sign in with OAuth, or send' : 'Send';
    const fix = `${send} "Authorization: Bearer TOKEN" with the server's PINION_TOKEN, or one from pinion token create`;
    const header = challenge(this.#endpoint, call, hasToken ? 'invalid_token' : undefined);
    this.#reportStranger('bad_token', `${problem}.`);
    refuse(call, [...cors, header], invalidRequest(`${problem}. ${fix}.`, 401));
  }

  #route(request: Admitted): void {
    const { call } = request;
    const { method, path } = call;
    if (MCP_PATHS.includes(path) || OTHER_MCP_PATHS.includes(path)) {
      if (method === 'POST') post(this.#endpoint, request);
      else if (method === 'DELETE') endSession(this.#endpoint, request);
      else if (method === 'GET' && (path === '/sse' || headOf(call).takesEvents)) this.#openStream(request);
      else throw invalidRequest(HOW_TO_CALL, 405);
    } else if (path === MESSAGES_PATH && method === 'POST') this.#sse.post(request);
    else if (path === '/metrics') this.#sendMetrics(request);
    else throw invalidRequest(`Nothing is at ${quoted(path)}. The MCP endpoint is /mcp.`, 404);
  }

  /** A client of the old transport opens its stream before any handshake, so it has neither header. */
  #openStream(request: Admitted): void {
    const { sessionId, version } = headOf(request.call);
    if (request.call.path === '/sse' || (sessionId === '' && version === '')) this.#sse.open(request);
    else openStandingStream(this.#endpoint, request);
  }
}
