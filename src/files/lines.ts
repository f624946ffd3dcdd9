// Finds where a line starts, in a file of any size, in constant memory.
import { read, type Stats } from 'node:fs';
import { promisify } from 'node:util';

const CHUNK_BYTES = 256 * 1024;
const MAX_BOOKMARKS = 64;
const NEWLINE = 0x0a;

const readAt = promisify(read);
/** Where the last read of each file ended, so that reading the next page need not scan from the start. */
const bookmarks: Map<string, { line: number; position: number }> = new Map();
const keyOf = ({ dev, ino, size, mtimeMs }: Stats): string => `${dev} ${ino} ${size} ${mtimeMs}`;

/** Remembers the byte position at which a line starts. */
export function bookmark(stats: Stats, line: number, position: number): void {
  if (bookmarks.size >= MAX_BOOKMARKS) bookmarks.clear();
  bookmarks.set(keyOf(stats), { line, position });
}

/** The byte position of a line, counted from 1. Returns `undefined` if the file ends before that line. */
export async function startOfLine(
  descriptor: number,
  stats: Stats,
  wanted: number,
  signal: AbortSignal,
): Promise<number | undefined> {
  const known = bookmarks.get(keyOf(stats));
  let { line, position } = known && known.line <= wanted ? known : { line: 1, position: 0 };
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  while (line < wanted) {
    signal.throwIfAborted();
    const { bytesRead } = await readAt(descriptor, chunk, 0, CHUNK_BYTES, position);
    const bytes = chunk.subarray(0, bytesRead);
    if (bytes.length === 0) return undefined;
    for (let at = 0; at < bytes.length; at++) {
      if (bytes[at] !== NEWLINE) continue;
      line++;
      if (line === wanted) return position + at + 1;
    }
    position += bytes.length;
  }
  return position;
}

/** The number of the line that holds a byte position. */
export async function lineAt(descriptor: number, stats: Stats, wanted: number, signal: AbortSignal): Promise<number> {
  const known = bookmarks.get(keyOf(stats));
  let { line, position } = known && known.position <= wanted ? known : { line: 1, position: 0 };
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  while (position < wanted) {
    signal.throwIfAborted();
    const { bytesRead } = await readAt(descriptor, chunk, 0, Math.min(CHUNK_BYTES, wanted - position), position);
    if (bytesRead === 0) break;
    for (let at = 0; at < bytesRead; at++) if (chunk[at] === NEWLINE) line++;
    position += bytesRead;
  }
  return line;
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
