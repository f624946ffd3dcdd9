// Writes that are whole or absent, and on the disk when they return. They need no lock, because link and rename
// are atomic. The usual libraries neither create exclusively nor sync the folder.
import { existsSync } from 'node:fs';
import { type FileHandle, link, mkdir, open, readdir, rename, rm, stat, unlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';

const PRIVATE_FOLDER = 0o700;
const PRIVATE_FILE = 0o600;
const DRAFTS = '.drafts';
const ABANDONED_AFTER_MS = 3_600_000;

/** What root writes in a service's folder must belong to the service. */
async function inheritOwner(file: FileHandle, path: string): Promise<void> {
  const { uid, gid } = await stat(dirname(path));
  if (uid !== 0) await file.chown(uid, gid);
}

async function sync(path: string, isNew: boolean, text?: string): Promise<void> {
  const file = await open(path, text === undefined ? 'r' : 'wx', PRIVATE_FILE);
  try {
    if (text !== undefined) await file.writeFile(text);
    if (isNew && process.geteuid?.() === 0) await inheritOwner(file, path);
    await file.sync();
  } finally {
    await file.close();
  }
}

async function makeFolder(folder: string): Promise<void> {
  if (existsSync(folder)) return;
  await makeFolder(dirname(folder));
  await mkdir(folder, { recursive: true, mode: PRIVATE_FOLDER });
  await sync(folder, true);
  await sync(dirname(folder), false);
}

/** Only a writer that was killed leaves a draft behind. */
async function sweep(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const found = await stat(join(drafts, name)).catch(() => undefined);
    if (found && found.mtimeMs < Date.now() - ABANDONED_AFTER_MS) await rm(join(drafts, name), { force: true });
  }
}

async function publish(path: string, text: string, put: (draft: string, path: string) => Promise<void>): Promise<void> {
  const drafts = join(dirname(path), DRAFTS);
  const draft = join(drafts, crypto.randomUUID());
  await makeFolder(drafts);
  await sweep(drafts);
  try {
    await sync(draft, true, text);
    await put(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  await sync(dirname(path), false);
}

/** Rejects with EEXIST if the file is there, whoever made it. */
export function createFile(path: string, text: string): Promise<void> {
  return publish(path, text, link);
}

export function replaceFile(path: string, text: string): Promise<void> {
  return publish(path, text, rename);
}

export async function removeFile(path: string): Promise<void> {
  await unlink(path);
  await sync(dirname(path), false);
}
