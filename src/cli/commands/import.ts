import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { App } from '../../app/app.ts';
import { UserError } from '../../base/user-error.ts';
import { importTools } from '../../compat/tcl-mcp-server/import-tools.ts';
import { userFolder } from '../../config/folders.ts';
import { importOldServers } from '../../gateway/import.ts';
import { replaceFile } from '../../store/durable.ts';
import type { Imported } from '../../store/imported.ts';
import { type Invocation, print, printJson } from '../command.ts';

/** While this is in the data folder, no start imports again, so a tool that was removed stays removed. */
const MARKER = 'imported.json';

const usualFolder = (): string => join(userFolder('data', process.env), 'tcl-mcp-server');

type Both = Imported & { servers: number };

async function importFolder(from: string, server: App, dataDir: string): Promise<Both> {
  const tools = await importTools(from, server.tcl.userTools.store);
  const { count: servers, notes, problems } = await importOldServers(from, server.gateway.store);
  if (from === usualFolder())
    await replaceFile(join(dataDir, MARKER), JSON.stringify({ from, at: new Date().toISOString() }));
  return { count: tools.count, servers, notes: [...tools.notes, ...notes], problems: [...tools.problems, ...problems] };
}

export function account(what: string, from: string, { notes, problems }: Imported): string {
  return [`Imported ${what} from ${from}`, ...notes, ...problems].join('\n');
}

const accountOfBoth = (both: Both, from: string): string =>
  account(`${both.count} tools and ${both.servers} servers`, from, both);

export async function importOnce(server: App, dataDir: string): Promise<void> {
  const from = usualFolder();
  if (existsSync(join(dataDir, MARKER)) || !existsSync(from) || from === dataDir) return;
  try {
    await print(accountOfBoth(await importFolder(from, server, dataDir), from), process.stderr);
  } catch (error) {
    await print(
      `pinion: ${from} was not imported; the next start tries again. ${(error as Error).message}`,
      process.stderr,
    );
  }
}

export async function importCommand({ settings, flags, words }: Invocation): Promise<number> {
  const from = resolve(words[0] ?? usualFolder());
  if (!['tools', 'mcp-index.json'].some((name) => existsSync(join(from, name))))
    throw new UserError(`${from} holds no data of tcl-mcp-server. Name its data folder: pinion import FOLDER.`);
  if (from === settings.dataDir)
    throw new UserError(`${from} is also Pinion's data folder. Choose another with --data-dir.`);
  const imported = await importFolder(from, new App(settings), settings.dataDir);
  await (flags.json ? printJson(imported) : print(accountOfBoth(imported, from)));
  return imported.problems.length > 0 ? 1 : 0;
}
