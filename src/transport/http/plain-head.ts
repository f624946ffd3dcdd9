// Recognises the plainest form of request. Every other form is for node:http, so no doubtful case is decided here.
import { MAX_HEADER_BYTES } from './engine.ts';
import { type ReadHeaders, type RequestHead, readHeaders, splitTarget } from './request-head.ts';

const PLAIN_LINES = /^(?:POST|GET|DELETE|OPTIONS) \/[!-~]* HTTP\/1\.1\r\n(?:[\w-]+: [!-~][ -~]*(?<! )\r\n)*/.source;
const WHOLE_HEAD = new RegExp(`${PLAIN_LINES}\r\n$`);
const UNFINISHED_HEAD = new RegExp(`${PLAIN_LINES}(?:[\\w-]*|[\\w-]+:(?: [ -~]*\r?)?|\r)$`);
const BLANK_LINE = '\r\n\r\n';
const HEADER = /\n([\w-]+): (.*)/g;
const LENGTH_HEADER = /\ncontent-length: (\d+)/di;
const MAX_LENGTH_DIGITS = 15;
const ZERO = 0x30;

/** Compares four bytes or more. The time does not depend on where they differ, since a head may hold another's token. */
function areEqual(known: DataView, start: number, end: number, bytes: DataView, shift: number): boolean {
  let difference = known.getInt32(end - 4, true) ^ bytes.getInt32(end - 4 + shift, true);
  for (let at = start; at < end - 4; at += 4) difference |= known.getInt32(at, true) ^ bytes.getInt32(at + shift, true);
  return difference === 0;
}

/** The head of a plain request. A connection keeps its last one, because most callers change only the body's length. */
export class PlainHead implements RequestHead {
  readonly method: string;
  readonly path: string;
  readonly query: string;
  readonly headers: ReadonlyMap<string, string>;
  /** The caller asked for the connection to close after the response. */
  readonly isLast: boolean;
  bodyStart: number;
  bodyLength: number | undefined;
  readonly #bytes: DataView;
  /** Where the value of Content-Length is in `#bytes`. */
  readonly #digitsStart: number;
  readonly #digitsEnd: number;

  constructor(bytes: Buffer, text: string, { headers, bodyLength }: ReadHeaders, isLast: boolean) {
    const [method, target] = text.split(' ', 2) as [string, string];
    this.method = method;
    [this.path, this.query] = splitTarget(target);
    this.headers = headers;
    this.isLast = isLast;
    this.bodyStart = text.length;
    this.bodyLength = bodyLength;
    this.#bytes = new DataView(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + text.length));
    [this.#digitsStart, this.#digitsEnd] = LENGTH_HEADER.exec(text)?.indices?.[1] ?? [0, 0];
  }

  /** Hot path: if the bytes begin with this head, whatever its Content-Length, takes on that length and returns true. */
  repeatsIn(bytes: DataView, size: number): boolean {
    const [known, start, end] = [this.#bytes, this.#digitsStart, this.#digitsEnd];
    if (start === end) return false;
    let length = 0;
    let at = start;
    for (; at < start + MAX_LENGTH_DIGITS; at++) {
      const digit = bytes.getUint8(at) - ZERO;
      if (digit < 0 || digit > 9) break;
      length = 10 * length + digit;
    }
    const shift = at - end;
    const bodyStart = known.byteLength + shift;
    if (at === start || bodyStart > Math.min(size, MAX_HEADER_BYTES)) return false;
    if (!areEqual(known, 0, start, bytes, 0) || !areEqual(known, end, known.byteLength, bytes, shift)) return false;
    this.bodyStart = bodyStart;
    this.bodyLength = length;
    return true;
  }
}

/** Parses the head that the bytes begin with. 'unfinished' means that it is plain so far. */
export function parsePlainHead(bytes: Buffer): PlainHead | 'unfinished' | 'other' {
  const blankLine = bytes.indexOf(BLANK_LINE, 0, 'latin1');
  const size = blankLine === -1 ? bytes.length : blankLine + BLANK_LINE.length;
  if (size > MAX_HEADER_BYTES) return 'other';
  const text = bytes.toString('latin1', 0, size);
  if (blankLine === -1) return UNFINISHED_HEAD.test(text) ? 'unfinished' : 'other';
  if (!WHOLE_HEAD.test(text)) return 'other';
  const read = readHeaders([...text.matchAll(HEADER)].flatMap((line) => line.slice(1)));
  const { headers, fault } = read;
  if (fault || !headers.has('host') || headers.has('transfer-encoding')) return 'other';
  // node:http acts on these headers itself.
  if (headers.has('expect') || headers.has('proxy-connection')) return 'other';
  const connection = headers.get('connection')?.toLowerCase() ?? 'keep-alive';
  if (connection !== 'keep-alive' && connection !== 'close') return 'other';
  return new PlainHead(bytes, text, read, connection === 'close');
}
