import { randomUUID } from 'node:crypto';
import { accessSync, closeSync, constants, fsync, lstatSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import { FileError } from './file-error.ts';
import { type PathGuard, pathOfOpen, type ResolvedPath } from './path-guard.ts';

const latestChanges: Map<string, Promise<unknown>> = new Map();

/** Changes to one file happen one after another, so that none undoes another. */
export function inTurn<Value>({ real }: ResolvedPath, change: () => Promise<Value>): Promise<Value> {
  const mine = (latestChanges.get(real) ?? Promise.resolve()).then(change, change);
  latestChanges.set(real, mine);
  return mine.finally(() => latestChanges.get(real) === mine && latestChanges.delete(real));
}

/** Replaces a file whole or not at all, keeping its permissions and owner. */
export async function writeWhole(guard: PathGuard, place: ResolvedPath, bytes: Buffer): Promise<void> {
  const notAFile = new FileError(`'${place.given}' is not a file.`, 'Only plain files can be written.');
  if (place.real === guard.policy.root || place.given.endsWith('/')) throw notAFile;
  const folder = guard.openFolderOf(place);
  const [path, draft] = [
    `${pathOfOpen(folder)}/${basename(place.real)}`,
    `${pathOfOpen(folder)}/.pinion-${randomUUID()}`,
  ];
  try {
    const old = lstatSync(path, { throwIfNoEntry: false });
    if (old && !old.isFile()) throw notAFile;
    // A rename would get round a file's being read-only.
    if (old) accessSync(path, constants.W_OK);
    const file = await open(draft, 'wx', old ? 0o600 : 0o666);
    try {
      await file.writeFile(bytes);
      // Only root may give a file away.
      if (old) await file.chown(old.uid, old.gid).catch(() => file.chown(-1, old.gid).catch(() => {}));
      if (old) await file.chmod(old.mode);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, path);
    await promisify(fsync)(folder);
  } finally {
    await rm(draft, { force: true }).finally(() => closeSync(folder));
  }
}
