import { isAscii, isUtf8 } from 'node:buffer';
import { closeSync, readFileSync } from 'node:fs';
import { diffOf } from './diff.ts';
import { FileError } from './file-error.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { replaceOnce } from './replace.ts';
import { writeWhole } from './write.ts';

export interface Edit {
  old_text: string;
  new_text: string;
}

const MAX_BYTES = 16 * 2 ** 20;

/** A way to hold a file as a string that gives back every byte. Latin-1 does that for any file. */
function codecOf(bytes: Buffer): { encoding: BufferEncoding; order(bytes: Buffer): Buffer } {
  const mark = bytes.length % 2 === 0 ? bytes.toString('hex', 0, 2) : '';
  const encoding = mark === 'fffe' || mark === 'feff' ? 'utf16le' : isUtf8(bytes) ? 'utf8' : 'latin1';
  return { encoding, order: (some: Buffer): Buffer => (mark === 'feff' ? Buffer.from(some).swap16() : some) };
}

function contentsOf(guard: PathGuard, target: ResolvedPath): Buffer {
  const { descriptor, stats } = guard.open(target, 'file');
  try {
    if (stats.size <= MAX_BYTES) return readFileSync(descriptor);
    throw new FileError(
      `'${target.given}' is larger than ${MAX_BYTES / 2 ** 20} MB.`,
      'Edit it in the shell, with sed.',
    );
  } finally {
    closeSync(descriptor);
  }
}

/** Applies all the edits, each to the result of the one before, or none. Gives a diff. */
export async function editFile(
  guard: PathGuard,
  target: ResolvedPath,
  edits: Edit[],
  dryRun: boolean,
  signal: AbortSignal,
): Promise<string> {
  const bytes = contentsOf(guard, target);
  const { encoding, order } = codecOf(bytes);
  const before = order(bytes).toString(encoding);
  let after = before;
  for (const [index, { old_text, new_text }] of edits.entries()) {
    try {
      if (encoding === 'latin1' && !isAscii(Buffer.from(old_text + new_text)))
        throw new Error('the file is not UTF-8, so an edit may hold only ASCII. Convert it with iconv first.');
      after = replaceOnce(after, old_text, new_text);
    } catch (error) {
      throw new FileError(
        `Nothing was changed. Edit ${index + 1} of ${edits.length} failed: ${(error as Error).message}`,
      );
    }
    await new Promise(setImmediate);
    signal.throwIfAborted();
  }
  if (after === before) return 'The edits change nothing.';
  if (!dryRun) await writeWhole(guard, target, order(Buffer.from(after, encoding)), signal);
  return `${dryRun ? 'Dry run: nothing was written.\n' : ''}${diffOf(target.given, before, after)}`;
}
