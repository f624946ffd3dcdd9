import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { Flags } from '../../config/settings.ts';
import type { ToolResult } from '../../core/result.ts';
import { textOf } from '../../core/result.ts';
import { importHostConfig } from '../../gateway/import.ts';
import type { Operation } from '../../gateway/management.ts';
import type { McpCommand } from '../../gateway/tools.ts';
import { runMcpCommand } from '../../gateway/tools.ts';
import { importReport } from '../../store/imported.ts';
import { askRunning } from '../../transport/control.ts';
import { type Invocation, print, printJson, withApp } from '../command.ts';

function pairs(given: Flags[string], flag: string, form: string): JsonObject | undefined {
  const split = (text: string): string[] => {
    const [, name, value] = (flag === 'env' ? /^([^=]+)=(.*)$/s : /^([\w-]+)\s*[:=]\s*(.*)$/s).exec(text) ?? [];
    if (name === undefined) throw new UserError(`--${flag} must be like ${form}.`);
    return [name, value as string];
  };
  return given ? Object.fromEntries((given as string[]).map(split)) : undefined;
}

function newServer({ words: [id, name, first, ...args], flags }: Invocation): JsonObject {
  const number = (flag: string): number | undefined => {
    if (flags[flag] !== undefined && !/^\d+$/.test(String(flags[flag])))
      throw new UserError(`--${flag} must be a whole number.`);
    return flags[flag] === undefined ? undefined : Number(flags[flag]);
  };
  const list = (flag: string): string[] | undefined =>
    (flags[flag] as string[] | undefined)?.flatMap((each) => each.split(','));
  const isUrl = /^https?:\/\//i.test(first ?? '');
  if (first === undefined && !flags.url)
    throw new UserError('mcp add needs -- COMMAND, or --url. See pinion mcp add --help.');
  return {
    id,
    name,
    description: flags.description,
    ...(isUrl ? { url: first } : { url: flags.url }),
    ...(first === undefined || isUrl ? {} : { command: first, args, cwd: process.cwd() }),
    env: pairs(flags.env, 'env', 'NAME=VALUE'),
    headers: pairs(flags.header, 'header', '"Name: value"'),
    prefix: flags.prefix,
    allow: list('allow'),
    deny: list('deny'),
    idle_s: number('idle-s'),
    timeout_ms: number('timeout-ms'),
    max_retries: number('max-retries'),
  };
}

/** For when no server is running on the data folder. */
async function runAlone(invocation: Invocation, command: McpCommand): Promise<ToolResult> {
  const result = await withApp(invocation, ({ gateway }) => runMcpCommand(gateway, command));
  if (!result.isError && command.operation.endsWith('connect')) {
    await print('No Pinion is running on this data folder, so that lasted only for this command.', process.stderr);
  }
  return result;
}

export async function mcp(operation: Operation, invocation: Invocation): Promise<number> {
  const { words, flags, settings } = invocation;
  const args = operation === 'add' ? newServer(invocation) : { server_id: words[0], detailed: flags.detailed };
  // Adding and removing reach the other servers through the data folder.
  const answers = await askRunning(settings.dataDir, { operation, args }, operation.endsWith('connect')).catch(
    (error: Error) => {
      throw new UserError(`Cannot ask the servers on ${settings.dataDir}: ${error.message}.`);
    },
  );
  const results = answers.length > 0 ? (answers as ToolResult[]) : [await runAlone(invocation, { operation, args })];
  for (const result of results) {
    if (result.isError) await print(`pinion: ${textOf(result)}`, process.stderr);
    else await (flags.json ? printJson(result.structuredContent) : print(textOf(result)));
  }
  return results.some(({ isError }) => isError) ? 1 : 0;
}

export async function mcpImport(invocation: Invocation): Promise<number> {
  const path = invocation.words[0] as string;
  const imported = await withApp(invocation, ({ gateway }) => importHostConfig(path, gateway.store));
  await (invocation.flags.json
    ? printJson(imported)
    : print(importReport(`${imported.count} servers`, path, imported)));
  return imported.problems.length > 0 ? 1 : 0;
}
