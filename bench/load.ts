// A load generator on raw sockets, because an HTTP client would cost more than the servers that it measures.
import { connect } from 'node:net';
import { LEGACY, type Workload } from './workloads.ts';

const CONNECTIONS = 32;

export interface Target {
  host: string;
  port: number;
  path: string;
  sessionId?: string;
}

let nextSerial = 1;

export const onLoopback = (port: number): Target => ({ host: '127.0.0.1', port, path: '/mcp' });

function request({ host, port, path }: Target, headers: Record<string, string>): (body: string) => string {
  const all = {
    Host: `${host}:${port}`,
    'Content-Type': 'application/json',
    Accept: 'application/json, text/event-stream',
    ...headers,
  };
  const head = `POST ${path} HTTP/1.1\r\n${Object.entries(all)
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join('')}`;
  return (body: string): string => `${head}Content-Length: ${body.length}\r\n\r\n${body}`;
}

function isWhole(response: string): boolean {
  const length = /content-length: (\d+)/i.exec(response)?.[1];
  if (length === undefined) return response.endsWith('\r\n0\r\n\r\n');
  const headEnd = response.indexOf('\r\n\r\n');
  return headEnd !== -1 && response.length >= headEnd + 4 + Number(length);
}

/** One connection with one request in flight. `next` gets each response, and gives the next request or nothing. */
function converse(
  { host, port }: Target,
  first: string,
  next: (response: string) => string | undefined,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const buffer = Buffer.alloc(16_384);
    let response = '';
    const callback = (length: number): boolean => {
      response += buffer.toString('latin1', 0, length);
      if (!isWhole(response)) return true;
      try {
        const following = next(response);
        response = '';
        if (following === undefined) resolve(void socket.destroy());
        else socket.write(following, 'latin1');
      } catch (error) {
        socket.destroy(error as Error);
      }
      return true;
    };
    const socket = connect({ port, host, noDelay: true, onread: { buffer, callback } });
    socket.on('error', reject).on('end', () => reject(new Error('The server closed a connection.')));
    socket.setTimeout(10_000, () => socket.destroy(new Error('No reply within 10 s.'))).write(first);
  });
}

export async function initialize(address: Target, headers: Record<string, string> = {}): Promise<Target> {
  const params = { protocolVersion: LEGACY, capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
  const target: Target = { ...address };
  await converse(
    target,
    request(target, headers)(JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize', params })),
    (response) => {
      if (!response.includes('"result"')) throw new Error(`initialize failed: ${response}`);
      target.sessionId = /mcp-session-id: (\S+)/i.exec(response)?.[1];
      return undefined;
    },
  );
  return target;
}

/** Calls for some seconds and checks every reply. Returns each call's latency in milliseconds. */
export async function load(
  target: Target,
  workload: Workload,
  seconds: number,
  connections: number = CONNECTIONS,
): Promise<number[]> {
  const { sessionId } = target;
  const inSession = sessionId !== undefined && workload.headers['MCP-Protocol-Version'] === LEGACY;
  const wrap = request(target, inSession ? { ...workload.headers, 'Mcp-Session-Id': sessionId } : workload.headers);
  const latencies: number[] = [];
  const end = performance.now() + seconds * 1000;

  const caller = (): Promise<void> => {
    let serial = 0;
    let sentAt = 0;
    const call = (): string => {
      serial = nextSerial++;
      sentAt = performance.now();
      return wrap(`{"jsonrpc":"2.0","id":${serial},"method":"tools/call","params":${workload.params(serial)}}`);
    };
    return converse(target, call(), (response) => {
      const now = performance.now();
      latencies.push(now - sentAt);
      const { id, result } = JSON.parse(response.slice(response.indexOf('{'), response.lastIndexOf('}') + 1));
      if (id !== serial || result?.isError || result?.content[0].text !== workload.expected(serial)) {
        throw new Error(`Wrong reply to call ${serial}: ${response}`);
      }
      return now < end ? call() : undefined;
    });
  };
  await Promise.all(Array.from({ length: connections }, caller));
  return latencies;
}
