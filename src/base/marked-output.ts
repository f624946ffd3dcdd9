/**
 * Splits a program's output into plain output and messages. A message runs from `marker` to the `end` character, and
 * may span chunks.
 */
export class MarkedOutput {
  readonly #marker: Buffer;
  readonly #end: string;
  readonly #onPlain: (bytes: Buffer) => void;
  readonly #onMessage: (line: string) => void;
  /** The end of the last chunk, if it may be the start of a marker. */
  #partialMarker: Buffer = Buffer.alloc(0);
  /** The parts of the message being read, or `undefined` between messages. */
  #message: Buffer[] | undefined;

  constructor(marker: string, end: '\n' | '\0', onPlain: (bytes: Buffer) => void, onMessage: (line: string) => void) {
    this.#marker = Buffer.from(marker);
    this.#end = end;
    this.#onPlain = onPlain;
    this.#onMessage = onMessage;
  }

  push(chunk: Buffer): void {
    let rest = this.#partialMarker.length > 0 ? Buffer.concat([this.#partialMarker, chunk]) : chunk;
    this.#partialMarker = Buffer.alloc(0);
    while (rest.length > 0) {
      rest = this.#message ? this.#readMessage(rest, this.#message) : this.#readPlain(rest);
    }
  }

  /** Reads up to the next marker, and returns the bytes after it. */
  #readPlain(bytes: Buffer): Buffer {
    const start = bytes.indexOf(this.#marker);
    const end = start === -1 ? this.#startOfPartialMarker(bytes) : start;
    if (end > 0) this.#onPlain(bytes.subarray(0, end));
    if (start === -1) this.#partialMarker = bytes.subarray(end);
    else this.#message = [];
    return bytes.subarray(end + this.#marker.length);
  }

  #startOfPartialMarker(bytes: Buffer): number {
    const earliest = Math.max(0, bytes.length - this.#marker.length + 1);
    for (let at = earliest; at < bytes.length; at++) {
      const startsMarker = this.#marker.compare(bytes, at, bytes.length, 0, bytes.length - at) === 0;
      if (startsMarker) return at;
    }
    return bytes.length;
  }

  /** Reads up to the end of the message, and returns the bytes after it. */
  #readMessage(bytes: Buffer, parts: Buffer[]): Buffer {
    const end = bytes.indexOf(this.#end);
    parts.push(end === -1 ? bytes : bytes.subarray(0, end));
    if (end === -1) return bytes.subarray(bytes.length);
    this.#message = undefined;
    this.#onMessage(Buffer.concat(parts).toString());
    return bytes.subarray(end + 1);
  }
}
