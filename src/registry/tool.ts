import type { Caller, Right } from '../access/rights.ts';

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];

export type JsonObject = Record<string, unknown>;

export interface ToolResult {
  content: { type: 'text'; text: string }[];
  isError?: boolean;
}

/** What a handler knows of the call that it serves. */
export interface CallContext {
  readonly caller: Caller;
  /** Aborts when the call is cancelled. It is made on first use, so a quick handler leaves it alone. */
  readonly signal: AbortSignal;
  /** These two reach the caller only if it asked for them. */
  progress(done: number, message?: string): void;
  log(level: LogLevel, logger: string, data: unknown): void;
}

export interface Tool<Arguments = never> {
  readonly name: string;
  readonly title?: string;
  readonly description: string;
  readonly inputSchema: JsonObject;
  readonly annotations?: {
    readOnlyHint?: boolean;
    destructiveHint?: boolean;
    idempotentHint?: boolean;
    openWorldHint?: boolean;
  };
  readonly right: Right;
  /** The arguments fit the schema. A handler that can answer at once returns no promise. */
  handler(args: Arguments, context: CallContext): ToolResult | Promise<ToolResult>;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function textResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }] };
}

export function errorResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}
