import { type Body, type BodyReader, type Header, HttpCall, KEEP_ALIVE, type Transfers } from './engine.ts';
import type { RequestHead } from './request-head.ts';
import { statusText } from './response-head.ts';
import type { UwsResponse } from './uws-binding.ts';

/**
 * `end` buffers without limit for a client that pipelines requests and reads no reply. `tryEnd` notices such a client,
 * but costs more. So it takes the replies of this length, and this share of the shorter ones.
 */
const ALWAYS_CHECKED_LENGTH = 1024;
const CHECKED_SHARE = 1 / 32;

/** A request and its response on uWebSockets.js. */
export class UwsCall extends HttpCall {
  backlog = 0;
  isOver = false;
  readonly #response: UwsResponse;
  /** uWebSockets.js corks a socket during its own callbacks. Any other write must ask for that. */
  #corked = false;
  /** Set while a response is going out in parts. */
  #finishSending: (() => void) | undefined;

  constructor(response: UwsResponse, head: RequestHead, transfers: Transfers) {
    super(head, transfers);
    this.#response = response;
    response.onAborted(() => {
      this.#markOver();
      this.#finishSending?.();
      this.reportHangUp();
    });
  }

  protected startBody(reader: BodyReader): void {
    this.setUploading(true);
    this.#response.onData((part: Body, isLast) => {
      if (this.isOver) return;
      if (isLast) this.setUploading(false);
      this.#corked = true;
      reader.onData(part, isLast);
      this.#corked = false;
    });
  }

  pauseBody(): void {
    if (!this.isOver) this.#response.pause();
  }

  resumeBody(): void {
    if (!this.isOver) this.#response.resume();
  }

  send(status: number, headers: readonly Header[], body: string): void {
    if (this.isOver) return;
    this.#markOver();
    if (this.#corked) this.#writeWhole(status, headers, body);
    else this.#response.cork(() => this.#writeWhole(status, headers, body));
  }

  protected writeBytes(status: number, headers: readonly Header[], body: Uint8Array, onDone: () => void): void {
    this.#markOver();
    this.#response.cork(() => {
      this.#writeHead(status, headers);
      if (this.method === 'HEAD') this.#response.endWithoutBody(body.length);
      if (this.method === 'HEAD' || this.#response.tryEnd(body, body.length)[1]) onDone();
      else this.#sendRest(body, onDone);
    });
  }

  open(headers: readonly Header[], onDrain: () => void): void {
    if (this.isOver) return;
    this.#response.cork(() => this.#writeHead(200, headers));
    // Left to drain a backlog by itself, uWebSockets.js starts its idle timeout and closes the stream 10 s
    // later. With this listener it does not, but then only a write sends what is waiting.
    this.#response.onWritable(() => {
      this.#write(KEEP_ALIVE);
      // Ending the response would destroy this listener while it runs.
      if (this.backlog === 0) setImmediate(onDrain);
      return true;
    });
  }

  write(text: string): void {
    if (!this.isOver) this.#response.cork(() => this.#write(text));
  }

  end(): void {
    if (this.isOver) return;
    this.#markOver();
    this.#response.cork(() => this.#response.end());
  }

  drop(): void {
    if (!this.isOver || this.#finishSending) this.#response.close();
  }

  #markOver(): void {
    this.isOver = true;
    this.setUploading(false);
  }

  /** A write that returns false has been buffered, and must not be repeated. */
  #write(text: string): void {
    if (!this.isOver) this.backlog = this.#response.write(text) ? 0 : this.backlog + Buffer.byteLength(text);
  }

  #writeHead(status: number, headers: readonly Header[]): void {
    if (status !== 200) this.#response.writeStatus(statusText(status));
    // uWebSockets.js misjudges the end of a body with chunk extensions or trailers, so a proxy must not send more.
    if (this.header('transfer-encoding') !== '') this.#response.writeHeader('Connection', 'close');
    for (const header of headers) this.#response.writeHeader(header[0], header[1]);
  }

  #writeWhole(status: number, headers: readonly Header[], body: string): void {
    this.#writeHead(status, headers);
    if (status === 204) this.#response.endWithoutBody();
    else if (this.method === 'HEAD') this.#response.endWithoutBody(Buffer.byteLength(body));
    else if (body === '' || (body.length < ALWAYS_CHECKED_LENGTH && Math.random() > CHECKED_SHARE))
      this.#response.end(body);
    else if (!this.#response.tryEnd(body, Buffer.byteLength(body))[1]) this.#sendRest(Buffer.from(body), () => {});
  }

  /** Sends what the socket did not take, as it takes it. uWebSockets.js keeps no copy. */
  #sendRest(body: Uint8Array, onDone: () => void): void {
    this.transfers.count++;
    this.#finishSending = (): void => {
      this.#finishSending = undefined;
      this.transfers.count--;
      onDone();
    };
    this.#response.onWritable((offset) => {
      const [isOk, isDone] = this.#response.tryEnd(body.subarray(offset), body.length);
      if (isDone) this.#finishSending?.();
      return isOk;
    });
  }
}
