/** Splits a program's output into what it printed, and the messages between a marker and an end, wherever chunks end. */
export class MarkedOutput {
  readonly #marker: Buffer;
  readonly #end: string;
  readonly #onPlain: (bytes: Buffer) => void;
  readonly #onMessage: (line: string) => void;
  /** The end of the last chunk, if it may be the start of a marker. */
  #held: Buffer = Buffer.alloc(0);
  #message: Buffer[] | undefined;

  constructor(marker: string, end: '\n' | '\0', onPlain: (bytes: Buffer) => void, onMessage: (line: string) => void) {
    this.#marker = Buffer.from(marker);
    this.#end = end;
    this.#onPlain = onPlain;
    this.#onMessage = onMessage;
  }

  push(chunk: Buffer): void {
    let rest = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk;
    this.#held = Buffer.alloc(0);
    while (rest.length > 0) rest = this.#message ? this.#readMessage(rest, this.#message) : this.#readPlain(rest);
  }

  #readPlain(bytes: Buffer): Buffer {
    const start = bytes.indexOf(this.#marker);
    const end = start === -1 ? this.#startOfPartialMarker(bytes) : start;
    if (end > 0) this.#onPlain(bytes.subarray(0, end));
    if (start === -1) this.#held = bytes.subarray(end);
    else this.#message = [];
    return bytes.subarray(end + this.#marker.length);
  }

  #startOfPartialMarker(bytes: Buffer): number {
    let at = Math.max(0, bytes.length - this.#marker.length + 1);
    while (at < bytes.length && this.#marker.compare(bytes, at, bytes.length, 0, bytes.length - at) !== 0) at++;
    return at;
  }

  #readMessage(bytes: Buffer, parts: Buffer[]): Buffer {
    const end = bytes.indexOf(this.#end);
    parts.push(end === -1 ? bytes : bytes.subarray(0, end));
    if (end === -1) return bytes.subarray(bytes.length);
    this.#message = undefined;
    this.#onMessage(Buffer.concat(parts).toString());
    return bytes.subarray(end + 1);
  }
}
