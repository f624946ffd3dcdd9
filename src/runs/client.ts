import type { JsonObject } from '../base/json.ts';
import type { Lifetime } from '../base/lifetime.ts';
import type { ClientRequest, McpClient, RunState } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import type { Header } from './format.ts';

interface Question {
  request: ClientRequest;
  answer(response: unknown): void;
}

/** Stands in for the client of a run's calls. Their questions are kept until whoever started the run looks at it. */
export class RunClient implements McpClient {
  readonly identity: object = this;
  readonly logLevel: undefined;
  /** Has only the trace that the run continues. */
  readonly meta: JsonObject | undefined;
  readonly answers: undefined;
  readonly capabilities: JsonObject;
  readonly run: RunState;
  /** The latest progress of a run that is no script. */
  message = '';
  /** The run's whole work, once it has begun. */
  work: CallContext | undefined;
  readonly #open: Map<string, Question> = new Map();
  readonly #onChange: () => void;

  constructor(id: string, createdAt: number, { capabilities = {}, trace }: Header, onChange: () => void) {
    this.run = { id, createdAt, isAsleep: false, isLeft: false };
    this.meta = trace;
    this.capabilities = capabilities;
    this.#onChange = onChange;
  }

  get questions(): Record<string, ClientRequest> {
    return Object.fromEntries(Array.from(this.#open, ([key, { request }]) => [key, request]));
  }

  async ask(questions: Record<string, ClientRequest>, open?: Lifetime): Promise<JsonObject> {
    for (const { method } of Object.values(questions)) {
      const capability = method.split('/')[0] as string;
      if (!this.capabilities[capability]) throw new Error(`The client that started this run cannot answer ${method}.`);
    }
    this.work?.noteWait();
    const asked = Object.entries(questions).map(async ([name, request]) => [name, await this.#ask(request, open)]);
    this.#onChange();
    return Object.fromEntries(await Promise.all(asked));
  }

  answer(key: string, response: unknown): void {
    this.#open.get(key)?.answer(response);
  }

  progress(_done: number, message?: string): void {
    if (message) this.message = message;
  }

  notifier(): () => void {
    return (): void => {};
  }

  remind(): void {}

  log(): void {}

  #ask(request: ClientRequest, open: Lifetime | undefined): Promise<unknown> {
    const key = `question-${crypto.randomUUID()}`;
    return new Promise((resolve, reject) => {
      const close = (): void => {
        if (this.#open.delete(key)) this.#onChange();
      };
      const answer = (response: unknown): void => {
        close();
        resolve(response);
      };
      this.#open.set(key, { request, answer });
      open?.onEnd(() => {
        close();
        reject(new Error('The question was withdrawn.'));
      });
    });
  }
}
