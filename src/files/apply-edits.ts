// The part of edit_file that only computes: on the main thread for a small file, and otherwise in a worker.
import { isAscii, isUtf8 } from 'node:buffer';
import { coarseDiffOf, diffOf } from './diff.ts';
import { missedByEvery, replaceEvery, replaceOnce } from './replace.ts';

export interface Edit {
  old_text: string;
  new_text: string;
  replace_all?: boolean;
}

export interface EditJob {
  /** The file's name in the diff. */
  name: string;
  content: Uint8Array;
  edits: Edit[];
  /** A script's diff is never cut or left out. */
  isForScript: boolean;
}

/** `diff` is `undefined` if making it took too long. */
export type EditOutcome =
  | { failure: string }
  | { unchanged: true }
  | { content: Uint8Array; diff: string | undefined; remark: string | undefined };

/** How many characters replace_all may add to a file. */
export const MAX_GROWTH: number = 4 * 2 ** 20;
const MAX_SHOWN_LENGTH = 64 * 1024;

function shortened(diff: string | undefined): string | undefined {
  if (diff === undefined || diff.length <= MAX_SHOWN_LENGTH) return diff;
  return `${diff.slice(0, MAX_SHOWN_LENGTH).toWellFormed()}\n[The diff goes on.]`;
}

/** A way to hold a file as a string that gives back every byte. Latin-1 does that for any file. */
function codecOf(bytes: Buffer): { encoding: BufferEncoding; order(bytes: Buffer): Buffer } {
  const mark = bytes.length % 2 === 0 ? bytes.toString('hex', 0, 2) : '';
  const order = (some: Buffer): Buffer => (mark === 'feff' ? Buffer.from(some).swap16() : some);
  if (mark === 'fffe' || mark === 'feff') return { encoding: 'utf16le', order };
  return { encoding: isUtf8(bytes) ? 'utf8' : 'latin1', order };
}

/** Applies all the edits, each to the result of the one before, or none. */
export function applyEdits(
  { name, content, edits, isForScript }: EditJob,
  diffLimitMs: number,
  isLastTry: boolean,
): EditOutcome {
  const bytes = Buffer.from(content.buffer, content.byteOffset, content.length);
  const { encoding, order } = codecOf(bytes);
  const before = order(bytes).toString(encoding);
  let after = before;
  let remark: string | undefined;
  for (const [index, { old_text, new_text, replace_all }] of edits.entries()) {
    try {
      if (encoding === 'latin1' && !isAscii(Buffer.from(old_text + new_text))) {
        throw new Error('the file is not UTF-8, so an edit may hold only ASCII. Convert it with iconv first.');
      }
      const missed = replace_all && !remark && missedByEvery(after, old_text);
      if (missed) remark = `[Edit ${index + 1} left text that only looks like its old_text. ${missed}]`;
      after = replace_all
        ? replaceEvery(after, old_text, new_text, before.length + MAX_GROWTH)
        : replaceOnce(after, old_text, new_text);
    } catch (error) {
      return {
        failure: `Nothing was changed. Edit ${index + 1} of ${edits.length} failed: ${(error as Error).message}`,
      };
    }
  }
  if (after === before) return { unchanged: true };
  let diff = diffOf(name, before, after, diffLimitMs);
  if (!isForScript) diff = shortened(diff);
  else if (isLastTry) diff ??= coarseDiffOf(name, before, after);
  return { content: order(Buffer.from(after, encoding)), diff, remark };
}
