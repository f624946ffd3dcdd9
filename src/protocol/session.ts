import { Chain } from '../base/chain.ts';
import { stringifyExactCopies } from '../base/exact-json.ts';
import { isObject, type JsonObject, scalarText } from '../base/json.ts';
import type { Lifetime } from '../base/lifetime.ts';
import { withTimeout } from '../base/waiting.ts';
import type { ClientRequest, LogLevel } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import { CODE, notificationJson, type RequestId } from './jsonrpc.ts';

/** How long a client has to answer a question. A client that has hung up never does, and gives no sign. */
export const ANSWER_LIMIT_MS: number = 10 * 60_000;

const failure = (message: string): JsonObject => ({ error: { message } });

/** The legacy revisions require an id on a link, and a modern server gives none. */
function legacyParams({ method, params }: ClientRequest): JsonObject | undefined {
  const isLink = method === 'elicitation/create' && params?.mode === 'url';
  return isLink ? { elicitationId: crypto.randomUUID(), ...params } : params;
}

/** A request that could not be answered at once. */
export interface RunningRequest {
  readonly id: RequestId;
  /** Whether the client still waits for a reply that will come by itself, as that of a subscription will not. */
  readonly isReplyDue: boolean;
  cancel(): void;
}

/** Says whether the client could be sent the message. */
interface WayBack {
  notify(json: string): boolean;
}

/** What is remembered of one client between its messages. */
export class Session {
  /** Until a legacy client sets a level, it gets no logs. */
  logLevel: LogLevel | undefined;
  /** Sends a legacy client what belongs to no request, while it has a stream for that. */
  send: ((json: string) => void) | undefined;
  /** Not keyed by id, as a careless client may have two running under one. */
  readonly requests: Chain<RunningRequest> = new Chain();
  /** The work of each subscription to a resource, by its URI. */
  subscriptions: Map<string, CallContext> | undefined;
  /** What takes the response to each open question, by its id. */
  #questions: Map<unknown, (response: JsonObject) => void> | undefined;

  /** Returns false if no such request is running. */
  cancel(id: RequestId): boolean {
    const named = this.requests.members.filter((request) => request.id === id);
    for (const request of named) request.cancel();
    return named.length > 0;
  }

  end(): void {
    for (const request of this.requests.members) request.cancel();
    for (const subscription of this.subscriptions?.values() ?? []) subscription.cancel();
    this.subscriptions = undefined;
  }

  /** Puts a question to a legacy client, and waits no longer than `lifetime` and `open` last. */
  async ask(question: ClientRequest, exchange: WayBack, lifetime: Lifetime, open?: Lifetime): Promise<unknown> {
    const { method } = question;
    const params = legacyParams(question);
    let stopListening: (() => void) | undefined;
    // Several instances may have questions open in one session.
    const id = `pinion-${crypto.randomUUID()}`;
    this.#questions ??= new Map();
    const questions = this.#questions;
    const response = new Promise<JsonObject>((resolve) => {
      questions.set(id, resolve);
      stopListening = lifetime.onEnd(() => resolve(failure('The call has ended.')));
      const isSent = exchange.notify(stringifyExactCopies({ jsonrpc: '2.0', id, method, params }));
      if (!isSent) resolve(failure('The caller cannot be asked. It must accept text/event-stream.'));
      open?.onEnd(() => {
        if (!questions.has(id) || lifetime.ended) return;
        exchange.notify(notificationJson('notifications/cancelled', { requestId: id }));
        resolve(failure('The question was withdrawn.'));
      });
    });
    const { result, error } = await withTimeout(response, ANSWER_LIMIT_MS, failure('The caller gave no answer.'));
    questions.delete(id);
    stopListening?.();
    if (!isObject(error)) return result;
    throw new McpError(Number(scalarText(error.code)) || CODE.internal, scalarText(error.message), error.data);
  }

  /** Returns false if no such question is open. */
  answer(response: JsonObject): boolean {
    const take = this.#questions?.get(response.id);
    take?.(response);
    return take !== undefined;
  }
}
