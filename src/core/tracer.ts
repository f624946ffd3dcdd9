import type { JsonObject } from '../base/json.ts';
import type { Call, CallOutcome } from './call.ts';
import type { McpClient } from './client.ts';
import type { CallContext } from './context.ts';

/** A client's request, as far as its span tells of it. */
export interface TracedRequest {
  readonly id: unknown;
  readonly revision: string;
  readonly meta: JsonObject | undefined;
  readonly work: CallContext;
  readonly exchange: { readonly httpHeaders: ReadonlyMap<string, string> | undefined };
}

/** Hears how a request ended, with its JSON-RPC error if it got one. */
export type RequestEnd = (failure?: { code: number; message: string } | 'cancelled') => void;

/** Gives each request and call its `span`. There is one only if OpenTelemetry is configured. */
export interface Tracer {
  received(method: string, params: JsonObject, request: TracedRequest): RequestEnd;
  began(call: Call): void;
  /** `value` is the call's result, or what it threw. */
  ended(call: Call, outcome: CallOutcome, value: unknown): void;
  /** Ends the span of a run that is stopped between two lives, and so makes its call no more. */
  stopped(client: McpClient, tool: string, message: string): void;
  /** Sends what is left, for a short while. */
  close(): Promise<void>;
}
