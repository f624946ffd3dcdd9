import type { JsonObject } from '../base/json.ts';
import type { Caller } from './caller.ts';

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

/** What a call inherits from the script that made it. */
export interface Nesting {
  readonly depth: number;
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  /** Shared by everything that one outside call sets off. */
  readonly tally: { calls: number };
}

/** A request that a tool makes of its caller: for input, a model's answer, or roots. */
export interface ClientRequest {
  method: string;
  params?: JsonObject;
}

/** The MCP client behind a call, for tools that relay to another server. */
export interface Client {
  /** The same for all calls that surely come from one client. */
  readonly identity: object;
  readonly capabilities: JsonObject;
  readonly logLevel: LogLevel | undefined;
  /** The request's `_meta`, and any answers that came with it unasked. */
  readonly meta: JsonObject | undefined;
  readonly answers: JsonObject | undefined;
  /** Gives the answers under the keys of their questions. */
  ask(questions: Record<string, ClientRequest>): Promise<JsonObject>;
}

/** What a handler knows of the call that it serves. */
export interface CallContext {
  readonly caller: Caller;
  /** Aborts when the call is cancelled. It is made on first use, so a quick handler leaves it alone. */
  readonly signal: AbortSignal;
  readonly nesting?: Nesting;
  readonly client?: Client;
  /** Where there is one, a cheaper way than `signal` to hear of cancelling. It holds one listener. */
  onStop?: (() => void) | null;
  /** These two reach the caller only if it asked for them. */
  progress(done: number, message?: string, total?: number): void;
  log(level: LogLevel, logger: string, data: unknown): void;
}
