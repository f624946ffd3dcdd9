import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../../../base/json.ts';
import { UserError } from '../../../base/user-error.ts';
import { LARGE_MESSAGE_LENGTH } from '../../../client/large-messages.ts';
import { HttpFailure, SignInChanged, SignInNeeded, TimedOut } from '../../../client/link.ts';
import type { Signal } from '../../../client/links/http/exchange.ts';
import { type HttpRequest, lowerCased } from '../../../client/links/http/origin.ts';
import type { RemoteResponse } from '../../../client/links/http/response.ts';
import { Remote } from '../../../client/links/remote.ts';
import { timeLimitMs } from '../../../client/time-limit.ts';
import { type Hold, OverBudget } from '../../../core/budget.ts';
import type { CallContext } from '../../../core/context.ts';
import { traceHeaders } from '../../../core/span.ts';
import { howToSignIn, whatIsNeeded } from '../../accounts/need.ts';
import type { ConnectionAuthorizer, SignInService } from '../../accounts/service.ts';
import { isForEachCaller } from '../../accounts/whose.ts';
import { failureOfCall, ServerFailure } from '../../failure.ts';
import { type FullConfig, mayUseOAuth } from '../../settings/format.ts';
import { expandConfig } from '../../settings/secrets.ts';
import { type Api, SAFE_METHODS } from '../operation.ts';
import { operationsOf } from '../packed.ts';
import { keysIn, patternsOf, withoutKeys } from './keys.ts';
import { resultOf } from './reply.ts';
import { requestFor, type Settled } from './request.ts';
import { retryDelayMs } from './retries.ts';

const PING_MS = 5000;

export interface ApiHost {
  readonly limits: { readonly maxMessageBytes: number };
  readonly signIn: SignInService;
}

/** `template` is the operation's path. */
type Request = HttpRequest & { url: URL; template: string };

interface Reply {
  response: RemoteResponse;
  bytes: Buffer;
}

/** An `AbortSignal` would add a tenth to the cost of a call. */
class Cancellation implements Signal {
  aborted = false;
  reason: Error | undefined;
  readonly #listeners: (() => void)[] = [];

  addEventListener(_type: 'abort', listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** It lasts for one request, and a listener that is done does nothing. */
  removeEventListener(): void {}

  abort(reason: Error): void {
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.#listeners) listener();
  }
}

/** Calls the operations of one API. Its connections keep no cookies, so all callers can share them. */
export class ApiClient {
  readonly #config: FullConfig;
  readonly #signIn: SignInService;
  readonly #settled: Settled;
  readonly #keys: RegExp[];
  readonly #remote: Remote;
  /** By the owner of a caller who signs in as themself, or else by this client. Not set for an API with a key. */
  readonly #authorizers: WeakMap<object, ConnectionAuthorizer | undefined> | undefined;

  constructor(config: FullConfig, { base, keyNames = [] }: Api, { limits, signIn }: ApiHost) {
    const referenced: string[] = [];
    const expanded = expandConfig(config, (value) => referenced.push(value));
    const url = new URL(expanded.url ?? base);
    const headers = lowerCased(expanded.headers ?? {});
    this.#config = config;
    this.#signIn = signIn;
    this.#settled = { url, base: url.origin + url.pathname.replace(/\/+$/, ''), headers };
    this.#keys = keysIn(this.#settled, keyNames, referenced);
    this.#authorizers = mayUseOAuth(expanded) ? new WeakMap() : undefined;
    // Another origin gets no body, and no key that the API has copied from the query.
    const mayFollow = ({ origin, href }: URL, method: string): boolean =>
      origin === url.origin || (SAFE_METHODS.includes(method) && withoutKeys(href, this.#keys) === href);
    const options = { id: config.id, url: url.href, headers, mayFollow, keepsCookies: false };
    this.#remote = new Remote(options, limits.maxMessageBytes);
  }

  async call(api: Api, name: string, args: JsonObject, context: CallContext): Promise<JsonObject> {
    const operation = operationsOf(api).find(name);
    if (operation === undefined) throw new ServerFailure(this.#config, new Error(`it no longer has ${name}`));
    const request = Object.assign(requestFor(operation, args, this.#settled), { template: operation.path });
    try {
      if (this.#authorizers) return await this.#callSignedIn(request, context, true);
      const { response, bytes } = await this.#send(request, undefined, context);
      return resultOf(response, bytes, this.#keys, context);
    } catch (error) {
      // A reply that there is no room for has still had its effect.
      if (error instanceof UserError && !(error instanceof OverBudget)) throw error;
      const isSafe = SAFE_METHODS.includes(request.method);
      throw isSafe ? new ServerFailure(this.#config, error as Error) : failureOfCall(this.#config, error as Error);
    }
  }

  /** Any answer will do, since few APIs serve anything at their base. */
  async ping(): Promise<number> {
    const isUnsigned =
      this.#config.oauth && !isForEachCaller(this.#config) && (await this.#signIn.isMissing(this.#config));
    if (isUnsigned) throw new SignInNeeded('it has no token yet', 401, []);
    const sentAt = performance.now();
    const signal = AbortSignal.timeout(PING_MS);
    const response = await this.#remote.fetch({ method: 'HEAD', headers: {}, signal }).catch((error: Error) => {
      throw signal.aborted ? new Error(`it gave no answer within ${PING_MS} ms`) : error;
    });
    response.discard();
    return performance.now() - sentAt;
  }

  close(): void {
    this.#remote.close();
  }

  /** The API did not act on a request that it refused, so that is sent again if the sign-in has changed meanwhile. */
  async #callSignedIn(request: Request, context: CallContext, isFirstTry: boolean): Promise<JsonObject> {
    const config = this.#config;
    const isPersonal = isForEachCaller(config);
    const key = isPersonal ? context.caller.owner : this;
    if (!this.#authorizers?.has(key)) {
      const whose = isPersonal ? { ...config, caller: context.caller.id } : config;
      this.#authorizers?.set(key, (await this.#signIn.authorizerFor(whose)).authorizer);
    }
    const authorizer = this.#authorizers?.get(key);
    try {
      const { response, bytes } = await this.#send(request, authorizer, context);
      const result = resultOf(response, bytes, [...this.#keys, ...patternsOf(authorizer?.secrets ?? [])], context);
      if (!result.isError) return result;
      const refusal = authorizer?.explain(response, new HttpFailure(`HTTP ${response.status}`, { mayHaveRun: false }));
      if (!(refusal instanceof SignInNeeded)) return result;
      if (isPersonal) throw refusal;
      const need = config.oauth ? whatIsNeeded(refusal) : 'needs a key, which mcp add takes as --header, or a sign-in';
      const text = `The server ${config.id} ${need}. ${howToSignIn(config)}`;
      return { ...result, content: [...(result.content as object[]), { type: 'text', text }] };
    } catch (error) {
      const isRefused = isPersonal && error instanceof SignInNeeded;
      if (isRefused) await this.#signIn.askCaller(config, context, { refusal: error, mayWait: isFirstTry });
      else if (!(error instanceof SignInChanged && isFirstTry)) throw error;
      this.#authorizers?.delete(key);
      return this.#callSignedIn(request, context, false);
    }
  }

  async #send(request: Request, authorizer: ConnectionAuthorizer | undefined, context: CallContext): Promise<Reply> {
    const retries = SAFE_METHODS.includes(request.method) ? this.#config.max_retries : 0;
    for (let tries = 1; ; tries++) {
      const outcome = await this.#sendOnce(request, authorizer, context);
      const isFailure = outcome instanceof Error;
      const delayMs = tries > retries ? Infinity : retryDelayMs(isFailure ? outcome : outcome.response, tries);
      // A script is better served by the API's answer than by running out of time.
      if (delayMs === Infinity || performance.now() + delayMs > (context.clock?.deadline ?? Infinity)) {
        if (isFailure) throw outcome;
        return outcome;
      }
      await sleep(delayMs, undefined, { signal: context.signal });
    }
  }

  async #sendOnce(
    request: Request,
    authorizer: ConnectionAuthorizer | undefined,
    context: CallContext,
  ): Promise<Reply | Error> {
    const signal = new Cancellation();
    const limitMs = timeLimitMs(this.#config.timeout_ms, context);
    const timer = limitMs > 0 ? setTimeout(() => signal.abort(new TimedOut(limitMs, true)), limitMs) : undefined;
    const stopListening = context.onCancel(() => signal.abort(new Error('the call was cancelled')));
    request.signal = signal;
    const span = context.span?.toApi({ server: this.#config.id, ...request });
    const sent = span?.fields ? { ...request, headers: { ...traceHeaders(span.fields), ...request.headers } } : request;
    let hold: Hold | undefined;
    const holding = (bytes: number): void => {
      if (bytes < LARGE_MESSAGE_LENGTH) return;
      hold ??= context.openHold();
      hold.takeForResult(bytes - hold.bytes);
    };
    try {
      const response = await this.#remote.fetch(sent, authorizer);
      const bytes = await response.wholeBody(holding);
      span?.answered(response.status);
      return { response, bytes };
    } catch (error) {
      hold?.release();
      const failure = signal.reason ?? (error as Error);
      span?.failed(failure);
      return failure;
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  }
}
