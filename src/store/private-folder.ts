// Like the makers of durable.ts, for writers that can neither wait nor afford a sync.
import { existsSync, lchownSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

/** What root makes in a service's folder must belong to the service. */
export function inheritOwnerSync(path: string): void {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = statSync(dirname(path));
  if (uid !== 0) lchownSync(path, uid, gid);
}

export function makeFolderSync(folder: string): void {
  if (existsSync(folder)) return;
  makeFolderSync(dirname(folder));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  inheritOwnerSync(folder);
}
