// What OpenTelemetry's conventions for MCP and HTTP say of an operation.
import type { JsonObject } from '../../base/json.ts';
import { TOOL_CALL } from '../../core/call.ts';
import type { Histogram } from './durations.ts';
import type { Attributes } from './records.ts';

/** The values of the API's `SpanKind`. */
export const KIND = { internal: 0, server: 1, client: 2 } as const;

export interface Failure {
  /** One of few values. */
  type: string;
  message?: string;
}

/** An operation that has ended. */
export interface Operation {
  name: string;
  kind: number;
  histogram: Histogram;
  /** For the metric and the span, so no value is a caller's own text. */
  attributes: Attributes;
  /** For the span alone, and asked for only if that is sampled. */
  details(): Partial<Attributes>;
  failure: Failure | undefined;
}

const KNOWN_METHOD = new RegExp(
  '^(initialize|ping|server/discover|tools/(call|list)|prompts/(get|list)|completion/complete|logging/setLevel|' +
    'resources/(read|list|templates/list|subscribe|unsubscribe)|subscriptions/listen|' +
    'tasks/(get|list|result|update|cancel)|pinion/reaches)$',
);

/** `subject` is the name of the tool or prompt. */
export function mcpOperation(given: string, subject: string | undefined): Pick<Operation, 'name' | 'attributes'> {
  const method = KNOWN_METHOD.test(given) ? given : '_OTHER';
  const attributes: Attributes = { 'mcp.method.name': method };
  if (method === TOOL_CALL) attributes['gen_ai.operation.name'] = 'execute_tool';
  if (subject === undefined || !hasSubject(method)) return { name: method, attributes };
  attributes[method === TOOL_CALL ? 'gen_ai.tool.name' : 'gen_ai.prompt.name'] = subject;
  return { name: `${method} ${subject}`, attributes };
}

const hasSubject = (method: string): boolean => method === TOOL_CALL || method === 'prompts/get';

export function addTransport(attributes: Attributes, revision: string | undefined, isHttp: boolean): void {
  if (revision) attributes['mcp.protocol.version'] = revision;
  attributes['network.transport'] = isHttp ? 'tcp' : 'pipe';
  if (isHttp) attributes['network.protocol.name'] = 'http';
}

/** The rest of a URL may hold a key, or a call's arguments. */
export function addServer(attributes: Attributes, server: string, url: URL | undefined): void {
  attributes['pinion.server'] = server;
  if (url === undefined) return;
  attributes['server.address'] = url.hostname.replace(/^\[|\]$/g, '');
  attributes['server.port'] = Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

export function rpcFailure(attributes: Attributes, { code, message }: { code: number; message: string }): Failure {
  attributes['rpc.response.status_code'] = String(code);
  return { type: String(code), message };
}

export const uriIn = (method: string, { uri }: JsonObject): string | undefined =>
  method.startsWith('resources/') && typeof uri === 'string' ? uri : undefined;
