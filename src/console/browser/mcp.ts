// A small MCP client of the server that the page came from.

import { createParser } from 'eventsource-parser';
import { parseJson } from './json.ts';
import { askForToken, authorization } from './token.ts';

export type Json = Record<string, unknown>;

export interface Result {
  content: { type: string; text?: string; data?: string; mimeType?: string }[];
  structuredContent?: unknown;
  isError?: boolean;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface CallOptions {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

interface Message {
  method?: string;
  params?: Progress;
  result?: unknown;
  error?: { message: string };
}

const REVISION = '2025-11-25';
const ENDPOINT: string = new URL('mcp', location.href).href;

let session: Record<string, string> = {};
let lastId = 0;

function post(message: Json, signal?: AbortSignal): Promise<Response> {
  const headers = {
    'Content-Type': 'application/json',
    Accept: 'application/json, text/event-stream',
    ...session,
    ...authorization(),
  };
  return fetch(ENDPOINT, { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...message }), signal });
}

/** Reads the answer from a JSON body or from an event stream, passing on progress on the way. */
async function lastMessage(response: Response, options: CallOptions | undefined): Promise<Message> {
  if (!response.headers.get('content-type')?.startsWith('text/event-stream')) return parseJson(await response.text());
  let last: Message = { error: { message: 'The call ended without an answer.' } };
  const parser = createParser({
    onEvent({ data }): void {
      const message = parseJson<Message>(data);
      if (message.method === 'notifications/progress') options?.onProgress(message.params as Progress);
      else if (message.method === undefined) last = message;
    },
  });
  await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
  return last;
}

export async function request<Answer>(method: string, params: Json, options?: CallOptions): Promise<Answer> {
  lastId++;
  const id = lastId;
  options?.signal.addEventListener(
    'abort',
    () => void post({ method: 'notifications/cancelled', params: { requestId: id } }),
  );
  const response = await post(
    { id, method, params: options ? { ...params, _meta: { progressToken: id } } : params },
    options?.signal,
  );
  const sessionId = response.headers.get('mcp-session-id');
  if (sessionId) session = { 'Mcp-Session-Id': sessionId, 'MCP-Protocol-Version': REVISION };
  const { result, error } = await lastMessage(response, options);
  if (error && response.headers.has('www-authenticate')) askForToken(error.message);
  if (error) throw new Error(error.message);
  return result as Answer;
}

export async function connect(): Promise<void> {
  session = {};
  await request('initialize', {
    protocolVersion: REVISION,
    capabilities: {},
    clientInfo: { name: 'pinion-console', version: '1' },
  });
  await post({ method: 'notifications/initialized' });
}

export function callTool(name: string, args: Json, options?: CallOptions): Promise<Result> {
  return request('tools/call', { name, arguments: args }, options);
}

/** The call as a curl command. The token appears as a variable, so the command is safe to share. */
export function asCurl(name: string, args: Json): string {
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } });
  const token = 'Authorization' in authorization() ? ' -H "Authorization: Bearer $PINION_TOKEN"' : '';
  return `curl -s ${quoted(ENDPOINT)} -H 'Content-Type: application/json'${token} \\\n  -d ${quoted(body)}`;
}
