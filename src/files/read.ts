import { closeSync, readFileSync, readSync, type Stats } from 'node:fs';
import type { CallContext } from '../core/context.ts';
import { asPartIf, type ToolResult, textResult } from '../core/result.ts';
import { readBase64 } from './base64.ts';
import { FileError } from './file-error.ts';
import { bookmark, firstLines, type Range, scanTo, startOfLastLines } from './lines.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { readWhole } from './read-whole.ts';

const PAGE_BYTES = 128 * 1024;
const MAX_IMAGE_BYTES = 5 * 2 ** 20;
const MAX_NUMBERED_LENGTH = 256 * 1024;
const GO_ON_NOTICE = /\[The file has \d+ bytes\. Go on with \w+=\d+\.\]$/;
const NOT_UTF8: string =
  "was read with U+FFFD, which stands for bytes that are not UTF-8. For another encoding, such as that of Excel's plain CSV, " +
  'read it with encoding "base64", and decode that: new TextDecoder("windows-1252").decode(Uint8Array.fromBase64(…)).';
const SNIFFED_BYTES = 4096;
/** The image formats that models accept, by their first bytes in hex. */
const IMAGES: [RegExp, string][] = [
  [/^89504e470d0a1a0a/, 'image/png'],
  [/^ffd8ff/, 'image/jpeg'],
  [/^474946383[79]61/, 'image/gif'],
  [/^52494646.{8}57454250/, 'image/webp'],
];

/** Reused by every read. The extra byte shows whether the file goes on after the page. */
const pageBuffer: Buffer = Buffer.allocUnsafe(PAGE_BYTES + 1);

function readPage(descriptor: number, position: number): Buffer {
  let length = 0;
  // A file under /proc has no size, and comes in short reads.
  while (length < pageBuffer.length) {
    const bytesRead = readSync(descriptor, pageBuffer, length, pageBuffer.length - length, position + length);
    if (bytesRead === 0) break;
    length += bytesRead;
  }
  return pageBuffer.subarray(0, length);
}

function imageResult(descriptor: number, { size }: Stats, mimeType: string, { given }: ResolvedPath): ToolResult {
  if (size > MAX_IMAGE_BYTES) {
    throw new FileError(
      `'${given}' is an image of ${size} bytes.`,
      `Scale it down to ${MAX_IMAGE_BYTES / 2 ** 20} MB.`,
    );
  }
  return { content: [{ type: 'image', data: readFileSync(descriptor, 'base64'), mimeType }] };
}

/** Where to cut a page without splitting a UTF-8 character. */
function lastCharacterBoundary(bytes: Buffer): number {
  const isContinuation = (at: number): boolean => ((bytes[at] as number) & 0xc0) === 0x80;
  let end = PAGE_BYTES;
  while (end > PAGE_BYTES - 3 && isContinuation(end)) end--;
  return end;
}

/**
 * The text of one page, and how to read on if there is more. A page ends after a whole line if it can, and otherwise
 * after a whole character. `firstLine` is the number of its first line, where that is known.
 */
function pageText(bytes: Buffer, position: number, firstLine: number | undefined, limit: number, stats: Stats): string {
  const reachesEndOfFile = bytes.length <= PAGE_BYTES;
  if (limit === Infinity && reachesEndOfFile) return bytes.toString();
  let { lines, end } = firstLines(bytes.subarray(0, PAGE_BYTES), limit);
  if (reachesEndOfFile && (lines < limit || end === bytes.length)) return bytes.toString();
  if (lines === 0) end = lastCharacterBoundary(bytes);

  const nextLine = firstLine !== undefined && lines > 0 ? firstLine + lines : undefined;
  if (nextLine !== undefined) bookmark(stats, nextLine, position + end);
  const nextArgument = nextLine === undefined ? `byte_offset=${position + end}` : `offset=${nextLine}`;
  const text = bytes.toString('utf8', 0, end);
  const separator = lines === 0 ? '\n' : '';
  return `${text}${separator}[The file has ${stats.size} bytes. Go on with ${nextArgument}.]`;
}

function withNumbers(text: string, firstLine: number, context: CallContext): string {
  if (text.length > MAX_NUMBERED_LENGTH) throw new FileError('That is too much text to number.', 'Give a limit.');
  const notice = context.nesting ? '' : (GO_ON_NOTICE.exec(text)?.[0] ?? '');
  let line = firstLine;
  const lines = text.slice(0, text.length - notice.length);
  return lines.replace(/[^\n]*\n|[^\n]+/g, (each) => `${line++}\t${each}`) + notice;
}

function resultOf(text: string, { given }: ResolvedPath, { nesting }: CallContext): ToolResult {
  if (nesting && text.includes('\ufffd')) nesting.remark?.(`'${given}' ${NOT_UTF8}`);
  return asPartIf(!nesting && GO_ON_NOTICE.test(text.slice(-100)), textResult(text));
}

/** Reads an image, or a text file: one page of it for a model, and all that is asked for a script. */
export async function readFile(
  guard: PathGuard,
  path: ResolvedPath,
  range: Range,
  context: CallContext,
): Promise<ToolResult> {
  const { offset = 1, limit = Infinity, byte_offset, line_numbers } = range;
  const { descriptor, stats } = guard.open(path, 'file');
  try {
    if (range.encoding === 'base64') return await readBase64(descriptor, stats, range, context);
    const first = readPage(descriptor, 0);
    const start = first.toString('hex', 0, 12);
    const mimeType = IMAGES.find(([magic]) => magic.test(start))?.[1];
    if (mimeType) return imageResult(descriptor, stats, mimeType, path);
    if (first.subarray(0, SNIFFED_BYTES).includes(0)) {
      throw new FileError(
        `'${path.given}' is a binary file, or UTF-16.`,
        'encoding "base64" gives its bytes. In the shell, file, xxd or iconv can read it.',
      );
    }
    const textFrom = async (page: Buffer, position: number, firstLine: number | undefined): Promise<string> => {
      const isWholePage = page.length <= PAGE_BYTES && limit === Infinity;
      if (context.nesting === undefined || isWholePage) return pageText(page, position, firstLine, limit, stats);
      return readWhole({ descriptor, stats, position, firstLine, limit }, context);
    };
    if (byte_offset === undefined && (offset === 0 || offset === 1)) {
      const text = await textFrom(first, 0, 1);
      // To a script, a byte-order mark would be part of a CSV's first name, and is not JSON.
      const plain = context.nesting && text.startsWith('\ufeff') ? text.slice(1) : text;
      return resultOf(line_numbers ? withNumbers(plain, 1, context) : plain, path, context);
    }

    const { signal } = context;
    const firstLine = byte_offset === undefined && offset > 0 ? offset : undefined;
    const reached = firstLine === undefined ? undefined : await scanTo(descriptor, stats, { line: firstLine }, signal);
    const position = byte_offset ?? reached?.position ?? (await startOfLastLines(descriptor, stats, -offset, signal));
    const bytes = readPage(descriptor, position);
    if (reached?.line !== firstLine || (bytes.length === 0 && position > 0)) {
      throw new FileError(`'${path.given}' ends before that offset.`, 'A negative offset counts lines from the end.');
    }
    if (!line_numbers) return resultOf(await textFrom(bytes, position, firstLine), path, context);
    const line = firstLine ?? (await scanTo(descriptor, stats, { position }, signal)).line;
    // Another read may have used the page's buffer during the count.
    const text = await textFrom(readPage(descriptor, position), position, line);
    return resultOf(withNumbers(text, line, context), path, context);
  } finally {
    closeSync(descriptor);
  }
}
