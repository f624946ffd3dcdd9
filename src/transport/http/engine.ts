import type { RequestHead } from './request-head.ts';

export type Header = readonly [name: string, value: string];

export type Body = Uint8Array | ArrayBuffer;

export interface BodyReader {
  /** The bytes are valid only during the call. */
  onData(part: Body, isLast: boolean): void;
}

/** Counts the bodies that are still coming, and the whole responses that are still going out. */
export interface Transfers {
  count: number;
}

/** Takes the parts of a body that come before it is known who will read them, and passes them on once that is known. */
class HeldBody implements BodyReader {
  readonly #parts: [part: Body, isLast: boolean][] = [];
  #room: number;
  #reader: BodyReader | undefined;

  constructor(maxBytes: number) {
    this.#room = maxBytes;
  }

  onData(part: Body, isLast: boolean): void {
    if (this.#reader) this.#reader.onData(part, isLast);
    // One part past the limit is enough for the reader to refuse the body.
    else if (this.#room >= 0) {
      this.#room -= part.byteLength;
      this.#parts.push([part.slice(0), isLast]);
    }
  }

  passTo(reader: BodyReader): void {
    this.#reader = reader;
    for (const [part, isLast] of this.#parts.splice(0)) reader.onData(part, isLast);
  }
}

/** A request and its response. Once the caller has hung up or the response has ended, writing does nothing. */
export abstract class HttpCall implements RequestHead {
  readonly method: string;
  /** Routing takes the public URL's own path off it. */
  path: string;
  readonly query: string;
  readonly headers: ReadonlyMap<string, string>;
  readonly bodyLength: number | undefined;
  /** The caller has hung up, or the response has ended. */
  abstract readonly isOver: boolean;
  /** About how much was written that the caller has yet to take. */
  abstract readonly backlog: number;
  protected readonly transfers: Transfers;
  #held: HeldBody | undefined;
  #isUploading = false;
  #hangUpListeners: (() => void)[] | undefined;

  constructor(head: RequestHead, transfers: Transfers) {
    this.method = head.method;
    this.path = head.path;
    this.query = head.query;
    this.headers = head.headers;
    this.bodyLength = head.bodyLength;
    this.transfers = transfers;
  }

  /** A header that is absent is the empty string. */
  header(lowerCaseName: string): string {
    return this.headers.get(lowerCaseName) ?? '';
  }

  /** The body may be read only before the handler returns, or after `hold`. */
  readBody(reader: BodyReader): void {
    if (this.#held) this.#held.passTo(reader);
    else this.startBody(reader);
  }

  /** Keeps the request, for a handler that must wait before it reads it, at the cost of a copy of what has come. */
  hold(maxBodyBytes: number): void {
    this.#held = new HeldBody(maxBodyBytes);
    this.startBody(this.#held);
  }

  /** A whole response of any size. The bytes must stay as they are until `onDone`, which also follows a hang-up. */
  sendBytes(status: number, headers: readonly Header[], body: Uint8Array, onDone: () => void): void {
    if (this.isOver) {
      onDone();
      return;
    }
    this.transfers.count++;
    this.writeBytes(status, headers, body, () => {
      this.transfers.count--;
      onDone();
    });
  }

  onHangUp(listener: () => void): void {
    this.#hangUpListeners ??= [];
    this.#hangUpListeners.push(listener);
  }

  /** Stops and starts the reading of the body. A part that is on its way may still come. */
  abstract pauseBody(): void;
  abstract resumeBody(): void;
  /** A whole response that is small. */
  abstract send(status: number, headers: readonly Header[], body: string): void;
  /** A response in parts: `open`, any number of `write`s, `end`. `onDrain` hears that the backlog has gone. */
  abstract open(headers: readonly Header[], onDrain: () => void): void;
  abstract write(text: string): void;
  abstract end(): void;
  /** Drops the connection, as if the caller had hung up. */
  abstract drop(): void;

  protected abstract startBody(reader: BodyReader): void;
  protected abstract writeBytes(status: number, headers: readonly Header[], body: Uint8Array, onDone: () => void): void;

  protected reportHangUp(): void {
    for (const listener of this.#hangUpListeners ?? []) listener();
  }

  protected setUploading(isUploading: boolean): void {
    if (isUploading !== this.#isUploading) this.transfers.count += isUploading ? 1 : -1;
    this.#isUploading = isUploading;
  }
}

export interface Listening {
  port: number;
  transfers: Transfers;
  /** Takes no more connections, and goes on serving the open ones. */
  stopAccepting(): void;
  closeConnections(): void;
}

export interface Engine {
  readonly name: string;
  /** Rejects with the system's error, which has a `code`. */
  listen(host: string, port: number, handler: (call: HttpCall) => void): Promise<Listening>;
}

export const MAX_HEADER_BYTES = 16 * 1024;

/** As in uWebSockets.js: for an idle connection, and for a caller that stops sending or reading. */
export const IDLE_MS = 10_000;

/** How long a request may take to come whole, on the `node` engine. */
export const MAX_REQUEST_MS = 300_000;

/** An SSE comment, which a client ignores. */
export const KEEP_ALIVE = ':\n\n';
