// A small MCP client, for calling tools as any host does.
import { state } from '../state/state.ts';
import { readEvents, send } from './http.ts';
import { type Json, parseJson } from './json.ts';
import type { Progress, Result } from './outcomes.ts';

export interface Work {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

interface Message {
  method?: string;
  params?: Progress;
  result?: Result;
  error?: { message: string };
}

type Session = Record<string, string>;

const REVISION = '2025-11-25';
const MAX_CANCELLATIONS = 30;
const CANCEL_EVERY_MS = 100;

/** A cancellation names a request within a session. One session outlives a restart, and serves any token. */
let session: Session | undefined;
let lastId = 0;

function post(message: Json, signal?: AbortSignal): Promise<Response> {
  const headers = { 'Content-Type': 'application/json', Accept: 'application/json, text/event-stream', ...session };
  return send('mcp', { method: 'POST', headers, body: JSON.stringify({ jsonrpc: '2.0', ...message }), signal });
}

async function handshake(signal: AbortSignal): Promise<void> {
  const params = { protocolVersion: REVISION, capabilities: {}, clientInfo: { name: 'pinion-console', version: '1' } };
  const response = await post({ id: 0, method: 'initialize', params }, signal);
  session ??= { 'Mcp-Session-Id': response.headers.get('mcp-session-id') ?? '', 'MCP-Protocol-Version': REVISION };
  await response.text();
  await post({ method: 'notifications/initialized' }, signal);
}

/** Reads the answer from a JSON body or from an event stream, passing on progress on the way. */
async function answerIn(response: Response, { onProgress }: Work): Promise<Message> {
  if (!response.headers.get('content-type')?.startsWith('text/event-stream')) return parseJson(await response.text());
  let answer: Message = { error: { message: 'The call ended without an answer.' } };
  await readEvents<Message>(response, (message) => {
    if (message.method === 'notifications/progress') onProgress(message.params as Progress);
    else if (message.method === undefined) answer = message;
  });
  return answer;
}

/** Behind a proxy, a cancellation may reach another instance than the call did. So it is sent until the call ends. */
async function cancelCall(requestId: number, request: AbortController): Promise<void> {
  for (let tries = 0; tries < MAX_CANCELLATIONS && !request.signal.aborted; tries++) {
    await post({ method: 'notifications/cancelled', params: { requestId } });
    await new Promise((resolve) => setTimeout(resolve, CANCEL_EVERY_MS));
  }
}

export async function callTool(name: string, args: Json, work: Work): Promise<Result> {
  if (session === undefined) await handshake(work.signal);
  const id = ++lastId;
  const request = new AbortController();
  const end = (): void => request.abort();
  // Whatever stops the cancellation, such as a revoked token, has ended the call too.
  work.signal.addEventListener('abort', () => cancelCall(id, request).then(end, end));
  const params = { name, arguments: args, _meta: { progressToken: id } };
  try {
    const { result, error } = await answerIn(await post({ id, method: 'tools/call', params }, request.signal), work);
    if (result === undefined) throw new Error(error?.message);
    return result;
  } finally {
    end();
  }
}

/** The call as a curl command. The token appears as a variable, so the command is safe to share. */
export function asCurl(name: string, args: Json): string {
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  const endpoint = new URL('mcp', location.href).href;
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } });
  const token = state.token.value ? ' -H "Authorization: Bearer $PINION_TOKEN"' : '';
  return `curl -s ${quoted(endpoint)} -H 'Content-Type: application/json'${token} \\\n  -d ${quoted(body)}`;
}
