import { existsSync, readdirSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { syncFolder } from '../../base/atomic-write.ts';
import { UserError } from '../../base/user-error.ts';
import { inheritOwner, makeFolder, PRIVATE_FILE } from '../durable.ts';
import { writeFailure } from '../folder/failure.ts';
import { FolderHistory } from '../folder/history.ts';
import { lineOf } from '../folder/log-file.ts';
import { pathIn } from '../folder/table.ts';
import { type Item, LASTING, type LogItem, type RecordItem } from './items.ts';

export const HISTORY = 'history';
/** An export is written here, and moved up once it is whole. */
export const UNFINISHED = '.unfinished-export';
const SYNCS_AT_ONCE = 32;

function checkTarget(folder: string): void {
  const taken = [...LASTING, HISTORY, UNFINISHED].filter((name) => existsSync(join(folder, name)));
  if (taken.length === 0) return;
  throw new UserError(
    `${folder} already holds ${taken.join(', ')}, and an export replaces nothing. Name a new folder.`,
  );
}

async function writeItem(draft: string, item: RecordItem | LogItem): Promise<void> {
  const folder = join(draft, item.collection);
  if (!folder.startsWith(`${draft}/`)) throw new Error(`the collection ${item.collection} has no name of a folder`);
  await makeFolder(folder);
  const [extension, content] = item.kind === 'log' ? ['.log', lineOf(item.entries, 0, '')] : ['.json', item.text];
  const file = await open(pathIn(folder, item.name + extension), 'wx', PRIVATE_FILE);
  try {
    await file.writeFile(content);
    await inheritOwner(folder, (uid, gid) => file.chown(uid, gid));
  } finally {
    await file.close();
  }
}

/** Files are synced together at the end, which is far quicker than each as it is written. */
async function syncTree(folder: string): Promise<void> {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => join(folder, path));
  while (paths.length > 0) await Promise.all(paths.splice(-SYNCS_AT_ONCE).map(syncFolder));
}

/** Makes a data folder of what `read` gives. After a failure, nothing of it is left. */
export async function writeFolder(
  folder: string,
  read: (write: (item: Item) => Promise<void>) => Promise<void>,
): Promise<void> {
  checkTarget(folder);
  const draft = join(folder, UNFINISHED);
  const history = new FolderHistory(join(draft, HISTORY));
  try {
    await makeFolder(draft);
    // Even the export of an empty store can be told from any other folder.
    await makeFolder(join(draft, 'tools'));
    await read(async (item) => (item.kind === 'history' ? history.append(item.entries) : writeItem(draft, item)));
    await syncTree(draft);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft, { recursive: true });
    throw error instanceof UserError ? error : writeFailure(error, folder);
  }
  for (const name of readdirSync(draft)) renameSync(join(draft, name), join(folder, name));
  rmdirSync(draft);
  await syncFolder(folder);
}
