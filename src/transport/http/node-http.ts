import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import {
  type BodyReader,
  type Header,
  HttpCall,
  IDLE_MS,
  MAX_HEADER_BYTES,
  MAX_REQUEST_MS,
  type Transfers,
} from './engine.ts';
import { faultJson, type ReadHeaders, readHeaders, splitTarget } from './request-head.ts';
import { responseHead } from './response-head.ts';

class NodeCall extends HttpCall {
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  #onDrain: (() => void) | undefined;

  constructor(request: IncomingMessage, response: ServerResponse, read: ReadHeaders, transfers: Transfers) {
    const [path, query] = splitTarget(request.url as string);
    super({ ...read, method: request.method as string, path, query }, transfers);
    this.#request = request;
    this.#response = response;
    this.#onClose(() => {
      this.setUploading(false);
      if (!response.writableEnded) this.reportHangUp();
    });
    // Silence is fine while a tool runs or a stream waits, but not with bytes still to come or to go.
    response.on('timeout', () => {
      if ((!request.complete && !request.isPaused()) || this.backlog > 0) this.drop();
    });
  }

  get backlog(): number {
    return this.#response.writableLength;
  }

  get isOver(): boolean {
    return this.#response.writableEnded || this.#response.destroyed || !this.#request.socket.writable;
  }

  /** Node reads no more of a body than its buffer holds. */
  override hold(): void {}

  protected startBody(reader: BodyReader): void {
    this.setUploading(!this.isOver);
    let missing = this.bodyLength ?? Infinity;
    const pass = (part: Uint8Array): void => {
      if (missing === 0) this.setUploading(false);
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

  protected writeBytes(status: number, headers: readonly Header[], body: Uint8Array, onDone: () => void): void {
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

  /** A pipelined response that never got its turn has no close event of its own, but its socket has. */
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
}

function versionFault({ httpVersion }: IncomingMessage, { headers }: ReadHeaders): string | undefined {
  if (httpVersion === '1.1') return headers.has('host') ? undefined : 'The header Host is missing.';
  return headers.has('transfer-encoding') ? 'Transfer-Encoding needs HTTP/1.1.' : undefined;
}

const JSON_TYPE: readonly Header[] = [['Content-Type', 'application/json']];

/** The refusals that are not 400, by Node's code for the error. */
const REFUSALS: Record<string, [status: number, fault: string]> = {
  HPE_HEADER_OVERFLOW: [431, `The headers are larger than ${MAX_HEADER_BYTES / 1024} KB. Send fewer or shorter ones.`],
  HPE_CHUNK_EXTENSIONS_OVERFLOW: [413, "A chunk's extensions are too large. Send it without them."],
  ERR_HTTP_REQUEST_TIMEOUT: [408, 'The request took too long to come. Send it again.'],
};

/** Node's own answer to a request that it cannot parse has no reason, and is lost if the caller is still sending. */
function refuseUnparsed({ code = '', message }: NodeJS.ErrnoException, socket: Socket): void {
  if (!socket.writable) return;
  const [status, fault] = REFUSALS[code] ?? [400, `The request is not valid HTTP. ${message}.`];
  const body = faultJson(fault);
  socket.write(
    `${responseHead(status, JSON_TYPE, true).text}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
  );
  socket.destroySoon();
}

/** A server that does not listen, and gets its sockets as `connection` events. */
export function nodeHttpServer(handler: (call: HttpCall) => void, transfers: Transfers): Server {
  // Node goes on to what was pipelined behind a refused request.
  const refused = new WeakSet<Socket>();
  const latestResponses = new WeakMap<Socket, ServerResponse>();
  const options = {
    maxHeaderSize: MAX_HEADER_BYTES,
    keepAliveTimeout: IDLE_MS,
    requestTimeout: MAX_REQUEST_MS,
    requireHostHeader: false,
  };
  const server = process.getBuiltinModule('node:http').createServer(options, (request, response) => {
    if (refused.has(request.socket)) return;
    latestResponses.set(request.socket, response);
    const read = readHeaders(request.rawHeaders);
    const fault = versionFault(request, read) ?? read.fault;
    if (fault === undefined) {
      handler(new NodeCall(request, response, read, transfers));
      return;
    }
    refused.add(request.socket);
    response.writeHead(400, { 'Content-Type': 'application/json', Connection: 'close' }).end(faultJson(fault));
  });
  server.on('clientError', (error: NodeJS.ErrnoException, socket: Socket) => {
    if (!socket.writable || refused.has(socket)) return;
    refused.add(socket);
    const response = latestResponses.get(socket);
    const refuse = (): void => refuseUnparsed(error, socket);
    // A caller that ends in the middle of a request has hung up.
    if (error.code === 'HPE_INVALID_EOF_STATE') socket.destroySoon();
    else if (response === undefined || response.writableFinished) refuse();
    // Sent sooner, the refusal would be taken for the answer to the request before.
    else if (response.req.complete) response.on('close', refuse);
    else if (response.headersSent) socket.destroy();
    else refuse();
  });
  server.timeout = IDLE_MS;
  // By default, Node drops the headers after the first thousand.
  server.maxHeadersCount = 0;
  // Node starts the clocks for slow heads and slow requests at this event.
  server.emit('listening');
  return server;
}
