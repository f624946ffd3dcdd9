import type { Socket } from 'node:net';
import { type HttpCall, IDLE_MS, MAX_REQUEST_MS, type Transfers } from './engine.ts';
import { type CallSocket, PlainCall } from './plain-call.ts';
import { type PlainHead, parsePlainHead } from './plain-head.ts';
import { READ_BUFFER, socketOf, type TcpHandle } from './raw-socket.ts';

/** How often a connection's `tick` is called. Counting ticks spares each read and write a timer. */
export const TICK_MS = 1000;
/** node:http gives a write that is under way a second timeout, and the two paths must agree. */
const STALLED_READER_MS = 2 * IDLE_MS;
/** What may come ahead of its turn before the socket is no longer read. */
const MAX_EARLY_BYTES = 64 * 1024;

const ignore = (): void => {};
const readView: DataView = new DataView(READ_BUFFER);

export interface PlainServer {
  readonly transfers: Transfers;
  handler(call: HttpCall): void;
  /** Takes a socket for good, with its next request unread. */
  handOver(socket: Socket): void;
}

/** Serves a socket while its requests are plain and come one at a time. */
export class PlainConnection implements CallSocket {
  readonly socket: Socket;
  readonly fd: number;
  readonly #handle: TcpHandle;
  readonly #server: PlainServer;
  #lastHead: PlainHead | undefined;
  /** Set until the request has been read and its response written. */
  #call: PlainCall | undefined;
  #missingBytes = 0;
  /** During a call, the bytes that were pipelined behind it. Between calls, the start of a head. */
  #unread: Buffer | undefined;
  #isPaused = false;
  #state: 'serving' | 'closing' | 'handed over' = 'serving';
  #quietMs = 0;
  /** For how long the head or the body has been coming. */
  #receivingMs = 0;
  #unsentAtLastTick = 0;

  constructor(handle: TcpHandle, server: PlainServer) {
    this.#handle = handle;
    this.#server = server;
    this.fd = handle.fd;
    this.socket = socketOf(handle, (size) => this.#read(size));
    // A socket that fails also closes, which its call hears.
    this.socket.on('error', ignore).on('close', () => this.#call?.onClosed());
  }

  setPaused(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return;
    this.#isPaused = isPaused;
    if (isPaused) this.socket.pause();
    else this.socket.resume();
  }

  advance(): void {
    const call = this.#call;
    if (call?.state !== 'answered' || this.socket.destroyed) return;
    this.#quietMs = 0;
    this.setPaused(false);
    if (this.#missingBytes > 0) return;
    this.#call = undefined;
    this.#receivingMs = 0;
    if (call.isLast) this.#close();
    else if (this.#unread) this.#handOver(this.#unread);
  }

  tick(): void {
    if (this.#state === 'handed over' || this.socket.destroyed) return;
    const unsent = this.socket.writableLength > 0 ? this.#handle.writeQueueSize : 0;
    const isReceiving = this.#missingBytes > 0 && !this.#isPaused;
    // Silence is fine while a tool runs or a stream waits, but not with bytes still to come or to go.
    const isWaiting = this.#call === undefined || isReceiving || unsent > 0;
    this.#quietMs = isWaiting && unsent === this.#unsentAtLastTick ? this.#quietMs + TICK_MS : 0;
    this.#unsentAtLastTick = unsent;
    const startOfHead = this.#call ? undefined : this.#unread;
    if (isReceiving || startOfHead) this.#receivingMs += TICK_MS;
    const limitMs = unsent > 0 ? STALLED_READER_MS : IDLE_MS;
    if (this.#quietMs > limitMs || this.#receivingMs > MAX_REQUEST_MS) this.socket.destroy();
    // node:http has the clock for a slow head, and parses each byte only once.
    else if (startOfHead && this.#receivingMs > TICK_MS) this.#handOver(startOfHead);
  }

  #read(size: number): boolean {
    // node:http reads the handle itself, so these bytes came after the last response.
    if (this.#state !== 'serving') {
      this.#discardSlowly();
      return false;
    }
    this.#quietMs = 0;
    const call = this.#call;
    if (call) this.#readDuring(call, size);
    else if (this.#unread === undefined && this.#lastHead?.repeatsIn(readView, size)) {
      this.#begin(this.#lastHead, READ_BUFFER, 0, size);
    } else this.#readHead(Buffer.from(READ_BUFFER, 0, size));
    return !this.#isPaused;
  }

  #readHead(part: Buffer): void {
    const bytes = this.#unread ? Buffer.concat([this.#unread, part]) : part;
    const head = parsePlainHead(bytes);
    this.#unread = undefined;
    if (head === 'other') this.#handOver(bytes);
    else if (head === 'unfinished') this.#unread = Buffer.from(bytes);
    else this.#begin(head, bytes.buffer, bytes.byteOffset, bytes.length);
  }

  #begin(head: PlainHead, buffer: ArrayBufferLike, offset: number, size: number): void {
    const { bodyStart, bodyLength = 0 } = head;
    // node:http knows how to hold back a caller that pipelines, or that asks again without reading.
    if (size > bodyStart + bodyLength || this.socket.writableLength > 0) {
      this.#handOver(new Uint8Array(buffer, offset, size));
      return;
    }
    const call = new PlainCall(this, head, this.#server.transfers);
    this.#lastHead = head;
    this.#call = call;
    this.#missingBytes = bodyLength;
    this.#server.handler(call);
    this.#passBody(call, new Uint8Array(buffer, offset + bodyStart, size - bodyStart));
  }

  #readDuring(call: PlainCall, size: number): void {
    const bodyBytes = Math.min(size, this.#missingBytes);
    if (size > bodyBytes) {
      const early = new Uint8Array(READ_BUFFER, bodyBytes, size - bodyBytes);
      this.#unread = Buffer.concat(this.#unread ? [this.#unread, early] : [early]);
      if (this.#unread.length > MAX_EARLY_BYTES) this.setPaused(true);
    }
    if (bodyBytes > 0) this.#passBody(call, new Uint8Array(READ_BUFFER, 0, bodyBytes));
    if (call.isOver && this.#missingBytes > 0) this.#discardSlowly();
  }

  /** Many refused bodies, discarded at full speed, would fill the event loop. */
  #discardSlowly(): void {
    this.setPaused(true);
    setImmediate(() => this.setPaused(false));
  }

  #passBody(call: PlainCall, part: Uint8Array): void {
    this.#missingBytes -= part.length;
    if (part.length > 0 || this.#missingBytes === 0) call.onBody(part, this.#missingBytes === 0);
    this.advance();
  }

  /** Closing with bytes unread would reset the connection and lose the response, so the caller gets IDLE_MS to close. */
  #close(): void {
    this.#state = 'closing';
    this.#unread = undefined;
    // A listener for data makes node:http give up the handle.
    this.socket.on('data', ignore).end().resume();
  }

  #handOver(unread: Uint8Array): void {
    this.#state = 'handed over';
    this.#unread = undefined;
    this.#lastHead = undefined;
    // node:http calls this after a connection's last response.
    this.socket.destroySoon = (): void => this.#close();
    this.socket.pause().unshift(Buffer.from(unread));
    this.#server.handOver(this.socket);
    this.socket.resume();
  }
}
