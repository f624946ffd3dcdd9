import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { EventSourceMessage } from 'eventsource-parser';
import { isUnfinished } from '../../../base/json-scanner.ts';
import { loadPackage } from '../../../base/product.ts';
import { tooLarge } from '../../large-messages.ts';
import { HttpFailure } from '../../link.ts';
import type { Exchange, ResponseHeaders } from './exchange.ts';

/** Servers disagree on what `deflate` is, so it is not asked for. */
export const ACCEPTED_ENCODINGS = 'gzip, br';
const BYTE_ORDER_MARK: Buffer = Buffer.from('\ufeff');
const FIRST_BYTES = 64 * 1024;

const DECOMPRESSORS: ReadonlyMap<string, () => Transform> = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** Hears how many bytes are held, and may throw to refuse them. */
type Holding = (bytes: number) => void;

export interface EventListener {
  /** Returns true to stop reading. */
  onEvent(event: EventSourceMessage): boolean;
  onRetry?(ms: number): void;
  holding?: Holding;
}

const brokeOff = (why: string): HttpFailure => new HttpFailure(`its answer broke off (${why})`, { mayHaveRun: true });

/** A remote's response. Its body must be read or discarded. The limit on a message applies after decompression. */
export class RemoteResponse {
  /** Where it came from, after any redirects. */
  readonly url: URL;
  readonly status: number;
  readonly headers: ResponseHeaders;
  readonly #method: string;
  readonly #exchange: Exchange;
  readonly #maxBytes: number;

  constructor(url: URL, method: string, exchange: Exchange, maxBytes: number) {
    this.url = url;
    this.#method = method;
    this.status = exchange.status;
    this.headers = exchange.headers;
    this.#exchange = exchange;
    this.#maxBytes = maxBytes;
  }

  get isEventStream(): boolean {
    return this.status === 200 && /^text\/event-stream/i.test(this.header('content-type') ?? '');
  }

  header(name: string): string | undefined {
    const value = this.headers[name];
    return Array.isArray(value) ? value[0] : value;
  }

  discard(): void {
    this.#exchange.discard();
  }

  /** The body of a text, without its byte-order mark. */
  async bytes(holding?: Holding): Promise<Buffer> {
    const body = await this.wholeBody(holding);
    return body.subarray(0, 3).equals(BYTE_ORDER_MARK) ? body.subarray(3) : body;
  }

  async wholeBody(holding?: Holding): Promise<Buffer> {
    const parts: Buffer[] = [];
    let length = 0;
    const broke = await this.#read((part) => {
      length += part.length;
      if (length > this.#maxBytes) throw tooLarge(this.#maxBytes);
      holding?.(2 * length);
      parts.push(part);
      return false;
    });
    if (broke) throw brokeOff(broke.message);
    const body = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts, length);
    if (length > 0 && this.#isJsonUntilClosed && isUnfinished(body.toString('latin1')))
      throw brokeOff('the connection was closed');
    return body;
  }

  /** The start of the body, or what came of it, for a message about the response. */
  async firstBytes(): Promise<Buffer> {
    const parts: Buffer[] = [];
    let length = 0;
    const keep = (part: Buffer): boolean => {
      parts.push(part);
      length += part.length;
      return length > FIRST_BYTES;
    };
    await this.#read(keep).catch(() => {});
    return Buffer.concat(parts);
  }

  /** Resolves when the stream ends or breaks. */
  async events({ onEvent, onRetry, holding }: EventListener): Promise<void> {
    const { createParser } = loadPackage<typeof import('eventsource-parser')>('eventsource-parser');
    const decoder = new TextDecoder();
    let unfinished = 0;
    let isDone = false;
    const parser = createParser({
      onEvent: (event): void => {
        if (event.data.length > this.#maxBytes) throw tooLarge(this.#maxBytes);
        unfinished = 0;
        isDone = onEvent(event) || isDone;
      },
      onRetry,
      maxBufferSize: this.#maxBytes,
      onError: ({ type }): void => {
        if (type === 'max-buffer-size-exceeded') throw tooLarge(this.#maxBytes);
      },
    });
    await this.#read((part) => {
      unfinished += part.length;
      holding?.(2 * unfinished);
      parser.feed(decoder.decode(part, { stream: true }));
      return isDone;
    });
  }

  /** A body with no length ends with its connection, so only its content tells whether it is whole. */
  get #isJsonUntilClosed(): boolean {
    const isFramed = this.header('content-length') !== undefined || this.header('transfer-encoding') !== undefined;
    return !isFramed && this.status === 200 && /^application\/json/i.test(this.header('content-type') ?? '');
  }

  /** Such a response may still name an encoding, and no bytes are not valid in any. */
  get #isBodiless(): boolean {
    return this.#method === 'HEAD' || [204, 304].includes(this.status) || this.header('content-length') === '0';
  }

  /** Reads until `onPart` returns true. Gives the stream's own error, and rejects with that of `onPart`. */
  #read(onPart: (part: Buffer) => boolean): Promise<Error | undefined> {
    return new Promise((resolve, reject) => {
      const decompressed = this.#decompressed();
      let isStopped = false;
      const take = (part: Buffer): boolean => {
        if (isStopped) return true;
        try {
          if (!onPart(part)) return true;
          resolve(undefined);
        } catch (error) {
          reject(error);
        }
        isStopped = true;
        decompressed?.destroy();
        this.#exchange.abort();
        return true;
      };
      if (decompressed) decompressed.on('data', take).on('error', resolve).on('end', resolve);
      else this.#exchange.read({ onPart: take, onEnd: resolve });
    });
  }

  /** Gives `undefined` for a body that is not compressed. */
  #decompressed(): Readable | undefined {
    const encoding = this.header('content-encoding')?.toLowerCase();
    if (encoding === undefined || this.#isBodiless) return undefined;
    const decompressor = DECOMPRESSORS.get(encoding);
    if (decompressor) return pipeline(this.#exchange.stream(), decompressor(), () => {});
    // Some servers put a character set here, so only what is surely compression is refused.
    if (!/zstd|compress|,/.test(encoding)) return undefined;
    this.discard();
    throw new Error(`its answer is compressed with ${encoding.slice(0, 40)}, which was not asked for`);
  }
}
