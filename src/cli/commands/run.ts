import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { App } from '../../app/app.ts';
import { callOfFile, SCRIPT_FILE } from '../../app/script-file.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import type { Tool } from '../../core/tool.ts';
import { type Invocation, print, printJson } from '../command.ts';
import { withNamedTool } from './named-tool.ts';
import { toolArguments } from './tool-arguments.ts';

async function readStdin(): Promise<string> {
  const bytes = await buffer(process.stdin);
  if (!isUtf8(bytes)) throw new UserError('The arguments on stdin are not UTF-8. Convert them, as with iconv.');
  return new TextDecoder().decode(bytes);
}

async function printText(result: ToolResult): Promise<void> {
  await print(textOf(result), result.isError ? process.stderr : process.stdout);
  const binary = result.content.filter(({ data, resource }) => data || (isObject(resource) && resource.blob));
  // A result with nothing else says this in its text.
  if (binary.length === 0 || binary.length === result.content.length) return;
  const kinds = [...new Set(binary.map(({ type }) => type))].join(' and ');
  await print(`The result also has binary ${kinds} content. Use --json to get it.`, process.stderr);
}

/** Gives the exit code. */
export async function printResult(result: ToolResult, { flags }: Invocation): Promise<number> {
  await (flags.json ? printJson(result) : printText(result));
  return result.isError ? 1 : 0;
}

/** Another server's tool may have a name that ends as a script's does. */
const namesFile = (word: string): boolean => SCRIPT_FILE.test(word) && (!word.includes('__') || existsSync(word));

/** For the words `TOOL [ARGS…]`, where a script's file may stand for the tool. */
export function withTypedCall(
  invocation: Invocation,
  use: (app: App, name: string, argumentsFor: (tool: Tool) => JsonObject) => Promise<number>,
): Promise<number> {
  const [first = '', ...typed] = invocation.words;
  const file = namesFile(first) ? callOfFile(first, invocation.settings.maxMessageMb) : undefined;
  return withNamedTool({ ...invocation, words: [file?.tool ?? first] }, async (app, name) => {
    const words = typed.join() === '-' ? [await readStdin()] : typed;
    return use(app, name, (tool) => {
      const args = toolArguments(words, tool.inputSchema, invocation.preset);
      if (file && 'script' in args)
        throw new UserError(`The script is in ${first}, so leave out the argument "script".`);
      return file ? { ...args, script: file.script } : args;
    });
  });
}

export function run(invocation: Invocation): Promise<number> {
  return withTypedCall(invocation, async (app, name, args) => printResult(await app.call(name, args), invocation));
}
