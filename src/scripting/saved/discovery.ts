import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { JsonObject } from '../../base/json.ts';
import { messageOf } from '../../base/shortage.ts';
import { UserError } from '../../base/user-error.ts';
import type { Hold } from '../../core/budget.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import { CallFailed } from '../../core/errors.ts';
import { LATEST, type UserToolPath, userToolName, withoutVersion } from '../../core/names.ts';
import { withHelperThread } from '../../core/off-thread.ts';
import type { Right } from '../../core/rights.ts';
import type { Tool } from '../../core/tool.ts';
import type { Language } from '../engine/job.ts';
import { MAX_SCRIPT_BYTES } from '../engine/limits.ts';
import type { RunScript } from '../engine/runner.ts';
import { runAs, scriptTool } from './script-tool.ts';
import type { ReadToolFile, SavedToolServices, ToolFile } from './services.ts';
import { languageOf, parseToolFile } from './tool-file.ts';
import type { ToolVersion } from './user-tools.ts';
import { validateDefinition, validateNamePart, validatePath } from './validation.ts';

const MAX_FILES = 10_000;
/** What a discovered tool holds besides its script. */
const TOOL_BYTES = 2048;

async function namesIn(...path: string[]): Promise<string[]> {
  try {
    return (await readdir(join(...path))).filter((name) => !name.startsWith('.')).sort();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw error;
  }
}

/** Declarations, such as those of `pinion types`, may lie beside the tools. */
const isToolFile = (name: string): boolean => languageOf(name) !== undefined && !/\.d\.ts$/i.test(name);

/** Each file's path under the root, in parts. */
async function toolFiles(root: string): Promise<string[][]> {
  const folders = [['bin'], ['sbin'], ['docs']];
  for (const user of await namesIn(root, 'users')) {
    for (const group of await namesIn(root, 'users', user)) folders.push(['users', user, group]);
  }
  const files: string[][] = [];
  for (const folder of folders) {
    for (const name of await namesIn(root, ...folder)) if (isToolFile(name)) files.push([...folder, name]);
    if (files.length > MAX_FILES)
      throw new UserError(`${root} has more than ${MAX_FILES} tool files. Keep fewer there.`);
  }
  return files;
}

function toolFromFile(root: string, parts: string[], run: RunScript, readFile: ReadToolFile, hold: Hold): ToolVersion {
  const language = languageOf(parts.at(-1) as string) as Language;
  // A file that has gone or is spoilt fails the call, wherever in the pipeline it is read.
  const read = (): ToolFile & ReturnType<typeof parseToolFile> => {
    try {
      const file = readFile(join(root, ...parts), MAX_SCRIPT_BYTES);
      return { ...file, ...parseToolFile(file.text, language) };
    } catch (error) {
      throw new CallFailed(messageOf(error));
    }
  };
  const { definition, version } = read();
  const [top, user = '', group = ''] = parts;
  const name = (parts.at(-1) as string).replace(/\.\w+$/, '');
  const path: UserToolPath | undefined = top === 'users' ? { user, package: group, name, version } : undefined;
  if (path) validatePath(path);
  else validateNamePart('name', name);
  validateDefinition(definition);
  hold.take(TOOL_BYTES + 2 * definition.script.length);

  const fullName = path ? userToolName(path) : `${top}__${name}`;
  const right: Right = top === 'sbin' ? 'admin' : 'basic';
  const description = definition.description || `The script ${parts.join('/')}`;
  // The script is read again for each call, so that an edit needs no new discovery.
  const current = (): Tool<JsonObject> => {
    const { definition: edited, whyNotAdmin } = read();
    const latest = scriptTool(run, fullName, right, { ...definition, description, script: edited.script });
    const trusted = ({ caller }: CallContext): Caller => (whyNotAdmin ? caller.withoutAdmin(whyNotAdmin) : caller);
    return { ...latest, current, handler: (args, context) => runAs(trusted(context), latest, args, context) };
  };
  const tool: Tool<JsonObject> = {
    ...scriptTool(run, fullName, right, { ...definition, description }),
    current,
    handler: async (args, context) => current().handler(args, context),
  };
  return { tool, version: path?.version ?? LATEST };
}

/** Replaces the discovered tools with those now under tools/. Says how many there are, and what was skipped. */
async function discoverNow(services: SavedToolServices, context: CallContext, hold: Hold): Promise<string> {
  const root = resolve('tools');
  const { pipeline, userTools, run } = services;
  const readFile = await services.toolFileReader();
  const found = new Map<string, ToolVersion>();
  const skipped: string[] = [];
  const isTaken = (name: string): boolean => {
    const isAnothers = pipeline.registry.find(name)?.name === name && !userTools.isDiscovered(name);
    return isAnothers || found.has(name) || userTools.isSaved(name);
  };
  userTools.refresh();
  for (const parts of await toolFiles(root)) {
    await context.yield();
    context.signal.throwIfAborted();
    try {
      const discovered = context.measure(() => toolFromFile(root, parts, run, readFile, hold));
      const { name } = discovered.tool;
      if (isTaken(name)) throw new UserError(`The name ${withoutVersion(name)} is taken`);
      found.set(name, discovered);
    } catch (error) {
      skipped.push(`Skipped ${join('tools', ...parts)}: ${(error as Error).message}.`);
    }
  }
  userTools.setDiscovered([...found.values()], hold);
  return [`Discovered ${found.size} tools from filesystem`, ...skipped].join('\n');
}

/** The tools count against the memory of whoever discovered them, until the next discovery. */
export function discover(services: SavedToolServices, context: CallContext): Promise<string> {
  const hold = context.caller.account.openHold();
  return withHelperThread(context, 0, () => discoverNow(services, context, hold)).catch((error: unknown) => {
    hold.release();
    throw error;
  });
}
