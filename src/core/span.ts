// What the work of a call knows of its trace. The code behind it loads only if OpenTelemetry is configured.
import type { JsonObject } from '../base/json.ts';

/** W3C's fields, as they stand in `_meta` and in headers. */
export type TraceFields = { traceparent: string; tracestate: string | undefined; baggage: string | undefined };

/** A request to another MCP server. */
export interface McpSending {
  server: string;
  /** Unset for a server on stdio. */
  url: URL | undefined;
  revision: string | undefined;
  id: number;
  method: string;
  params: JsonObject;
}

/** A request to a REST API. */
export interface HttpSending {
  server: string;
  url: URL;
  method: string;
  /** The operation's path, with its parameters not filled in. */
  template: string;
}

/** The span of a request that Pinion sends. */
export interface ClientSpan<Answer> {
  readonly fields: Span['fields'];
  answered(answer: Answer): void;
  failed(error: Error): void;
}

export interface Span {
  /** What makes other work a child of this span. Unset if only metrics are exported. */
  readonly fields: TraceFields | undefined;
  toServer(request: McpSending): ClientSpan<JsonObject>;
  /** The answer is the status of the response. */
  toApi(request: HttpSending): ClientSpan<number>;
}

/** Baggage is a caller's own text, which no rule has judged, so it is never sent as a header. */
export function traceHeaders({ traceparent, tracestate }: TraceFields): Record<string, string> {
  return tracestate === undefined ? { traceparent } : { traceparent, tracestate };
}
