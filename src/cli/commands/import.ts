import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createPinion } from '../../app/create.ts';
import { UserError } from '../../base/user-error.ts';
import { folderReport, importFolder, usualFolder } from '../../compat/tcl-mcp-server/import.ts';
import type { Invocation } from '../command.ts';
import { print, printJson } from '../command.ts';

export async function importCommand({ settings, flags, words }: Invocation): Promise<number> {
  const from = resolve(words[0] ?? usualFolder());
  if (!['tools', 'mcp-index.json'].some((name) => existsSync(join(from, name)))) {
    throw new UserError(`${from} holds no data of tcl-mcp-server. Name its data folder: pinion import FOLDER.`);
  }
  if (from === settings.dataDir) {
    throw new UserError(`${from} is also Pinion's data folder. Choose another with --data-dir.`);
  }
  const app = createPinion({}, { settings });
  const imported = await importFolder(from, app).finally(app.close);
  await (flags.json ? printJson(imported) : print(folderReport(imported, from)));
  return imported.problems.length > 0 ? 1 : 0;
}
