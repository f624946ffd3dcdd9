import { BodyParts } from './body-parts.ts';
import { type BodyReader, type Engine, type Header, type HttpCall, KEEP_ALIVE, type Listening } from './engine.ts';
import { HeldBody } from './held-body.ts';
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
  isOver = false;
  readonly #request: UwsRequest;
  readonly #response: UwsResponse;
  /** uWebSockets.js forgets a request when its handler returns, so one that waits is copied here. */
  #held: { query: string; headers: ReadonlyMap<string, string>; body: HeldBody } | undefined;
  /** uWebSockets.js corks a socket during its own callbacks. Any other write must ask for that. */
  #corked = false;
  #hangUpListeners: (() => void)[] | undefined;

  constructor(response: UwsResponse, request: UwsRequest, method: string, path: string) {
    this.#response = response;
    this.#request = request;
    this.method = method;
    this.path = path;
    response.onAborted(() => {
      this.isOver = true;
      for (const listener of this.#hangUpListeners ?? []) listener();
    });
  }

  get query(): string {
    return this.#held?.query ?? this.#request.getQuery() ?? '';
  }

  header(name: string): string {
    return this.#held ? (this.#held.headers.get(name) ?? '') : this.#request.getHeader(name);
  }

  allHeaders(): ReadonlyMap<string, string> {
    if (this.#held) return this.#held.headers;
    const headers = new Map<string, string>();
    this.#request.forEach((name, value) => {
      if (!headers.has(name)) headers.set(name, value);
    });
    return headers;
  }

  hold(maxBodyBytes: number): void {
    const body = new HeldBody();
    this.readBody(maxBodyBytes, body);
    this.#held = { query: this.query, headers: this.allHeaders(), body };
  }

  readBody(maxBytes: number, reader: BodyReader): void {
    if (this.#held) {
      this.#held.body.passTo(reader);
      return;
    }
    let parts: BodyParts | undefined;
    this.#response.onData((part, isLast) => {
      if (this.isOver) return;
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
    if (this.isOver) return;
    this.isOver = true;
    if (this.#corked) this.#writeWhole(status, headers, body);
    else this.#response.cork(() => this.#writeWhole(status, headers, body));
  }

  open(headers: readonly Header[]): void {
    if (this.isOver) return;
    this.#response.cork(() => this.#writeHeaders(headers));
    // Left to drain a backlog by itself, uWebSockets.js starts its idle timeout and closes the stream 10 s
    // later. With this listener it does not, but then only a write sends what is waiting.
    this.#response.onWritable(() => {
      this.#write(KEEP_ALIVE);
      return true;
    });
  }

  write(text: string): void {
    if (!this.isOver) this.#response.cork(() => this.#write(text));
  }

  end(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.#response.cork(() => this.#response.end());
  }

  drop(): void {
    if (!this.isOver) this.#response.close();
  }

  onHangUp(listener: () => void): void {
    this.#hangUpListeners ??= [];
    this.#hangUpListeners.push(listener);
  }

  /** A write that returns false has been buffered, and must not be repeated. */
  #write(text: string): void {
    if (!this.isOver) this.backlog = this.#response.write(text) ? 0 : this.backlog + text.length;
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
          if (!socket) {
            void whyNotListening(host, port).then(reject);
            return;
          }
          resolve({
            port: uws.us_socket_local_port(socket),
            stopAccepting: (): void => uws.us_listen_socket_close(socket),
            closeConnections: (): void => app.close(),
          });
        });
      });
    },
  };
}
