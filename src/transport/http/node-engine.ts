import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, Server } from 'node:net';
import type { Transfers } from './engine.ts';
import {
  type BodyReader,
  type Engine,
  type Header,
  type HttpCall,
  type Listening,
  MAX_HEADER_BYTES,
} from './engine.ts';

/** As in uWebSockets.js: for an idle connection, and for a caller that stops sending or reading. */
const IDLE_MS = 10_000;

class NodeCall implements HttpCall {
  readonly method: string;
  path: string;
  readonly query: string;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #transfers: Transfers;
  #onDrain: (() => void) | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, transfers: Transfers) {
    const url = request.url as string;
    const mark = url.indexOf('?');
    this.method = request.method as string;
    this.path = mark === -1 ? url : url.slice(0, mark);
    this.query = mark === -1 ? '' : url.slice(mark + 1);
    this.#request = request;
    this.#response = response;
    this.#transfers = transfers;
    // Silence is fine while a tool runs or a stream waits, but not with bytes still to come or to go.
    response.on('timeout', () => {
      if ((!request.complete && !request.isPaused()) || this.backlog > 0) this.drop();
    });
  }

  get backlog(): number {
    return this.#response.writableLength;
  }

  get isOver(): boolean {
    return this.#response.writableEnded || this.#response.destroyed || this.#request.socket.destroyed;
  }

  header(name: string): string {
    return (this.#request.headers[name] as string | undefined) ?? '';
  }

  allHeaders(): ReadonlyMap<string, string> {
    return new Map(Object.keys(this.#request.headers).map((name) => [name, this.header(name)]));
  }

  /** Node keeps the headers anyway, and reads no more of a body than its buffer holds. */
  hold(): void {}

  readBody(reader: BodyReader): void {
    const endTransfer = this.#beginTransfer();
    let missing = Number(this.header('content-length') || Infinity);
    const pass = (part: Uint8Array): void => {
      if (missing === 0) endTransfer();
      reader.onData(part, missing === 0);
    };
    this.#request.on('data', (part: Buffer) => {
      missing -= part.length;
      pass(part);
    });
    // Without a stated length, or with none to send, only the end tells that the body is whole.
    if (missing > 0 && missing < Infinity) return;
    this.#request.on('end', () => {
      missing = 0;
      pass(new Uint8Array());
    });
  }

  pauseBody(): void {
    this.#request.pause();
  }

  resumeBody(): void {
    this.#request.resume();
  }

  send(status: number, headers: readonly Header[], body: string | Uint8Array): void {
    if (this.isOver) return;
    this.#response.statusCode = status;
    for (const [name, value] of headers) this.#response.setHeader(name, value);
    if (status >= 400 && !this.#request.complete) this.#discardBodySlowly();
    this.#response.end(body);
  }

  sendBytes(status: number, headers: readonly Header[], body: Uint8Array, onDone: () => void): void {
    if (this.isOver) {
      onDone();
      return;
    }
    this.#beginTransfer();
    this.#onClose(onDone);
    this.send(status, headers, body);
  }

  open(headers: readonly Header[], onDrain: () => void): void {
    this.#onDrain = onDrain;
    if (!this.isOver) this.#response.writeHead(200, headers.flat());
  }

  write(text: string): void {
    if (!this.isOver) this.#response.write(text, this.#onDrain);
  }

  end(): void {
    this.#response.end();
  }

  drop(): void {
    this.#request.socket.destroy();
  }

  onHangUp(listener: () => void): void {
    this.#onClose(() => {
      if (!this.#response.writableEnded) listener();
    });
  }

  /** A pipelined response that never got its turn has no close event of its own, but its socket has. */
  /** Left to itself, Node discards a refused body at full speed, and many at once would fill the event loop. */
  #discardBodySlowly(): void {
    const request = this.#request;
    request.on('data', () => {
      request.pause();
      setImmediate(() => request.resume());
    });
    // Node leaves a body alone once something has begun to read it.
    request.read(0);
  }

  #onClose(listener: () => void): void {
    const { socket } = this.#request;
    const once = (): void => {
      socket.off('close', once);
      this.#response.off('close', once);
      listener();
    };
    this.#response.on('close', once);
    if (this.#response.socket === null) socket.setMaxListeners(0).on('close', once);
  }

  /** Counts a transfer until the function that it returns is called, or the response has closed. */
  #beginTransfer(): () => void {
    let isCounted = true;
    const endTransfer = (): void => {
      if (isCounted) this.#transfers.count--;
      isCounted = false;
    };
    this.#transfers.count++;
    this.#onClose(endTransfer);
    return endTransfer;
  }
}

export const nodeEngine: Engine = {
  name: 'node:http',
  listen(host: string, port: number, handler: (call: HttpCall) => void): Promise<Listening> {
    const transfers: Transfers = { count: 0 };
    const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: IDLE_MS }, (request, response) =>
      handler(new NodeCall(request, response, transfers)),
    );
    server.timeout = IDLE_MS;
    // The HTTP server's own close would also cut idle connections, on which a request may be on its way.
    const stopAccepting = (): void => {
      Server.prototype.close.call(server);
    };
    const closeConnections = (): void => {
      server.close();
      server.closeAllConnections();
    };
    return new Promise((resolve, reject) => {
      server
        .on('error', reject)
        .listen(port, host, () =>
          resolve({ port: (server.address() as AddressInfo).port, transfers, stopAccepting, closeConnections }),
        );
    });
  },
};
