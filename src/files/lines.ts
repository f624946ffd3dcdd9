// Finds where a line starts, in a file of any size, in constant memory.
import { read, type Stats } from 'node:fs';
import { promisify } from 'node:util';

const CHUNK_BYTES = 256 * 1024;
const MAX_BOOKMARKS = 64;
const NEWLINE = 0x0a;

/** The part of a file that read_file is asked for. */
export interface Range {
  offset?: number;
  limit?: number;
  byte_offset?: number;
  line_numbers?: boolean;
  encoding?: string;
}

interface LinePosition {
  line: number;
  position: number;
}

export const readAt: typeof read.__promisify__ = promisify(read);
/** Where the last read of each file ended, so that reading the next page need not scan from the start. */
const bookmarks: Map<string, LinePosition> = new Map();
const keyOf = ({ dev, ino, size, mtimeMs }: Stats): string => `${dev} ${ino} ${size} ${mtimeMs}`;

/** Remembers the byte position at which a line starts. */
export function bookmark(stats: Stats, line: number, position: number): void {
  if (bookmarks.size >= MAX_BOOKMARKS) bookmarks.clear();
  bookmarks.set(keyOf(stats), { line, position });
}

/** How many whole lines the bytes start with, up to `limit`, and where the last of them ends. */
export function firstLines(bytes: Buffer, limit: number): { lines: number; end: number } {
  let lines = 0;
  let end = 0;
  for (let at = 0; at < bytes.length && lines < limit; at++) {
    if (bytes[at] !== NEWLINE) continue;
    lines++;
    end = at + 1;
  }
  return { lines, end };
}

/** Reads up to a line, counted from 1, or a byte position, whichever comes first. Stops short at the end of the file. */
export async function scanTo(
  descriptor: number,
  stats: Stats,
  { line: lastLine = Infinity, position: lastPosition = Infinity }: Partial<LinePosition>,
  signal: AbortSignal,
): Promise<LinePosition> {
  const known = bookmarks.get(keyOf(stats));
  const isOnTheWay = known && known.line <= lastLine && known.position <= lastPosition;
  let { line, position } = isOnTheWay ? known : { line: 1, position: 0 };
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  while (line < lastLine && position < lastPosition) {
    signal.throwIfAborted();
    const { bytesRead } = await readAt(descriptor, chunk, 0, Math.min(CHUNK_BYTES, lastPosition - position), position);
    if (bytesRead === 0) break;
    const { lines, end } = firstLines(chunk.subarray(0, bytesRead), lastLine - line);
    line += lines;
    position += line === lastLine ? end : bytesRead;
  }
  return { line, position };
}

/** The byte position at which the last `count` lines start. */
export async function startOfLastLines(
  descriptor: number,
  { size }: Stats,
  count: number,
  signal: AbortSignal,
): Promise<number> {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let found = 0;
  // The newline that ends the file starts no line.
  for (let end = size - 1; end > 0; end -= CHUNK_BYTES) {
    signal.throwIfAborted();
    const start = Math.max(0, end - CHUNK_BYTES);
    const { bytesRead } = await readAt(descriptor, chunk, 0, end - start, start);
    for (let at = bytesRead - 1; at >= 0; at--) {
      if (chunk[at] !== NEWLINE) continue;
      found++;
      if (found === count) return start + at + 1;
    }
  }
  return 0;
}
