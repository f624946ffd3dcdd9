import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import { type UserToolPath, userToolName } from '../../core/names.ts';
import type { Registry } from '../../core/registry.ts';
import type { ToolResult } from '../../core/result.ts';
import type { Right } from '../../core/rights.ts';
import type { Tool } from '../../core/tool.ts';
import { readTextFile } from '../../store/text-file.ts';
import { MAX_SCRIPT_BYTES } from '../engine/limits.ts';
import type { Runner } from '../engine/runner.ts';
import { scriptTool } from './script-tool.ts';
import { parseToolFile } from './tool-file.ts';
import type { Discovered, UserTools } from './user-tools.ts';
import { validateDefinition, validateNamePart, validatePath } from './validation.ts';

const MAX_FILES = 10_000;
const EXTENSION = /\.tcl$/i;

async function namesIn(...path: string[]): Promise<string[]> {
  try {
    return (await readdir(join(...path))).filter((name) => !name.startsWith('.')).sort();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

/** Each file's path under the root, in parts. */
async function toolFiles(root: string): Promise<string[][]> {
  const folders = [['bin'], ['sbin'], ['docs']];
  for (const user of await namesIn(root, 'users')) {
    for (const group of await namesIn(root, 'users', user)) folders.push(['users', user, group]);
  }
  const files: string[][] = [];
  for (const folder of folders) {
    for (const name of await namesIn(root, ...folder)) if (EXTENSION.test(name)) files.push([...folder, name]);
    if (files.length > MAX_FILES)
      throw new UserError(`${root} has more than ${MAX_FILES} .tcl files. Keep fewer there.`);
  }
  return files;
}

function fromFile(runner: Runner, root: string, parts: string[]): Discovered {
  const file = join(root, ...parts);
  const read = (): ReturnType<typeof parseToolFile> => parseToolFile(readTextFile(file, MAX_SCRIPT_BYTES));
  const { definition, version } = read();
  const [top, user = '', group = ''] = parts;
  const name = (parts.at(-1) as string).replace(EXTENSION, '');
  const path: UserToolPath | undefined = top === 'users' ? { user, package: group, name, version } : undefined;
  if (path) validatePath(path);
  else validateNamePart('name', name);
  validateDefinition(definition);

  const fullName = path ? userToolName(path) : `${top}__${name}`;
  const right: Right = top === 'sbin' ? 'admin' : 'basic';
  const description = definition.description || `The script ${parts.join('/')}`;
  const tool: Tool<JsonObject> = {
    ...scriptTool(runner, fullName, right, { ...definition, description }),
    // The script is read again for each call, so that an edit needs no new discovery.
    handler: (args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> =>
      scriptTool(runner, fullName, right, { ...definition, script: read().definition.script }).handler(args, context),
  };
  return { tool, path };
}

/** Replaces the discovered tools with those now under the root. Says how many there are, and what was skipped. */
export async function discover(
  root: string,
  registry: Registry,
  runner: Runner,
  userTools: UserTools,
): Promise<string> {
  const found = new Map<string, Discovered>();
  const skipped: string[] = [];
  for (const parts of await toolFiles(root)) {
    await new Promise(setImmediate);
    try {
      const discovered = fromFile(runner, root, parts);
      const { name } = discovered.tool;
      const taken = registry.find(name);
      const isOthers = taken && taken.listed !== 'alias' && !userTools.isDiscovered(name);
      if (isOthers || found.has(name) || userTools.store.records.has(name))
        throw new UserError(`The name ${name} is taken`);
      found.set(name, discovered);
    } catch (error) {
      skipped.push(`Skipped ${join('tools', ...parts)}: ${(error as Error).message}.`);
    }
  }
  userTools.setDiscovered([...found.values()]);
  return [`Discovered ${found.size} tools from filesystem`, ...skipped].join('\n');
}
