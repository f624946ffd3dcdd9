// list_directory for a script, which gets every name.
import { closeSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import { Lease } from '../core/budget.ts';
import type { CallContext, Nesting } from '../core/context.ts';
import { tooLargeForScript } from '../core/whole-result.ts';
import { ENTRIES_PER_READ, isFolder } from './list.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { pathOfOpen } from './path-guard.ts';
import { sortInTurns } from './sort-in-turns.ts';

/** What a name holds besides its characters. Those count twice, in the name and in the text, at two bytes each. */
const NAME_BYTES = 64;
const BYTES_PER_CHARACTER = 4;
/** Stands for a folder's slash until the names are sorted, as it comes before every character of a name. */
const FOLDER_MARK = '\0';

async function readNames(folder: string, lease: Lease, context: CallContext): Promise<string[]> {
  const { maxResultBytes } = context.nesting as Nesting;
  const names: string[] = [];
  let length = 0;
  for await (const entry of await opendir(folder, { bufferSize: ENTRIES_PER_READ })) {
    context.signal.throwIfAborted();
    const name = entry.name + (isFolder(entry, folder) ? FOLDER_MARK : '');
    length += Buffer.byteLength(name) + 1;
    if (length > maxResultBytes) throw tooLargeForScript('The list', maxResultBytes, 'Narrow it with search_files');
    lease.take(NAME_BYTES + BYTES_PER_CHARACTER * name.length);
    names.push(name);
  }
  return names;
}

export async function listWhole(guard: PathGuard, target: ResolvedPath, context: CallContext): Promise<string> {
  const { descriptor } = guard.open(target, 'directory');
  const { account } = context.caller;
  const lease = new Lease(account);
  try {
    const sorted = await sortInTurns(await readNames(pathOfOpen(descriptor), lease, context), context);
    return await account.time.inTurn(() => sorted.join('\n').replaceAll(FOLDER_MARK, '/'));
  } finally {
    lease.release();
    closeSync(descriptor);
  }
}
