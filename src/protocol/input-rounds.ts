// A stateless client cannot be sent a request. When work has questions for it, its own request ends with them, and it
// repeats that request with the answers. Meanwhile the work waits here, under a random handle that is good once.

import { isObject, type JsonObject, scalarText } from '../base/json.ts';
import type { JsonText } from '../base/json-bytes.ts';
import type { Lifetime } from '../base/lifetime.ts';
import type { Caller } from '../core/caller.ts';
import type { ClientRequest } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import { SessionTable, type TableSession } from '../core/session-table.ts';
import { invalidParams, type ResultJson } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { ANSWER_LIMIT_MS } from './session.ts';

const MAX_WAITING = 1000;

type Questions = Record<string, ClientRequest>;

/** Questions that were asked together, and the answers so far. */
interface Inquiry {
  unanswered: Questions;
  answers: JsonObject;
  resolve(answers: JsonObject): void;
}

/** Keeps a conversation until its next request, and gives the result that carries the questions. */
type Park = (conversation: Conversation, questions: Questions) => string;

/** What a repeated request must have in common with the first. */
const subjectOf = (method: string, { name, uri }: JsonObject): string => JSON.stringify([method, name ?? uri]);

/** A piece of work, and the requests that a client makes for it, one after another. */
class Conversation implements TableSession {
  readonly busy: boolean = false;
  readonly idleMs: number = ANSWER_LIMIT_MS;
  readonly work: CallContext;
  readonly subject: string;
  readonly #result: Promise<JsonText>;
  readonly #park: Park;
  /** The memory of the first request's message, which the work still holds when that request has ended. */
  #unheldBytes: number;
  readonly #inquiries: Set<Inquiry> = new Set();
  /** Ends the request that is open now, if one is. */
  #reply: ((result: JsonText) => void) | undefined;

  constructor({ work, size }: RpcRequest, subject: string, result: Promise<JsonText>, park: Park) {
    this.work = work;
    this.#unheldBytes = size;
    this.subject = subject;
    this.#result = result;
    this.#park = park;
  }

  /** Gives this request the final result, or the next questions. */
  round(request: RpcRequest, answers: JsonObject = {}): Promise<JsonText> {
    request.takeOver(this.work);
    request.askInRounds = (questions: Questions, open?: Lifetime): Promise<JsonObject> => this.#ask(questions, open);
    this.#accept(answers);
    return new Promise((resolve, reject) => {
      this.#reply = resolve;
      this.#result.then(resolve, reject);
      this.#sendQuestions();
    });
  }

  end(): void {
    this.work.cancel();
  }

  #ask(questions: Questions, open: Lifetime | undefined): Promise<JsonObject> {
    return new Promise((resolve) => {
      const inquiry = { unanswered: { ...questions }, answers: {}, resolve };
      this.#inquiries.add(inquiry);
      open?.onEnd(() => {
        this.#inquiries.delete(inquiry);
        resolve({});
      });
      this.#sendQuestions();
    });
  }

  #accept(answers: JsonObject): void {
    const [inquiry] = this.#inquiries;
    if (inquiry === undefined) return;
    for (const key of Object.keys(inquiry.unanswered).filter((each) => Object.hasOwn(answers, each))) {
      inquiry.answers = { ...inquiry.answers, [key]: answers[key] };
      delete inquiry.unanswered[key];
    }
    if (Object.keys(inquiry.unanswered).length > 0) return;
    this.#inquiries.delete(inquiry);
    inquiry.resolve(inquiry.answers);
  }

  #sendQuestions(): void {
    const [inquiry] = this.#inquiries;
    if (!inquiry || !this.#reply) return;
    const held = this.work.caller.openHold().resize(this.#unheldBytes);
    this.#unheldBytes = 0;
    this.#result.finally(() => held.release()).catch(() => {});
    this.#reply(this.#park(this, inquiry.unanswered));
    this.#reply = undefined;
  }
}

const unknownState = (): Error =>
  invalidParams('This requestState is unknown, used or expired. Send the request again without it.');

export class InputRounds {
  /** Has the instance whose work waits under the request's state answer it. Gives nothing if there is none. */
  elsewhere: ((method: string, params: JsonObject, request: RpcRequest) => Promise<string | undefined>) | undefined;
  readonly #waiting: SessionTable<Conversation> = new SessionTable();
  readonly #park: Park;

  /** `encode` makes an `input_required` result of its fields. */
  constructor(encode: (fields: JsonObject) => string) {
    this.#park = (conversation: Conversation, inputRequests: Questions): string => {
      const requestState = crypto.randomUUID();
      if (this.#waiting.size >= MAX_WAITING) this.#waiting.evict();
      this.#waiting.add(conversation.work.caller.owner, requestState, conversation);
      return encode({ inputRequests, requestState });
    };
  }

  /** Starts the work, or takes up that which the request's state names. */
  serve(method: string, params: JsonObject, request: RpcRequest, start: () => ResultJson): ResultJson {
    const { requestState, inputResponses: answers } = params;
    if (answers !== undefined && !(isObject(answers) && Object.values(answers).every(isObject))) {
      throw invalidParams('params.inputResponses must be an object that holds a result for each key of inputRequests.');
    }
    if (requestState !== undefined) return this.#continue(method, params, request, answers);
    request.answers = answers;
    const result = start();
    if (!(result instanceof Promise)) return result;
    return new Conversation(request, subjectOf(method, params), result, this.#park).round(request);
  }

  /** Whose work waits under the state. */
  callerOf(state: string): Caller | undefined {
    return this.#waiting.findByName(state)?.work.caller;
  }

  #continue(method: string, params: JsonObject, request: RpcRequest, answers: JsonObject | undefined): ResultJson {
    const conversation = this.#waiting.find(request.caller.owner, scalarText(params.requestState));
    if (conversation === undefined && this.elsewhere && request.exchange.headers) {
      return this.elsewhere(method, params, request).then((result) => result ?? Promise.reject(unknownState()));
    }
    if (conversation?.subject !== subjectOf(method, params)) throw unknownState();
    this.#waiting.take(conversation);
    return conversation.round(request, answers);
  }
}
