import type { JsonObject } from '../base/json.ts';
import type { Lifetime } from '../base/lifetime.ts';
import type { Reason } from '../base/reasons.ts';

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

/** A request that a tool makes of the client that called it: for input, a model's answer, or roots. */
export interface ClientRequest {
  method: string;
  params?: JsonObject;
}

export interface RunState {
  readonly id: string;
  /** In milliseconds since 1970. */
  readonly createdAt: number;
  /** A call that ends because its run is asleep has not failed, and will be entered again. */
  isAsleep: boolean;
  /** Whether this life of the run is over and another will follow, as after sleep or a lost lease. */
  isLeft: boolean;
  /** Set once a verdict has ended the run, which is then why its calls under way have failed. */
  stop?: { reason: Reason; why: string };
}

/** The way back to the MCP client behind a call. The protocol provides it. */
export interface McpClient {
  /** The same object for all calls that surely come from one client. */
  readonly identity: object;
  /** Set for the calls of a run. */
  readonly run?: Readonly<RunState>;
  /** Set if the client would take a task in place of the result of its call. */
  readonly takesTasks?: boolean;
  readonly capabilities: JsonObject;
  readonly logLevel: LogLevel | undefined;
  /** The `_meta` of its request. */
  readonly meta: JsonObject | undefined;
  /** Answers that came with its request, unasked. */
  readonly answers: JsonObject | undefined;
  /** Gives the answers under the keys of their questions, which are withdrawn if `open` ends first. */
  ask(questions: Record<string, ClientRequest>, open?: Lifetime): Promise<JsonObject>;
  /** A way to notify the client that outlasts its request, and does not keep that in memory. */
  notifier(): (method: string, params: JsonObject) => void;
  /** `digitsFrom` is another server's notification, as it was parsed. */
  progress(done: number, message?: string, total?: number, digitsFrom?: object): void;
  /** Says why the work stands still, as progress. A long wait also keeps the connection from looking idle. */
  remind(message: string, isLongWait: boolean): void;
  log(level: LogLevel, logger: string, data: unknown): void;
}
