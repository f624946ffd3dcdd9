// Private files in the data folder, which survive a crash at any moment.
import { existsSync } from 'node:fs';
import { chown, type FileHandle, mkdir, readdir, rm, stat, unlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncFolder, writeAtomically } from '../base/atomic-write.ts';

const PRIVATE_FOLDER = 0o700;
const PRIVATE_FILE = 0o600;
const DRAFTS = '.drafts';
const ABANDONED_AFTER_MS = 3_600_000;

/** What root makes in a service's folder must belong to the service. */
async function inheritOwner(folder: string, setOwner: (uid: number, gid: number) => Promise<void>): Promise<void> {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = await stat(folder);
  if (uid !== 0) await setOwner(uid, gid);
}

export async function makeFolder(folder: string): Promise<void> {
  if (existsSync(folder)) return;
  const parent = dirname(folder);
  await makeFolder(parent);
  await mkdir(folder, { recursive: true, mode: PRIVATE_FOLDER });
  await inheritOwner(parent, (uid, gid) => chown(folder, uid, gid));
  await syncFolder(folder);
  await syncFolder(parent);
}

/** Only a writer that was killed leaves a draft behind. */
async function removeAbandoned(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const found = await stat(join(drafts, name)).catch(() => undefined);
    if (found && found.mtimeMs < Date.now() - ABANDONED_AFTER_MS) await rm(join(drafts, name), { force: true });
  }
}

async function writePrivate(path: string, content: string, exclusive: boolean): Promise<void> {
  const drafts = join(dirname(path), DRAFTS);
  await makeFolder(drafts);
  await removeAbandoned(drafts);
  await writeAtomically({
    path,
    content,
    exclusive,
    draft: join(drafts, crypto.randomUUID()),
    mode: PRIVATE_FILE,
    prepare: (file: FileHandle): Promise<void> => inheritOwner(drafts, (uid, gid) => file.chown(uid, gid)),
  });
}

/** Rejects with EEXIST if the file is there, whoever made it. */
export function createFile(path: string, text: string): Promise<void> {
  return writePrivate(path, text, true);
}

export function replaceFile(path: string, text: string): Promise<void> {
  return writePrivate(path, text, false);
}

export async function removeFile(path: string): Promise<void> {
  await unlink(path);
  await syncFolder(dirname(path));
}
