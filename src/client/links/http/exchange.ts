// One request, as undici's `dispatch` reports on it. Its `request` makes a stream of every body, which costs a small
// call more than the HTTP itself.
import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';

/** The socket is paused once this much waits for a reader. */
const MAX_UNREAD_BYTES = 64 * 1024;
const MAX_DISCARDED_BYTES = 128 * 1024;

export type ResponseHeaders = Record<string, string | string[] | undefined>;

/** What is needed of an `AbortSignal`. */
export interface Signal {
  readonly aborted: boolean;
  readonly reason: Error | undefined;
  addEventListener(type: 'abort', listener: () => void): void;
  removeEventListener(type: 'abort', listener: () => void): void;
}

export interface Reader {
  /** Returns false to pause. */
  onPart(part: Buffer): boolean;
  onEnd(error: Error | undefined): void;
}

type ParseHeaders = (raw: Buffer[]) => ResponseHeaders;

export class Exchange implements Dispatcher.DispatchHandlers {
  status = 0;
  headers!: ResponseHeaders;
  readonly #signal: Signal | undefined;
  readonly #parseHeaders: ParseHeaders;
  readonly #onResponse: (error?: Error) => void;
  readonly #onAbort = (): void => this.abort(this.#signal?.reason);
  #abort: ((error?: Error) => void) | undefined;
  #resume: (() => void) | undefined;
  #reader: Reader | undefined;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #hasEnded = false;
  #error: Error | undefined;

  /** `onResponse` is called once: when the headers have come, or with the reason why they will not. */
  constructor(signal: Signal | undefined, parseHeaders: ParseHeaders, onResponse: (error?: Error) => void) {
    this.#signal = signal;
    this.#parseHeaders = parseHeaders;
    this.#onResponse = onResponse;
  }

  onConnect(abort: (error?: Error) => void): void {
    this.#abort = abort;
    if (this.#signal?.aborted) this.#onAbort();
    else this.#signal?.addEventListener('abort', this.#onAbort);
  }

  onHeaders(status: number, raw: Buffer[], resume: () => void): boolean {
    if (status < 200) return true;
    this.status = status;
    this.headers = this.#parseHeaders(raw);
    this.#resume = resume;
    this.#onResponse();
    return true;
  }

  onData(part: Buffer): boolean {
    if (this.#hasEnded) return true;
    if (this.#reader) return this.#reader.onPart(part);
    this.#unread.push(part);
    this.#unreadBytes += part.length;
    return this.#unreadBytes < MAX_UNREAD_BYTES;
  }

  onComplete(): void {
    this.#end(undefined);
  }

  onError(error: Error): void {
    this.#end(error);
  }

  /** Closes the connection, unless the whole response has come. */
  abort(reason?: Error): void {
    if (!this.#hasEnded) this.#abort?.(reason);
  }

  /** A body has one reader. */
  read(reader: Reader): void {
    for (const part of this.#unread) reader.onPart(part);
    this.#unread = [];
    this.#reader = reader;
    if (this.#hasEnded) reader.onEnd(this.#error);
    else this.#resume?.();
  }

  /** A short body is read, so that its connection can be used again. */
  discard(): void {
    if (this.#reader) return;
    let length = 0;
    const onPart = (part: Buffer): boolean => {
      length += part.length;
      if (length > MAX_DISCARDED_BYTES) this.abort();
      return true;
    };
    this.read({ onPart, onEnd(): void {} });
  }

  stream(): Readable {
    const stream = new Readable({
      read: (): void => {
        if (!this.#hasEnded) this.#resume?.();
      },
      destroy: (error, done): void => {
        this.abort();
        done(error);
      },
    });
    this.read({
      onPart: (part): boolean => stream.push(part),
      onEnd: (error): void => void (error ? stream.destroy(error) : stream.push(null)),
    });
    return stream;
  }

  #end(error: Error | undefined): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#error = error;
    this.#signal?.removeEventListener('abort', this.#onAbort);
    if (this.status === 0) this.#onResponse(error);
    else this.#reader?.onEnd(error);
  }
}
