import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { UserError } from '../../base/user-error.ts';
import { readFailure } from '../folder/failure.ts';
import { FolderStore } from '../folder/store.ts';
import { MAX_JSON_BYTES, parseJsonText, readTextFile } from '../text-file.ts';
import { type Item, LASTING, type Report } from './items.ts';
import { HISTORY, UNFINISHED } from './write-folder.ts';

export const IN_USE = 'Nothing was imported. Stop every Pinion that uses the folder, and try again.';

/** Each record's and log's path within the folder, with what tells whether it has changed. */
function filesOf(folder: string, collections: readonly string[] = LASTING): [path: string, stamp: string][] {
  return collections.flatMap((path) => {
    const stats = statSync(join(folder, path), { throwIfNoEntry: false });
    if (!stats?.isDirectory())
      return stats && /\.(json|log)$/.test(path) ? [[path, `${stats.ino} ${stats.size} ${stats.mtimeMs}`]] : [];
    const names = readdirSync(join(folder, path)).filter((name) => name !== '.drafts' && name !== '.git');
    return filesOf(
      folder,
      names.sort().map((name) => join(path, name)),
    );
  });
}

/** Throws unless the folder is a whole store. Gives what else it holds. */
export function checkSource(folder: string): string[] {
  const names = statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
  if (existsSync(join(folder, UNFINISHED)))
    throw new UserError(`${folder} holds an export that did not finish. Import a whole one.`);
  const others = names.filter((name) => name !== HISTORY && !LASTING.includes(name));
  if (others.length < names.length) return others;
  throw new UserError(`${folder} holds no store. Name a data folder, or a folder that pinion store export has made.`);
}

async function itemOf(store: FolderStore, path: string): Promise<Item> {
  const [collection, name] = [dirname(path), basename(path, extname(path))];
  if (path.endsWith('.log')) {
    const logs = await store.logs(collection);
    if (await logs.isHeld(name)) throw new UserError(`${store.placeOf(path)} is in use. ${IN_USE}`);
    return { kind: 'log', collection, name, entries: await logs.read(name) };
  }
  try {
    const text = readTextFile(store.placeOf(path), MAX_JSON_BYTES);
    parseJsonText(text);
    return { kind: 'record', collection, name, text };
  } catch (error) {
    throw readFailure(error, store.placeOf(path));
  }
}

/** A folder has no snapshots, so this throws at its end if a record or a log has changed meanwhile, or was damaged. */
export async function* readFolder(folder: string, report: Report): AsyncIterable<Item> {
  const store = new FolderStore(folder);
  // After a crash of the machine, the first read completes the logs.
  await (await store.logs('journals')).read('');
  const files = filesOf(folder);
  const damage: string[] = [];
  for (const [path] of files) {
    const item = await itemOf(store, path).catch((error: Error & { kind?: string }) => {
      if (error.kind === undefined) throw error;
      damage.push(error.message);
    });
    if (item) yield item;
  }
  let tornLines = 0;
  for await (const { entries, damaged } of (await store.history()).scan()) {
    tornLines += damaged;
    yield { kind: 'history', entries };
  }
  if (tornLines > 0) report.problems.push(`${tornLines} damaged lines of the history were left out.`);
  if (String(filesOf(folder)) !== String(files)) throw new UserError(`${folder} changed while it was read. ${IN_USE}`);
  if (damage.length > 0) throw new UserError(`${damage.join('\n')}\nNothing was imported. Mend that, or move it away.`);
}
