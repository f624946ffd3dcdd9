// Plain clients, for where their own cost does not matter.
import { Agent, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { Subject } from './subject.ts';
import { MODERN, MODERN_META } from './workloads.ts';

export interface Reply {
  text: string;
  failed: boolean;
}

export type Call = (name: string, args: object, signal?: AbortSignal) => Promise<Reply>;

interface Response {
  id?: number;
  result?: { content: { text: string }[]; isError?: boolean };
  error?: { message: string };
}

let lastId = 0;

export const toolCall = (id: number, name: string, args: object, _meta?: object): string =>
  JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: args, _meta } });

function replyIn({ result, error }: Response): Reply {
  return { text: error?.message ?? result?.content[0]?.text ?? '', failed: Boolean(error ?? result?.isError) };
}

/** Only a stateless call is cancelled when its caller hangs up. */
export function overHttp(port: number, token?: string, isStateless: boolean = false): Call {
  const credential = token ? { Authorization: `Bearer ${token}` } : {};
  const agent = new Agent({ keepAlive: true, timeout: 2000 });
  return (name: string, args: object, signal?: AbortSignal): Promise<Reply> =>
    new Promise((resolve, reject) => {
      const id = ++lastId;
      const mcp = isStateless && { 'MCP-Protocol-Version': MODERN, 'Mcp-Method': 'tools/call', 'Mcp-Name': name };
      const headers = { ...credential, ...mcp };
      const check = (body: string): void => {
        const response: Response = JSON.parse(body);
        if (response.id !== undefined && response.id !== id)
          throw new Error(`Call ${id} got the reply to ${response.id}.`);
        resolve(replyIn(response));
      };
      request({ port, host: '127.0.0.1', path: '/mcp', method: 'POST', headers, agent, signal }, (response) =>
        text(response).then(check).catch(reject),
      )
        .on('error', (error) => reject(Object.assign(error, { tool: name })))
        .end(toolCall(id, name, args, isStateless ? MODERN_META : undefined));
    });
}

export function overStdio({ child }: Subject): Call {
  const waiting = new Map<number | undefined, (reply: Reply) => void>();
  createInterface({ input: child.stdout }).on('line', (line: string) => {
    const response: Response = JSON.parse(line);
    waiting.get(response.id)?.(replyIn(response));
    waiting.delete(response.id);
  });
  return (name: string, args: object): Promise<Reply> =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      child.stdin.write(`${toolCall(lastId, name, args)}\n`);
    });
}

export async function expect(reply: Promise<Reply>, wanted: string | RegExp): Promise<void> {
  const { text: got } = await reply;
  if (typeof wanted === 'string' ? got !== wanted : !wanted.test(got))
    throw new Error(`Wanted ${String(wanted).slice(0, 200)}, but got: ${got.slice(0, 500)}`);
}
