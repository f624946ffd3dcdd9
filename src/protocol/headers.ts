// The modern revision repeats parts of a request in HTTP headers, for proxies. The two copies must agree.

import { longDigitsAt } from '../base/exact-json.ts';
import { isObject, type JsonObject, scalarText } from '../base/json.ts';
import { memoized } from '../base/memo.ts';
import type { Tool } from '../core/tool.ts';
import type { McpHeaders } from './exchange.ts';
import { CODE, type Message, quoted, RpcError } from './jsonrpc.ts';

/** An argument that a tool's schema asks to have repeated in a header. */
interface HeaderParam {
  header: string;
  path: string[];
  type: unknown;
}

const BASE64 = /^=\?base64\?(.*)\?=$/;
const NUMBER = /^-?\d+(\.\d+)?$/;
/** The parameter that the Mcp-Name header repeats. */
const NAME_FIELD_BY_METHOD: ReadonlyMap<string, string> = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

type HasSchema = Pick<Tool, 'inputSchema' | 'composedSchema'>;

function findHeaderParams({ properties }: JsonObject, path: string[]): HeaderParam[] {
  return Object.entries(isObject(properties) ? properties : {}).flatMap(([name, schema]) => {
    if (!isObject(schema)) return [];
    const header = schema['x-mcp-header'];
    const here = [...path, name];
    return typeof header === 'string'
      ? [{ header: `Mcp-Param-${header}`, path: here, type: schema.type }]
      : findHeaderParams(schema, here);
  });
}

const headerParamsOf: (tool: HasSchema) => HeaderParam[] = memoized((tool) =>
  findHeaderParams(tool.composedSchema ?? tool.inputSchema, []),
);

/** Unwraps a `=?base64?...?=` value; any other is returned as it is. Returns `undefined` if the base64 is invalid. */
export function decodeHeader(value: string): string | undefined {
  const encoded = value.startsWith('=?') ? BASE64.exec(value)?.[1] : undefined;
  if (encoded === undefined) return value;
  const bytes = Buffer.from(encoded, 'base64');
  return bytes.toString('base64') === encoded ? bytes.toString() : undefined;
}

function mismatch(header: string, sent: string, source: string): RpcError {
  const problem = sent === '' ? 'is missing' : `is ${quoted(sent)}`;
  const message = `The ${header} header ${problem}, but must equal ${source} in the body.`;
  return new RpcError(CODE.headerMismatch, 400, message);
}

export function checkVersionHeader(headers: McpHeaders, version: string): void {
  if (headers.version !== version) {
    throw mismatch('MCP-Protocol-Version', headers.version, `the version ${quoted(version)}`);
  }
}

export function checkHeaders(headers: McpHeaders, { method, params }: Message): void {
  if (headers.method !== method) throw mismatch('Mcp-Method', headers.method, `the method ${quoted(method)}`);
  const field = NAME_FIELD_BY_METHOD.get(method);
  if (field !== undefined && decodeHeader(headers.name) !== (params?.[field] ?? '')) {
    throw mismatch('Mcp-Name', headers.name, `params.${field}`);
  }
}

export function valueAt(path: string[], args: unknown): unknown {
  return path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), args);
}

function headerMatches(sent: string, value: unknown): boolean {
  const text = decodeHeader(sent);
  if (typeof value === 'number') return text !== undefined && NUMBER.test(text) && Number(text) === value;
  // The schema will refuse a list or an object, with a better message.
  if (typeof value === 'object' && value !== null) return true;
  return text === String(value ?? '');
}

export function checkHeaderParams(sentHeaders: ReadonlyMap<string, string>, tool: Tool, args: JsonObject): void {
  for (const { header, path } of headerParamsOf(tool)) {
    const value = valueAt(path, args);
    const sent = sentHeaders.get(header.toLowerCase()) ?? '';
    if (!headerMatches(sent, value)) throw mismatch(header, sent, `the argument "${path.join('.')}"`);
  }
}

function encodeHeader(text: string): string {
  const isPlain = /^[ -~]*$/.test(text) && text === text.trim() && !BASE64.test(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

/** Whether a client can send what the tool's schema asks for. */
export function hasValidHeaderParams(tool: HasSchema): boolean {
  const headerParams = headerParamsOf(tool);
  const isValid = ({ header, type }: HeaderParam): boolean =>
    /^Mcp-Param-[\w!#$%&'*+.^`|~-]+$/.test(header) && /^(string|integer|boolean)$/.test(scalarText(type));
  const distinctHeaders = new Set(headerParams.map(({ header }) => header.toLowerCase()));
  return headerParams.every(isValid) && distinctHeaders.size === headerParams.length;
}

/** The headers that a client sends with a request. */
export function headersFor(method: string, params: JsonObject, tool: HasSchema | undefined): Record<string, string> {
  const headers: Record<string, string> = { 'Mcp-Method': method };
  const field = NAME_FIELD_BY_METHOD.get(method);
  if (field !== undefined) headers['Mcp-Name'] = encodeHeader(String(params[field]));
  for (const { header, path } of tool ? headerParamsOf(tool) : []) {
    const value = valueAt(path, params.arguments);
    if (value === undefined || typeof value === 'object') continue;
    const holder = valueAt(path.slice(0, -1), params.arguments) as JsonObject;
    headers[header] = encodeHeader(longDigitsAt(holder, path.at(-1) as string) ?? String(value));
  }
  return headers;
}
