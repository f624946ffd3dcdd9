import { closeSync, type Dirent, statSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import type { CallContext } from '../core/context.ts';
import type { ResolvedPath } from './path-guard.ts';
import { type PathGuard, pathOfOpen } from './path-guard.ts';

const MAX_ENTRIES = 5000;
export const ENTRIES_PER_READ = 512;

export function isFolder(entry: Dirent, folder: string): boolean {
  try {
    return entry.isSymbolicLink() ? statSync(`${folder}/${entry.name}`).isDirectory() : entry.isDirectory();
  } catch {
    return false;
  }
}

function keepFirst(entries: Dirent[]): void {
  entries.sort((one, other) => (one.name < other.name ? -1 : 1)).splice(MAX_ENTRIES);
}

/** One name a line, sorted, with a `/` after each folder. A folder of any size takes the same memory. */
export async function listDirectory(guard: PathGuard, target: ResolvedPath, context: CallContext): Promise<string> {
  const { descriptor } = guard.open(target, 'directory');
  try {
    const folder = pathOfOpen(descriptor);
    const entries: Dirent[] = [];
    let count = 0;
    for await (const entry of await opendir(folder, { bufferSize: ENTRIES_PER_READ })) {
      context.signal.throwIfAborted();
      count++;
      if (entries.push(entry) === 2 * MAX_ENTRIES) keepFirst(entries);
    }
    return await context.caller.account.time.inTurn(() => {
      keepFirst(entries);
      const names = entries.map((entry) => entry.name + (isFolder(entry, folder) ? '/' : ''));
      if (count > MAX_ENTRIES) names.push(`[${count - MAX_ENTRIES} more. Narrow it with search_files.]`);
      return names.join('\n');
    });
  } finally {
    closeSync(descriptor);
  }
}
