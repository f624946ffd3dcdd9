// Private files in the data folder, which survive a crash at any moment.
//
// Compare-and-set needs no lock. A writer makes its draft, deletes every other draft of that file, compares, and
// renames. Of two writers, one sees the other's draft, and so either stops its rename or compares after it.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { chown, type FileHandle, mkdir, readdir, rm, stat, unlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { syncFolder, writeAtomically } from '../base/atomic-write.ts';

const PRIVATE_FOLDER = 0o700;
export const PRIVATE_FILE = 0o600;
const DRAFTS = '.drafts';
const ABANDONED_AFTER_MS = 3_600_000;

/** The drafts that this process is writing. */
const ownDrafts: Set<string> = new Set();

class Changed extends Error {}

const draftsOf = (path: string): string => join(dirname(path), DRAFTS);

/** Ends the name of each draft of a file. A long name is cut, which at worst makes a write to another file try again. */
const markOf = (path: string): string => `-${basename(path).slice(-50)}`;

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** What root makes in a service's folder must belong to the service. */
export async function inheritOwner(folder: string, setOwner: (uid: number, gid: number) => unknown): Promise<void> {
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
    if (ownDrafts.has(join(drafts, name))) continue;
    const found = await stat(join(drafts, name)).catch(() => undefined);
    if (found && found.mtimeMs < Date.now() - ABANDONED_AFTER_MS) await rm(join(drafts, name), { force: true });
  }
}

function stopOtherWriters(path: string, ownDraft?: string): void {
  const drafts = draftsOf(path);
  for (const name of existsSync(drafts) ? readdirSync(drafts) : []) {
    if (name.endsWith(markOf(path)) && join(drafts, name) !== ownDraft) rmSync(join(drafts, name), { force: true });
  }
}

/** Without `isUnchanged`, the file must be new. Returns false if another writer came first. */
async function writePrivate(path: string, content: string, isUnchanged?: () => boolean): Promise<boolean> {
  const drafts = draftsOf(path);
  await makeFolder(drafts);
  await removeAbandoned(drafts);
  const draft = join(drafts, crypto.randomUUID() + markOf(path));
  const lastCheck = (): void => {
    // A writer that cannot win stops no other, or they could stop each other for ever.
    if (!isUnchanged?.()) throw new Changed();
    if (existsSync(draft)) stopOtherWriters(path, draft);
    if (!isUnchanged?.()) throw new Changed();
  };
  const prepare = (file: FileHandle): Promise<void> => inheritOwner(drafts, (uid, gid) => file.chown(uid, gid));
  ownDrafts.add(draft);
  try {
    await writeAtomically({
      path,
      content,
      draft,
      mode: PRIVATE_FILE,
      prepare,
      ...(isUnchanged ? { lastCheck } : { exclusive: true }),
    });
    return true;
  } catch (error) {
    if (error instanceof Changed || codeOf(error) === 'EEXIST') return false;
    if (codeOf(error) !== 'ENOENT' || !existsSync(drafts)) throw error;
    // Another writer has deleted the draft.
    return writePrivate(path, content, isUnchanged);
  } finally {
    ownDrafts.delete(draft);
  }
}

/** Returns false if the file is there, whoever made it. */
export function createFile(path: string, text: string): Promise<boolean> {
  return writePrivate(path, text);
}

/** Replaces the file only if `isUnchanged` holds, and no write comes between that and the replacement. */
export function swapFile(path: string, text: string, isUnchanged: () => boolean): Promise<boolean> {
  return writePrivate(path, text, isUnchanged);
}

export async function replaceFile(path: string, text: string): Promise<void> {
  await writePrivate(path, text, () => true);
}

/** Returns false if there was no such file. Needs no space on the disk. */
export async function removeFile(path: string): Promise<boolean> {
  try {
    await unlink(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false;
    throw error;
  }
  stopOtherWriters(path);
  // A writer that had already compared has brought the file back.
  if (existsSync(path)) await removeFile(path);
  await syncFolder(dirname(path));
  return true;
}
