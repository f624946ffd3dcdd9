// read_file for a script, which gets all that it asks for in one text.
import { isAscii } from 'node:buffer';
import { read, type Stats } from 'node:fs';
import { promisify } from 'node:util';
import { Lease } from '../core/budget.ts';
import type { CallContext, Nesting } from '../core/context.ts';
import { tooLargeForScript } from '../core/whole-result.ts';
import { bookmark } from './lines.ts';

const CHUNK_BYTES = 128 * 1024;
const NEWLINE = 0x0a;

const readAt = promisify(read);

/** A part of an open file. */
export interface Span {
  descriptor: number;
  stats: Stats;
  position: number;
  /** The number of the line at `position`, where that is known. */
  firstLine: number | undefined;
  /** In lines. It may be `Infinity`. */
  limit: number;
}

/** The start of a chunk, up to the end of at most `limit` lines, and how many lines end in it. */
function firstLines(chunk: Buffer, limit: number): { bytes: Buffer; lines: number } {
  if (limit === Infinity) return { bytes: chunk, lines: 0 };
  let lines = 0;
  for (let at = 0; at < chunk.length; at++) {
    if (chunk[at] !== NEWLINE) continue;
    lines++;
    if (lines === limit) return { bytes: chunk.subarray(0, at + 1), lines };
  }
  return { bytes: chunk, lines };
}

async function readChunks(span: Span, lease: Lease, context: CallContext): Promise<Buffer[]> {
  const { descriptor, stats, position, firstLine, limit } = span;
  const { maxResultBytes } = context.nesting as Nesting;
  const checkSize = (bytes: number): void => {
    if (bytes <= maxResultBytes) return;
    throw tooLargeForScript('The text', maxResultBytes, 'Read it in parts with offset and limit');
  };
  // The size is only a first guess: a file may grow, and one under /proc has none.
  const expected = limit === Infinity ? stats.size - position : 0;
  checkSize(expected);
  const chunks: Buffer[] = [];
  let length = 0;
  let linesLeft = limit;
  while (linesLeft > 0) {
    context.signal.throwIfAborted();
    const size = Math.max(expected - length, CHUNK_BYTES);
    lease.take(size);
    const buffer = Buffer.allocUnsafe(size);
    const { bytesRead } = await readAt(descriptor, buffer, 0, size, position + length);
    if (bytesRead === 0) return chunks;
    const { bytes, lines } = firstLines(buffer.subarray(0, bytesRead), linesLeft);
    chunks.push(bytes);
    length += bytes.length;
    linesLeft -= lines;
    checkSize(length);
  }
  if (firstLine !== undefined) bookmark(stats, firstLine + limit, position + length);
  return chunks;
}

function decode(chunks: Buffer[], lease: Lease): string {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  if (chunks.length > 1) lease.take(length);
  const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  // One character beyond Latin-1 makes every character of a string take two bytes.
  lease.take(isAscii(bytes) ? length : 2 * length);
  return bytes.toString();
}

export async function readWhole(span: Span, context: CallContext): Promise<string> {
  const { account } = context.caller;
  const lease = new Lease(account);
  try {
    const chunks = await readChunks(span, lease, context);
    return await account.time.inTurn(() => decode(chunks, lease));
  } finally {
    lease.release();
  }
}
