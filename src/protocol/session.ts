import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import type { ClientRequest, LogLevel } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import { CODE, type RequestId } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';

/** A caller that has hung up never answers, and says nothing of it. */
export const ANSWER_LIMIT_MS: number = 10 * 60_000;

let lastQuestion = 0;

/** What is remembered of one caller between its messages. */
export class Session {
  /** Until a legacy caller sets a level, it gets no logs. */
  logLevel: LogLevel | undefined;
  /** The way to a legacy caller for what belongs to no request, while there is one. */
  send: ((json: string) => void) | undefined;
  /** A set, as a careless caller may have two requests under one id. */
  readonly calls: Set<RpcRequest> = new Set();
  /** The way to end each subscription to a resource, by its URI. */
  subscriptions: Map<string, () => void> | undefined;
  #questions: Map<unknown, (response: JsonObject) => void> | undefined;

  cancel(id: RequestId): void {
    for (const call of this.calls) if (call.id === id) call.cancel();
  }

  end(): void {
    for (const call of this.calls) call.cancel();
    for (const stop of this.subscriptions?.values() ?? []) stop();
    this.subscriptions = undefined;
  }

  /** Puts a request to a legacy caller, in the course of one of its own. */
  async ask({ method, params }: ClientRequest, call: RpcRequest): Promise<unknown> {
    const id = `pinion-${++lastQuestion}`;
    this.#questions ??= new Map();
    const questions = this.#questions;
    const overdue = setTimeout(
      () => this.answer({ id, error: { message: 'The caller gave no answer.' } }),
      ANSWER_LIMIT_MS,
    );
    const { result, error } = await new Promise<JsonObject>((resolve) => {
      questions.set(id, resolve);
      call.whenAnswered(() => resolve({ error: { message: 'The call has ended.' } }));
      if (!call.exchange.notify(JSON.stringify({ jsonrpc: '2.0', id, method, params })))
        resolve({ error: { message: 'The caller cannot be asked. It must accept text/event-stream.' } });
    });
    clearTimeout(overdue);
    questions.delete(id);
    if (isObject(error)) throw new McpError(Number(scalarText(error.code)) || CODE.internal, scalarText(error.message));
    return result;
  }

  answer(response: JsonObject): void {
    this.#questions?.get(response.id)?.(response);
  }
}
