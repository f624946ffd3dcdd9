import { text } from 'node:stream/consumers';
import { textOf } from '../../core/result.ts';
import type { Invocation } from '../command.ts';
import { print, printJson } from '../command.ts';
import { withNamedTool } from './named-tool.ts';
import { toolArguments } from './tool-arguments.ts';

export function run(invocation: Invocation): Promise<number> {
  return withNamedTool(invocation, async (app, name) => {
    const typed = invocation.words.slice(1);
    const words = typed.join() === '-' ? [await text(process.stdin)] : typed;
    const result = await app.call(name, (tool) => toolArguments(words, tool.inputSchema));
    if (invocation.flags.json) await printJson(result);
    else await print(textOf(result), result.isError ? process.stderr : process.stdout);
    return result.isError ? 1 : 0;
  });
}
