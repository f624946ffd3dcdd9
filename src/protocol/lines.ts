const NEWLINE = 0x0a;

/** A byte-order mark, spaces and line ends: all that a blank line may hold. */
const BLANK: ReadonlySet<number> = new Set([0xef, 0xbb, 0xbf, 0x20, 0x09, 0x0d]);

/** JSON allows these raw in a string, but Node 24's `readline` and Python's `splitlines` end a line at them. */
const OTHER_LINE_ENDS = /[\u0085\u2028\u2029]/g;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Adds a newline to JSON, and escapes the characters that some readers would take for one. */
export const asLine = (json: string): string => `${json.replace(OTHER_LINE_ENDS, escaped)}\n`;

/** Splits bytes into lines. Unlike `readline`, it bounds a line's length and leaves the decoding to its reader. */
export class LineSplitter {
  readonly #maxBytes: number;
  readonly #onLine: (line: Buffer) => void;
  readonly #onTooLong: () => void;
  #parts: Buffer[] = [];
  #length = 0;

  constructor(maxBytes: number, onLine: (line: Buffer) => void, onTooLong: () => void) {
    this.#maxBytes = maxBytes;
    this.#onLine = onLine;
    this.#onTooLong = onTooLong;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      this.#append(chunk.subarray(start, end));
      this.endLine();
      start = end + 1;
    }
    if (start < chunk.length) this.#append(chunk.subarray(start));
  }

  /** Call this at the end of the input too, since the last line may have no newline. */
  endLine(): void {
    const parts = this.#parts;
    this.#parts = [];
    this.#length = 0;
    const line = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
    const isBlank = line.every((byte) => BLANK.has(byte));
    if (!isBlank) this.#onLine(line);
  }

  #append(part: Buffer): void {
    if (this.#length > this.#maxBytes) return;
    this.#length += part.length;
    if (this.#length <= this.#maxBytes) {
      this.#parts.push(part);
    } else {
      this.#parts = [];
      this.#onTooLong();
    }
  }
}
