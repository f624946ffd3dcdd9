// An MCP server that counts every call that reaches it. It lives in this process, so that it outlasts each Pinion and
// can have one killed at an exact point of a call.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Below, CounterTool } from './programs.ts';

export interface Arrival {
  /** Counts all arrivals, and is the call's answer, so that no two answers are the same. */
  number: number;
  tool: CounterTool;
  id: string;
  trace: string;
  /** The name of the Pinion that sent it. */
  sender: string;
}

export type Stage = 'arrived' | 'answered';

interface Message {
  id?: number;
  method: string;
  params: { protocolVersion?: string; name: CounterTool; arguments: { id: string; trace: string } };
}

const TEXT = { type: 'string' };
const ANNOTATIONS: Record<CounterTool, object> = {
  write: {},
  refuse: {},
  put: { idempotentHint: true },
  read: { readOnlyHint: true },
};
const TOOLS: object[] = Object.entries(ANNOTATIONS).map(([name, annotations]) => ({
  name,
  annotations,
  inputSchema: { type: 'object', properties: { id: TEXT, trace: TEXT } },
}));
const MAX_DELAY_MS = 8;

export class Counter {
  /** By the call's id. */
  readonly arrivals: Map<string, Arrival[]> = new Map();
  count = 0;
  /** Called when a call has been counted, and again when it has been answered. */
  onCall: (arrival: Arrival, stage: Stage) => void = () => {};
  readonly #below: Below;
  readonly #server: Server = createServer((request, response) => {
    // A Pinion that is killed may leave half a request.
    this.#serve(request, response).catch(() => response.destroy());
  });

  constructor(below: Below) {
    this.#below = below;
  }

  /** Gives a config file's contents. Each Pinion has its name in the variable INSTANCE. */
  async listen(): Promise<object> {
    this.#server.keepAliveTimeout = 0;
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/mcp`;
    return { mcpServers: { counter: { url, headers: { 'X-Instance': `\${INSTANCE}` } } } };
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const { id, method, params } = (await json(request)) as Message;
    const reply = (body: object): void =>
      void response.setHeader('Content-Type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, ...body }));
    if (id === undefined) return void response.writeHead(202).end();
    if (method === 'tools/list') return reply({ result: { tools: TOOLS } });
    if (method === 'initialize') {
      const serverInfo = { name: 'counter', version: '1' };
      return reply({ result: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo } });
    }
    if (method !== 'tools/call') return reply({ error: { code: -32601, message: 'Method not found' } });

    const sender = String(request.headers['x-instance']);
    const arrival: Arrival = { ...params.arguments, number: ++this.count, tool: params.name, sender };
    this.arrivals.set(arrival.id, [...(this.arrivals.get(arrival.id) ?? []), arrival]);
    this.onCall(arrival, 'arrived');
    await sleep(this.#below(MAX_DELAY_MS));
    const isError = arrival.tool === 'refuse';
    reply({ result: { content: [{ type: 'text', text: isError ? 'refused' : `#${arrival.number}` }], isError } });
    this.onCall(arrival, 'answered');
  }
}
