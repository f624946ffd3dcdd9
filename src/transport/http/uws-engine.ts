import { BodyParts } from './body-parts.ts';
import { type BodyReader, type Engine, type Header, type HttpCall, KEEP_ALIVE, type Listening } from './engine.ts';
import type { UwsBinding, UwsRequest, UwsResponse } from './uws-binding.ts';

/** LIBUS_LISTEN_EXCLUSIVE_PORT. Without it, a second server would share the port in silence. */
const EXCLUSIVE_PORT = 1;

const REASONS: Record<number, string> = {
  202: 'Accepted',
  204: 'No Content',
  400: 'Bad Request',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'Not Found',
  405: 'Method Not Allowed',
  413: 'Content Too Large',
  429: 'Too Many Requests',
  503: 'Service Unavailable',
};

class UwsCall implements HttpCall {
  readonly method: string;
  readonly path: string;
  backlog = 0;
  readonly #request: UwsRequest;
  readonly #response: UwsResponse;
  #over = false;
  /** uWebSockets.js corks a socket during its own callbacks. Any other write must ask for that. */
  #corked = false;
  #hangUpListeners: (() => void)[] | undefined;

  constructor(response: UwsResponse, request: UwsRequest, method: string, path: string) {
    this.#response = response;
    this.#request = request;
    this.method = method;
    this.path = path;
    response.onAborted(() => {
      this.#over = true;
      for (const listener of this.#hangUpListeners ?? []) listener();
    });
  }

  get query(): string {
    return this.#request.getQuery() ?? '';
  }

  header(name: string): string {
    return this.#request.getHeader(name);
  }

  readBody(maxBytes: number, reader: BodyReader): void {
    let parts: BodyParts | undefined;
    this.#response.onData((part, isLast) => {
      if (this.#over) return;
      this.#corked = true;
      // Hot path: a body that comes whole is read in place. Parts are copied, as their memory is reused.
      if (isLast && parts === undefined && part.byteLength <= maxBytes) reader.onBody(part);
      else {
        parts ??= new BodyParts(maxBytes, reader);
        parts.add(new Uint8Array(part.slice(0)));
        if (isLast) parts.end();
      }
      this.#corked = false;
    });
  }

  send(status: number, headers: readonly Header[], body: string): void {
    if (this.#over) return;
    this.#over = true;
    if (this.#corked) this.#writeWhole(status, headers, body);
    else this.#response.cork(() => this.#writeWhole(status, headers, body));
  }

  open(headers: readonly Header[]): void {
    if (this.#over) return;
    this.#response.cork(() => this.#writeHeaders(headers));
    // Left to drain a backlog by itself, uWebSockets.js starts its idle timeout and closes the stream 10 s
    // later. With this listener it does not, but then only a write sends what is waiting.
    this.#response.onWritable(() => {
      this.#write(KEEP_ALIVE);
      return true;
    });
  }

  write(text: string): void {
    if (!this.#over) this.#response.cork(() => this.#write(text));
  }

  end(): void {
    if (this.#over) return;
    this.#over = true;
    this.#response.cork(() => this.#response.end());
  }

  drop(): void {
    if (!this.#over) this.#response.close();
  }

  onHangUp(listener: () => void): void {
    this.#hangUpListeners ??= [];
    this.#hangUpListeners.push(listener);
  }

  /** A write that returns false has been buffered, and must not be repeated. */
  #write(text: string): void {
    if (!this.#over) this.backlog = this.#response.write(text) ? 0 : this.backlog + text.length;
  }

  #writeHeaders(headers: readonly Header[]): void {
    for (const header of headers) this.#response.writeHeader(header[0], header[1]);
  }

  #writeWhole(status: number, headers: readonly Header[], body: string): void {
    if (status !== 200) this.#response.writeStatus(`${status} ${REASONS[status]}`);
    this.#writeHeaders(headers);
    if (status === 204) this.#response.endWithoutBody();
    else if (this.method === 'HEAD') this.#response.endWithoutBody(Buffer.byteLength(body));
    else this.#response.end(body);
  }
}

/** uWebSockets.js does not say why it could not listen, so the same address is tried again with `node:net`. */
function whyNotListening(host: string, port: number): Promise<Error> {
  return new Promise((resolve) => {
    const probe = process.getBuiltinModule('node:net').createServer().on('error', resolve);
    probe.listen(port, host, () => probe.close(() => resolve(new Error('the address was briefly unavailable'))));
  });
}

/** POSTs to the `hotPaths` get routes of their own, which saves asking for their method and path. */
export function uwsEngine(uws: UwsBinding, hotPaths: readonly string[]): Engine {
  return {
    name: 'uWebSockets.js',
    listen(host: string, port: number, handler: (call: HttpCall) => void): Promise<Listening> {
      const app = uws.App();
      for (const path of hotPaths)
        app.post(path, (response, request) => handler(new UwsCall(response, request, 'POST', path)));
      app.any('/*', (response, request) =>
        handler(new UwsCall(response, request, request.getCaseSensitiveMethod(), request.getUrl())),
      );
      return new Promise((resolve, reject) => {
        app.listen(host, port, EXCLUSIVE_PORT, (socket) => {
          if (socket)
            resolve({ port: uws.us_socket_local_port(socket), close: () => uws.us_listen_socket_close(socket) });
          else void whyNotListening(host, port).then(reject);
        });
      });
    },
  };
}
