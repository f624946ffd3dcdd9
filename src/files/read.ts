import { closeSync, readFileSync, readSync, type Stats } from 'node:fs';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { textResult } from '../core/result.ts';
import { FileError } from './file-error.ts';
import { bookmark, startOfLastLines, startOfLine } from './lines.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';

export interface Range {
  offset?: number;
  limit?: number;
  byte_offset?: number;
}

const PAGE_BYTES = 128 * 1024;
const MAX_IMAGE_BYTES = 5 * 2 ** 20;
const SNIFFED_BYTES = 4096;
const NEWLINE = 0x0a;
/** The kinds that models take, by their first bytes in hex. */
const IMAGES: [RegExp, string][] = [
  [/^89504e470d0a1a0a/, 'image/png'],
  [/^ffd8ff/, 'image/jpeg'],
  [/^474946383[79]61/, 'image/gif'],
  [/^52494646.{8}57454250/, 'image/webp'],
];

/** One byte more than a page tells whether the file goes on. */
const shared: Buffer = Buffer.allocUnsafe(PAGE_BYTES + 1);

function readPage(descriptor: number, position: number): Buffer {
  let length = 0;
  // A file under /proc has no size, and comes in short reads.
  for (let got = -1; got !== 0 && length < shared.length; length += got) {
    got = readSync(descriptor, shared, length, shared.length - length, position + length);
  }
  return shared.subarray(0, length);
}

function image(descriptor: number, { size }: Stats, mimeType: string, { given }: ResolvedPath): ToolResult {
  if (size > MAX_IMAGE_BYTES)
    throw new FileError(
      `'${given}' is an image of ${size} bytes.`,
      `Scale it down to ${MAX_IMAGE_BYTES / 2 ** 20} MB.`,
    );
  return { content: [{ type: 'image', data: readFileSync(descriptor, 'base64'), mimeType }] };
}

/** Whole lines if it can, and otherwise whole characters. `line` is the first one's number, where that is known. */
function page(bytes: Buffer, position: number, line: number | undefined, limit: number, stats: Stats): string {
  let [end, lines] = [0, 0];
  if (limit === Infinity && bytes.length <= PAGE_BYTES) return bytes.toString();
  for (
    let at = bytes.indexOf(NEWLINE);
    at !== -1 && at < PAGE_BYTES && lines < limit;
    at = bytes.indexOf(NEWLINE, end)
  ) {
    end = at + 1;
    lines++;
  }
  if (bytes.length <= PAGE_BYTES && (lines < limit || end === bytes.length)) return bytes.toString();
  if (lines === 0) for (end = PAGE_BYTES; end > PAGE_BYTES - 3 && ((bytes[end] as number) & 0xc0) === 0x80; ) end--;
  const next = line !== undefined && lines > 0 ? line + lines : undefined;
  if (next !== undefined) bookmark(stats, next, position + end);
  const how = next === undefined ? `byte_offset=${position + end}` : `offset=${next}`;
  return `${bytes.toString('utf8', 0, end)}${lines === 0 ? '\n' : ''}[The file has ${stats.size} bytes. Go on with ${how}.]`;
}

export async function readFile(
  guard: PathGuard,
  place: ResolvedPath,
  range: Range,
  context: CallContext,
): Promise<ToolResult> {
  const { offset = 1, limit = Infinity, byte_offset } = range;
  const { descriptor, stats } = guard.open(place, 'file');
  try {
    const first = readPage(descriptor, 0);
    const start = first.toString('hex', 0, 12);
    const mimeType = IMAGES.find(([magic]) => magic.test(start))?.[1];
    if (mimeType) return image(descriptor, stats, mimeType, place);
    if (first.subarray(0, SNIFFED_BYTES).includes(0)) {
      throw new FileError(
        `'${place.given}' is a binary file, or UTF-16.`,
        'In the shell, file, xxd or iconv can read it.',
      );
    }
    if (byte_offset === undefined && (offset === 0 || offset === 1)) return textResult(page(first, 0, 1, limit, stats));

    const position =
      byte_offset ??
      (await (offset < 0
        ? startOfLastLines(descriptor, stats, -offset, context.signal)
        : startOfLine(descriptor, stats, offset, context.signal)));
    const bytes = position === undefined ? Buffer.alloc(0) : readPage(descriptor, position);
    if (position === undefined || (bytes.length === 0 && position > 0))
      throw new FileError(`'${place.given}' ends before that offset.`, 'A negative offset counts lines from the end.');
    return textResult(
      page(bytes, position, byte_offset === undefined && offset > 0 ? offset : undefined, limit, stats),
    );
  } finally {
    closeSync(descriptor);
  }
}
