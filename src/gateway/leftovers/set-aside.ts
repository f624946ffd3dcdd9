// Data whose owner has gone. No server or token finds it here, and it stays until the operator deletes it.
import { existsSync, mkdirSync, mkdtempSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export const setAsideFolder = (dataDir: string): string => join(dataDir, 'set-aside');

type Moves = Record<string, (to: string) => void>;

/**
 * Moves those of the paths that exist, which are relative to the data folder, and records of the store, by the paths
 * that they get. Says where, and how to delete them.
 */
export function setAside(dataDir: string, owner: string, paths: string[], records: Moves = {}): string | undefined {
  const moves = Object.entries(records);
  for (const path of paths) {
    if (existsSync(join(dataDir, path))) moves.push([path, (to) => renameSync(join(dataDir, path), to)]);
  }
  if (moves.length === 0) return undefined;
  mkdirSync(setAsideFolder(dataDir), { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(setAsideFolder(dataDir), `${owner}-`));
  for (const [path, move] of moves) {
    mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o700 });
    move(join(folder, path));
  }
  return `moved to ${folder}. Delete that with: pinion mcp discard ${basename(folder)}`;
}
