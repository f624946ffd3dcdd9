import { closeSync, type Dirent, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { type PathGuard, pathOfOpen, type ResolvedPath } from './path-guard.ts';

const MAX_ENTRIES = 5000;

function isFolder(entry: Dirent, folder: string): boolean {
  try {
    return entry.isSymbolicLink() ? statSync(`${folder}/${entry.name}`).isDirectory() : entry.isDirectory();
  } catch {
    return false;
  }
}

/** One name a line, sorted, with a `/` after each folder. */
export async function listDirectory(guard: PathGuard, path: ResolvedPath): Promise<string> {
  const { descriptor } = guard.open(path, 'directory');
  try {
    const folder = pathOfOpen(descriptor);
    const entries = await readdir(folder, { withFileTypes: true });
    entries.sort((one, other) => (one.name < other.name ? -1 : 1));
    const names = entries.slice(0, MAX_ENTRIES).map((entry) => entry.name + (isFolder(entry, folder) ? '/' : ''));
    if (entries.length > MAX_ENTRIES) {
      names.push(`[${entries.length - MAX_ENTRIES} more. Narrow it with search_files.]`);
    }
    return names.join('\n');
  } finally {
    closeSync(descriptor);
  }
}
