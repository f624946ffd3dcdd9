// A stateless caller cannot be sent a request. Its own ends with the questions, and it repeats that with the answers.
// Meanwhile the work waits here, under a random handle that is good once, for the same caller and request.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { ClientRequest } from '../core/context.ts';
import { invalidParams } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { ANSWER_LIMIT_MS } from './session.ts';

const MAX_WAITING = 1000;

interface Asked {
  questions: Record<string, ClientRequest>;
  answers: JsonObject;
  resolve(answers: JsonObject): void;
}

/** Makes the result that carries questions. */
type Encode = (fields: JsonObject) => string;

const subjectOf = (method: string, { name, uri }: JsonObject, { caller }: RpcRequest): string =>
  JSON.stringify([caller.id, method, name ?? uri]);

const unanswered = ({ questions, answers }: Asked): [string, ClientRequest][] =>
  Object.entries(questions).filter(([key]) => !Object.hasOwn(answers, key));

class Conversation {
  readonly first: RpcRequest;
  readonly #work: Promise<string>;
  readonly #park: (questions: Record<string, ClientRequest>, conversation: Conversation) => string;
  readonly #asked: Asked[] = [];
  /** Ends the request that is open now, if one is. */
  #reply: ((result: string) => void) | undefined;

  constructor(
    first: RpcRequest,
    work: Promise<string>,
    park: (questions: Record<string, ClientRequest>, conversation: Conversation) => string,
  ) {
    this.first = first;
    this.#work = work;
    this.#park = park;
    first.askInRounds = (questions: Record<string, ClientRequest>): Promise<JsonObject> =>
      new Promise((resolve) => {
        this.#asked.push({ questions, answers: {}, resolve });
        this.#askNext();
      });
  }

  /** Gives the final result, or the next questions. */
  round(answers: JsonObject = {}): Promise<string> {
    const [asked] = this.#asked;
    for (const [key] of asked ? unanswered(asked) : []) {
      if (asked && Object.hasOwn(answers, key)) asked.answers = { ...asked.answers, [key]: answers[key] };
    }
    if (asked && unanswered(asked).length === 0) this.#asked.shift()?.resolve(asked.answers);
    return new Promise((resolve, reject) => {
      this.#reply = resolve;
      this.#work.then(resolve, reject);
      this.#askNext();
    });
  }

  #askNext(): void {
    const [asked] = this.#asked;
    if (!asked || !this.#reply) return;
    this.#reply(this.#park(Object.fromEntries(unanswered(asked)), this));
    this.#reply = undefined;
  }
}

export class InputRounds {
  readonly #encode: Encode;
  readonly #waiting: Map<unknown, { conversation: Conversation; subject: string; expiry: NodeJS.Timeout }> = new Map();

  constructor(encode: Encode) {
    this.#encode = encode;
  }

  /** Starts the work, or takes up that which the request's state names. */
  serve(
    method: string,
    params: JsonObject,
    call: RpcRequest,
    start: () => string | Promise<string>,
  ): string | Promise<string> {
    const { requestState, inputResponses: answers } = params;
    if (answers !== undefined && !(isObject(answers) && Object.values(answers).every(isObject)))
      throw invalidParams('params.inputResponses must be an object that holds a result for each key of inputRequests.');
    if (requestState !== undefined)
      return this.#resume(requestState, subjectOf(method, params, call), call).round(answers);
    call.answers = answers;
    const work = start();
    if (typeof work === 'string') return work;
    return new Conversation(call, work, (questions, conversation) =>
      this.#park(questions, conversation, subjectOf(method, params, call)),
    ).round();
  }

  #park(inputRequests: Record<string, ClientRequest>, conversation: Conversation, subject: string): string {
    const requestState = crypto.randomUUID();
    if (this.#waiting.size >= MAX_WAITING) this.#take(this.#waiting.keys().next().value)?.first.stop();
    const expiry = setTimeout(() => this.#take(requestState)?.first.stop(), ANSWER_LIMIT_MS).unref();
    this.#waiting.set(requestState, { conversation, subject, expiry });
    return this.#encode({ inputRequests, requestState });
  }

  #take(handle: unknown): Conversation | undefined {
    const waiting = this.#waiting.get(handle);
    clearTimeout(waiting?.expiry);
    this.#waiting.delete(handle);
    return waiting?.conversation;
  }

  #resume(handle: unknown, subject: string, call: RpcRequest): Conversation {
    const conversation = this.#waiting.get(handle)?.subject === subject ? this.#take(handle) : undefined;
    if (!conversation)
      throw invalidParams('This requestState is unknown, used or expired. Send the request again without it.');
    conversation.first.successor = call;
    call.onStop = (): void => conversation.first.stop();
    return conversation;
  }
}
