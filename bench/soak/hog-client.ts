// The client of the caller that takes all it can. It keeps none of what it is sent, so that it stays small and quick.
import { once, setMaxListeners } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Enough of a reply to see how the call ended. */
const KEPT_BYTES = 400;
/** A refused hog tries again this much later. */
const RETRY_MS = 50;

export class HogClient {
  /** How often each kind of reply came. */
  readonly outcomes: Map<string, number> = new Map();
  readonly port: number;
  readonly token: string;
  readonly #headers: Record<string, string>;
  readonly #stop: AbortController = new AbortController();
  readonly #agent: Agent = new Agent({ keepAlive: true });
  readonly #sockets: Socket[] = [];

  constructor(port: number, token: string) {
    this.port = port;
    this.token = token;
    this.#headers = { Host: 'localhost', Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
    setMaxListeners(0, this.#stop.signal);
  }

  /** Sends requests one after another on each of so many connections, until stopped. */
  flood(
    connections: number,
    body: string | ((serial: number) => string),
    path: string = '/mcp',
    token: string = this.token,
  ): void {
    const fixed = typeof body === 'string' ? Buffer.from(body) : undefined;
    let serial = 0;
    const loop = async (): Promise<void> => {
      while (!this.#stop.signal.aborted) {
        const outcome = await this.send(
          fixed ?? Buffer.from((body as (serial: number) => string)(serial++)),
          path,
          token,
        );
        if (outcome !== 'ok') await sleep(RETRY_MS);
      }
    };
    for (let count = 0; count < connections; count++) void loop();
  }

  /** An empty body makes it a GET. */
  async send(body: Buffer, path: string, token: string): Promise<string> {
    const { signal } = this.#stop;
    const method = body.length > 0 ? 'POST' : 'GET';
    const sent = request({
      host: '127.0.0.1',
      port: this.port,
      path,
      method,
      headers: { ...this.#headers, Authorization: `Bearer ${token}` },
      agent: this.#agent,
    });
    sent.on('error', () => {}).end(body);
    try {
      const [response] = await once(sent, 'response', { signal });
      return this.#count(await outcomeOf(response));
    } catch (error) {
      return signal.aborted ? 'stopped' : this.#count((error as Error).message);
    }
  }

  /** Writes a request by hand, and reads nothing unless the caller does. */
  raw(line: string, length: number, body?: Buffer): Socket {
    const headers = Object.entries({ ...this.#headers, 'Content-Length': length });
    const socket = connect(this.port, '127.0.0.1').on('error', () => {});
    socket.write(`${line} HTTP/1.1\r\n${headers.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`);
    if (body) socket.write(body);
    this.#sockets.push(socket);
    return socket;
  }

  stop(): void {
    this.#stop.abort();
    this.#agent.destroy();
    for (const socket of this.#sockets) socket.destroy();
  }

  #count(outcome: string): string {
    this.outcomes.set(outcome, (this.outcomes.get(outcome) ?? 0) + 1);
    return outcome;
  }
}

async function outcomeOf(response: IncomingMessage): Promise<string> {
  let [start, end] = ['', ''];
  for await (const part of response as AsyncIterable<Buffer>) {
    start ||= part.toString('latin1', 0, KEPT_BYTES);
    end = end.slice(-KEPT_BYTES) + part.subarray(-KEPT_BYTES).toString('latin1');
  }
  if (response.statusCode === 401) return '401';
  if (/max-memory-mb/.test(start + end)) return 'no memory';
  if (!/"error":|"isError":true/.test(start + end)) return 'ok';
  return (/"(?:message|text|error)":"([^"]{0,60})/.exec(start)?.[1] ?? 'error').replace(/\d+/g, 'N');
}
