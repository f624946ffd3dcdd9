import type { CallerCredentials } from '../../auth/credentials.ts';
import { sharedNow } from '../../base/clock.ts';
import { stringifyExact } from '../../base/exact-json.ts';
import { UserError } from '../../base/user-error.ts';
import type { Account } from '../../core/budget.ts';
import { UNKNOWN } from '../../core/call.ts';
import type { Caller } from '../../core/caller.ts';
import { CallContext } from '../../core/context.ts';
import { CallRejected } from '../../core/errors.ts';
import { credentialEnded, invalidRequest, quoted, tooManyRequests } from '../../protocol/jsonrpc.ts';
import { SMALL_REPLY_LENGTH } from '../../protocol/reply.ts';
import { peersOf } from '../../store/peers.ts';
import type { Store } from '../../store/store.ts';
import type { Admitted } from '../../transport/http/endpoint.ts';
import type { Header, HttpCall } from '../../transport/http/engine.ts';
import { readBody } from '../../transport/http/request-body.ts';
import { jsonHeaders, refuse, sendToCaller } from '../../transport/http/respond.ts';
import type { Routes } from '../../transport/http/routes.ts';
import type { Site } from '../../transport/http/site.ts';
import { Assets } from '../assets.ts';
import { callList } from '../call-list.ts';
import { RecentCalls } from '../recent-calls.ts';
import type { Load } from '../views.ts';
import { type Scene, Watchers } from '../watchers.ts';
import { ACTIONS } from './actions.ts';
import { ACTIVITY_ACTIONS } from './activity/actions.ts';
import type { ActivityAction, ActivitySources } from './activity/request.ts';
import { ApprovalsElsewhere } from './approvals.ts';
import { approvalList, serverList, toolList } from './lists.ts';
import { isOperator } from './rights.ts';
import type { ConsoleSources } from './sources.ts';

function asHttpError(error: unknown): unknown {
  if (error instanceof CallRejected) return invalidRequest(error.message, 403);
  return error instanceof UserError ? invalidRequest(error.message) : error;
}

/** An action's parameters are in the query, or in the body as a form, where they may be long and no proxy logs them. */
function readParameters(request: Admitted, maxBytes: number): Promise<URLSearchParams> {
  const { call } = request;
  return new Promise((resolve, reject) => {
    call.onHangUp(() => reject(invalidRequest('The request was cut short.')));
    readBody(request, maxBytes, {
      onBody: (body) => resolve(new URLSearchParams(`${call.query}&${new TextDecoder().decode(body)}`)),
      onRefused: reject,
    });
  });
}

const ALL_ACTIONS: Record<string, ActivityAction> = { ...ACTIONS, ...ACTIVITY_ACTIONS };

interface ConsoleParts extends ConsoleSources, ActivitySources {
  prefix: string;
  dataDir: string;
  store: Store;
  maxBodyBytes: number;
  /** Pays for the record of recent calls. */
  account: Account;
  routes: Routes;
  credentials: CallerCredentials;
}

/** Serves the page's files, its stream of events, and its actions. */
export class ConsoleSite implements Site {
  readonly #parts: ConsoleParts;
  readonly #assets: Assets = new Assets();
  readonly #watchers: Watchers;
  readonly #elsewhere: ApprovalsElsewhere;
  #recent: RecentCalls | undefined;

  constructor(parts: ConsoleParts) {
    this.#parts = parts;
    this.#watchers = new Watchers(parts.routes.streams);
    this.#elsewhere = new ApprovalsElsewhere(parts.dataDir, parts.approvals, peersOf(parts.store));
  }

  async handle(call: HttpCall, cors: readonly Header[]): Promise<void> {
    const name = call.path.slice(this.#parts.prefix.length);
    if (call.method === 'GET' && this.#assets.has(name)) return this.#assets.send(call, name);
    const isStream = call.method === 'GET' && name === 'events';
    const isAction = call.method === 'POST' && Object.hasOwn(ALL_ACTIONS, name);
    if (!isStream && !isAction) throw invalidRequest(`Nothing is at ${quoted(call.path)}. The console is at /.`, 404);

    const caller = await this.#admit(call, cors);
    if (caller === undefined) return;
    const request = { call, caller, cors };
    const parameters = isAction ? await readParameters(request, this.#parts.maxBodyBytes) : undefined;
    await new CallContext(caller).inTurn(() => {
      if (call.isOver) return;
      if (caller.secret.ended) throw credentialEnded();
      return parameters ? this.#act(request, name, parameters) : this.#watchers.open(request, this.#sceneFor(caller));
    });
  }

  /** Gives `undefined` once it has refused the credential. */
  async #admit(call: HttpCall, cors: readonly Header[]): Promise<Caller | undefined> {
    const authorization = call.header('authorization');
    const caller = await Promise.resolve(this.#parts.routes.identify(call, cors)).finally(() => call.resumeBody());
    if (caller === undefined) {
      const problem = authorization === '' ? 'This server needs a token.' : 'The token is not valid.';
      void this.#parts.pipeline.report({ caller: UNKNOWN, tool: '(request)', reason: 'bad_token', message: problem });
      refuse(call, [...cors, ['WWW-Authenticate', 'Bearer']], invalidRequest(problem, 401));
      return undefined;
    }
    const excess = caller.limiter?.take();
    if (excess) throw tooManyRequests(excess);
    return caller;
  }

  #sceneFor(caller: Caller): Scene {
    const { pipeline, approvals, account, credentials } = this.#parts;
    this.#recent ??= new RecentCalls(pipeline, account, () => approvals()?.list() ?? []);
    const recent = this.#recent;
    const kind = credentials.kindOf(caller);
    const viewer = {
      id: caller.id,
      isAnonymous: kind === 'anonymous',
      rights: [...caller.rights],
      isOperator: isOperator(caller, kind),
      isAdminOff: !pipeline.rightsOn.has('admin'),
    };
    return {
      viewer,
      load: (): Load => ({
        at: sharedNow(),
        mayMissApprovals: viewer.isOperator && this.#elsewhere.isUnknown,
      }),
      lists: {
        tools: toolList(this.#parts, caller),
        servers: serverList(this.#parts, caller),
        calls: callList(recent, pipeline.registry, caller),
        approvals: approvalList(this.#parts, caller, viewer.isOperator, this.#elsewhere),
      },
    };
  }

  async #act(request: Admitted, name: string, parameters: URLSearchParams): Promise<void> {
    const { call, caller, cors } = request;
    const { limiter } = caller;
    const context = new CallContext(caller);
    call.onHangUp(() => context.cancel());
    let json: string;
    if (limiter) limiter.running++;
    try {
      const result = await ALL_ACTIONS[name]?.({
        ...this.#parts,
        caller,
        context,
        isOperator: isOperator(caller, this.#parts.credentials.kindOf(caller)),
        elsewhere: this.#elsewhere,
        origin: call.header('origin') || `http://${call.header('host')}`,
        given: (key) => parameters.get(key) ?? '',
      });
      json = stringifyExact({ result });
    } catch (error) {
      throw asHttpError(error);
    } finally {
      context.cancel();
      if (limiter) limiter.running--;
    }
    // Throws if the budget has no room for a large result. `sendToCaller` then holds it for as long as it must.
    if (json.length > SMALL_REPLY_LENGTH) caller.openHold().takeForResult(json.length).release();
    sendToCaller(request, 200, jsonHeaders([...cors, ['Cache-Control', 'no-store']]), json);
  }
}
