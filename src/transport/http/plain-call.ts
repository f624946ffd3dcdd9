import { Buffer } from 'node:buffer';
import type { Socket } from 'node:net';
import { type BodyReader, type Header, HttpCall, type Transfers } from './engine.ts';
import type { PlainHead } from './plain-head.ts';
import { writeAtOnce } from './raw-socket.ts';
import { type ResponseHead, responseHead } from './response-head.ts';

/** What a call needs of its connection. */
export interface CallSocket {
  readonly socket: Socket;
  readonly fd: number;
  /** Stops or starts the reading of the socket. */
  setPaused(isPaused: boolean): void;
  /** Goes on to the next request, once the call's body has come and its response is written. */
  advance(): void;
}

/** A plain request and its response, written straight to the socket. */
export class PlainCall extends HttpCall {
  /** The connection closes after this response. */
  isLast: boolean;
  state: 'unanswered' | 'streaming' | 'answered' = 'unanswered';
  readonly #connection: CallSocket;
  #reader: BodyReader | undefined;
  #onDrain: (() => void) | undefined;

  constructor(connection: CallSocket, head: PlainHead, transfers: Transfers) {
    super(head, transfers);
    this.isLast = head.isLast;
    this.#connection = connection;
  }

  get isOver(): boolean {
    return this.state === 'answered' || this.#connection.socket.destroyed;
  }

  get backlog(): number {
    return this.#connection.socket.writableLength;
  }

  pauseBody(): void {
    if (!this.isOver) this.#connection.setPaused(true);
  }

  resumeBody(): void {
    if (!this.isOver) this.#connection.setPaused(false);
  }

  send(status: number, headers: readonly Header[], body: string): void {
    if (this.isOver) return;
    const { socket, fd } = this.#connection;
    const length = Buffer.byteLength(body);
    const { text, byteLength } = this.#head(status, headers);
    const framing = status === 204 ? '\r\n' : `Content-Length: ${length}\r\n\r\n`;
    writeAtOnce(socket, fd, text + framing + body, byteLength + framing.length + length);
    this.#finish();
  }

  protected writeBytes(status: number, headers: readonly Header[], body: Uint8Array, onDone: () => void): void {
    const { socket } = this.#connection;
    const { text } = this.#head(status, headers);
    socket.cork();
    socket.write(`${text}Content-Length: ${body.length}\r\n\r\n`);
    socket.write(body, onDone);
    socket.uncork();
    this.#finish();
  }

  open(headers: readonly Header[], onDrain: () => void): void {
    if (this.isOver) return;
    this.#connection.socket.write(`${this.#head(200, headers).text}Transfer-Encoding: chunked\r\n\r\n`);
    this.state = 'streaming';
    this.#onDrain = onDrain;
  }

  write(text: string): void {
    // An empty chunk would end the response.
    if (this.isOver || text === '') return;
    this.#connection.socket.write(`${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`, this.#onDrain);
  }

  end(): void {
    if (this.isOver || this.state !== 'streaming') return;
    this.#connection.socket.write('0\r\n\r\n');
    this.#finish();
  }

  drop(): void {
    if (this.state !== 'answered' || this.backlog > 0) this.#connection.socket.destroy();
  }

  onBody(part: Uint8Array, isLast: boolean): void {
    if (isLast) this.setUploading(false);
    if (!this.isOver) this.#reader?.onData(part, isLast);
  }

  onClosed(): void {
    this.setUploading(false);
    if (this.state !== 'answered') this.reportHangUp();
  }

  protected startBody(reader: BodyReader): void {
    this.#reader = reader;
    this.setUploading(!this.isOver);
  }

  #head(status: number, headers: readonly Header[]): ResponseHead {
    const head = responseHead(status, headers, this.isLast);
    this.isLast = head.closes;
    return head;
  }

  #finish(): void {
    this.state = 'answered';
    this.setUploading(false);
    this.#connection.advance();
  }
}
