// Bytes in the file tools' arguments and results.
import type { Stats } from 'node:fs';
import type { CallContext } from '../core/context.ts';
import { asPartIf, type ToolResult, textResult, withRemark } from '../core/result.ts';
import { tooLargeForScript } from '../core/whole-result.ts';
import { FileError } from './file-error.ts';
import { type Range, readAt } from './lines.ts';

/** As base64, this is as long as a page of text. */
const PAGE_BYTES = 96 * 1024;
/** Of the bytes: once as they are, and a third more as text. */
const COPIES = 2.4;

/** Node's decoder skips what it cannot read, which would write a damaged file in silence. */
export function fromBase64(content: string): Buffer {
  const digits = content
    .trim()
    .replace(/[\r\n]+/g, '')
    .replace(/={1,2}$/, '');
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) {
    const advice = 'Give one whole encoding, with no "data:" prefix. For text, leave encoding out.';
    throw new FileError('Nothing was written, as content is not base64.', advice);
  }
  return Buffer.from(digits, 'base64');
}

/** A page for a model, and all that is asked for a script. */
export async function readBase64(
  descriptor: number,
  { size }: Stats,
  { offset, line_numbers, byte_offset = 0, limit = Infinity }: Range,
  context: CallContext,
): Promise<ToolResult> {
  const { nesting } = context;
  if (offset !== undefined || line_numbers) {
    throw new FileError('Bytes have no lines.', 'With base64, give byte_offset, and limit in bytes.');
  }
  if (byte_offset > size && size > 0) throw new FileError(`The file has only ${size} bytes.`, 'Lower byte_offset.');
  // A file under /proc has no size.
  const length = Math.min(size > 0 ? size - byte_offset : PAGE_BYTES, limit, nesting ? Infinity : PAGE_BYTES);
  if (nesting && (length * 4) / 3 > nesting.maxResultBytes) {
    throw tooLargeForScript('The base64', nesting.maxResultBytes, 'Read it in parts with byte_offset and limit');
  }
  context.hold(Math.ceil(COPIES * length));
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const { bytesRead } = await readAt(descriptor, bytes, filled, length - filled, byte_offset + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  const end = byte_offset + filled;
  const goOn = !nesting && end < size ? `[The file has ${size} bytes. Go on with byte_offset=${end}.]` : undefined;
  const text = await context.inTurn(() => bytes.toString('base64', 0, filled));
  return withRemark(asPartIf(goOn !== undefined, textResult(text)), goOn);
}
