import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const cacheRoot: string = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'pinion');

export function sha256(bytes: Uint8Array | string): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** A short hash of what some files hold, wherever the checkout lies. */
export function fingerprint(paths: string[], extra: string): string {
  return sha256([extra, ...paths.map((path) => sha256(readFileSync(path)))].join()).slice(0, 16);
}

/** A folder in the user's cache, made by `fill` if it is missing. It appears whole or not at all. */
export async function cachedFolder(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(cacheRoot, name);
  if (existsSync(folder)) return folder;
  mkdirSync(cacheRoot, { recursive: true });
  const draft = mkdtempSync(`${folder}.draft-`);
  try {
    await fill(draft);
    // Another build may have finished the same folder meanwhile.
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
