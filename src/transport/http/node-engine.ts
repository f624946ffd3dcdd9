import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, Server } from 'node:net';
import { BodyParts } from './body-parts.ts';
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
  readonly path: string;
  readonly query: string;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;

  constructor(request: IncomingMessage, response: ServerResponse) {
    const url = request.url as string;
    const mark = url.indexOf('?');
    this.method = request.method as string;
    this.path = mark === -1 ? url : url.slice(0, mark);
    this.query = mark === -1 ? '' : url.slice(mark + 1);
    this.#request = request;
    this.#response = response;
    // Silence is fine while a tool runs or a stream waits, but not with bytes still to come or to go.
    response.on('timeout', () => {
      if (!request.complete || this.backlog > 0) this.drop();
    });
  }

  get backlog(): number {
    return this.#response.writableLength;
  }

  get isOver(): boolean {
    return this.#response.writableEnded || this.#response.destroyed;
  }

  header(name: string): string {
    return (this.#request.headers[name] as string | undefined) ?? '';
  }

  allHeaders(): ReadonlyMap<string, string> {
    return new Map(Object.keys(this.#request.headers).map((name) => [name, this.header(name)]));
  }

  /** Node keeps the headers anyway, and reads no more of a body than its buffer holds. */
  hold(): void {}

  readBody(maxBytes: number, reader: BodyReader): void {
    const parts = new BodyParts(maxBytes, reader);
    this.#request.on('data', (part: Buffer) => parts.add(part)).on('end', () => parts.end());
  }

  send(status: number, headers: readonly Header[], body: string): void {
    if (this.isOver) return;
    this.#response.statusCode = status;
    for (const [name, value] of headers) this.#response.setHeader(name, value);
    this.#response.end(body);
  }

  open(headers: readonly Header[]): void {
    if (!this.isOver) this.#response.writeHead(200, headers.flat());
  }

  write(text: string): void {
    if (!this.isOver) this.#response.write(text);
  }

  end(): void {
    this.#response.end();
  }

  drop(): void {
    this.#response.destroy();
  }

  onHangUp(listener: () => void): void {
    this.#response.on('close', () => {
      if (!this.#response.writableEnded) listener();
    });
  }
}

export const nodeEngine: Engine = {
  name: 'node:http',
  listen(host: string, port: number, handler: (call: HttpCall) => void): Promise<Listening> {
    const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: IDLE_MS }, (request, response) =>
      handler(new NodeCall(request, response)),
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
          resolve({ port: (server.address() as AddressInfo).port, stopAccepting, closeConnections }),
        );
    });
  },
};
