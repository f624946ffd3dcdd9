import { closeSync, type Dirent, statSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import type { CallContext } from '../core/context.ts';
import { asPartIf, type ToolResult, textResult } from '../core/result.ts';
import { tooLargeForScript } from '../core/whole-result.ts';
import { type PathGuard, pathOfOpen, type ResolvedPath } from './path-guard.ts';
import { sortInTurns } from './sort-in-turns.ts';

const MAX_ENTRIES = 5000;
export const ENTRIES_PER_READ = 512;
/** What a name holds besides its characters, which count twice, in the name and in the text, at two bytes each. */
const NAME_BYTES = 64;
const BYTES_PER_CHARACTER = 4;
/** Stands for a folder's slash until the names are sorted, as it comes before every character of a name. */
const FOLDER_MARK = '\0';

function isFolder(entry: Dirent, folder: string): boolean {
  try {
    return entry.isSymbolicLink() ? statSync(`${folder}/${entry.name}`).isDirectory() : entry.isDirectory();
  } catch {
    return false;
  }
}

/** Lists a folder's names, one a line, sorted, with a `/` after each folder. A script gets every name, and a model the first. */
export async function listDirectory(guard: PathGuard, target: ResolvedPath, context: CallContext): Promise<ToolResult> {
  const { nesting, signal } = context;
  const { descriptor } = guard.open(target, 'directory');
  const folder = pathOfOpen(descriptor);
  const names: string[] = [];
  let count = 0;
  let bytes = 0;
  try {
    for await (const entry of await opendir(folder, { bufferSize: ENTRIES_PER_READ })) {
      signal.throwIfAborted();
      const name = entry.name + (isFolder(entry, folder) ? FOLDER_MARK : '');
      names.push(name);
      count++;
      if (nesting) {
        bytes += Buffer.byteLength(name) + 1;
        if (bytes > nesting.maxResultBytes) {
          throw tooLargeForScript('The list', nesting.maxResultBytes, 'Narrow it with search_files');
        }
        context.hold(NAME_BYTES + BYTES_PER_CHARACTER * name.length);
      } else if (names.length === 2 * MAX_ENTRIES) names.sort().splice(MAX_ENTRIES);
    }
  } finally {
    closeSync(descriptor);
  }
  const sorted = await sortInTurns(names, context);
  const isCut = !nesting && count > MAX_ENTRIES;
  if (isCut) {
    sorted.splice(MAX_ENTRIES, Infinity, `[${count - MAX_ENTRIES} more. Narrow it with search_files.]`);
  }
  return context.inTurn(() => asPartIf(isCut, textResult(sorted.join('\n').replaceAll(FOLDER_MARK, '/'))));
}
