import type { Caller, Right } from '../access/rights.ts';

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

/** How much `tools/list` shows. Each holds the ones before it. */
export const LISTINGS = ['minimal', 'default', 'all'] as const;

export type Listing = (typeof LISTINGS)[number];

export type JsonObject = Record<string, unknown>;

/** Text, an image, or whatever another server sent. */
export type Block = { type: string; text?: string } & JsonObject;

export interface ToolResult {
  content: Block[];
  structuredContent?: unknown;
  _meta?: JsonObject;
  isError?: boolean;
}

/** What a call inherits from the script that made it. */
export interface Nesting {
  readonly depth: number;
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  /** Shared by everything that one outside call sets off. */
  readonly tally: { calls: number };
}

/** A request that a tool makes of its caller: for input, a model's answer, or roots. */
export interface Question {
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
  ask(questions: Record<string, Question>): Promise<JsonObject>;
}

/** An error that must reach the client as a JSON-RPC error, even from a tool. */
export class Fault extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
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

/** Where a tool that is not built in comes from. */
export type Origin = { kind: 'tcl'; script: string } | { kind: 'mcp'; server: string; name: string };

export interface Tool<Arguments = never> {
  readonly name: string;
  readonly title?: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
  readonly outputSchema?: JsonObject;
  readonly annotations?: {
    readOnlyHint?: boolean;
    destructiveHint?: boolean;
    idempotentHint?: boolean;
    openWorldHint?: boolean;
  };
  readonly right: Right;
  /** The shortest listing that shows it, if not `default`. An alias is in no listing and no catalog. */
  readonly listed?: Listing | 'alias';
  readonly origin?: Origin;
  /** Says what is wrong with the arguments, for a tool whose schema is too plain to be worth compiling. */
  readonly check?: Check;
  /** The arguments fit the schema. A handler that can answer at once returns no promise. */
  handler(args: Arguments, context: CallContext): ToolResult | Promise<ToolResult>;
}

export type Check = (args: JsonObject) => string | undefined;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** For a value from outside. `String` would throw for an object with a field called toString. */
export function scalarText(value: unknown): string {
  return typeof value === 'object' || value === undefined ? '' : String(value);
}

export function textResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }] };
}

export function jsonResult(value: unknown): ToolResult {
  return textResult(JSON.stringify(value, undefined, 2));
}

export function errorResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}

export function textOf({ content }: ToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}
