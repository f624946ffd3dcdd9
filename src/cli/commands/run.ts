import { text } from 'node:stream/consumers';
import { UserError } from '../../base/user-error.ts';
import { CallRejected, McpError } from '../../core/errors.ts';
import { textOf } from '../../core/result.ts';
import { type Invocation, ownersContext, print, printJson } from '../command.ts';
import { namedTool } from './named-tool.ts';
import { toolArguments } from './tool-arguments.ts';

export async function run(invocation: Invocation): Promise<number> {
  const { server, tool, name } = await namedTool(invocation);
  const words = invocation.words.slice(1);
  const args = toolArguments(words.join() === '-' ? [await text(process.stdin)] : words, tool.inputSchema);
  try {
    const result = await server.registry.call(name, args, ownersContext(server));
    if (invocation.flags.json) await printJson(result);
    else await print(textOf(result), result.isError ? process.stderr : process.stdout);
    return result.isError ? 1 : 0;
  } catch (error) {
    throw error instanceof CallRejected || error instanceof McpError ? new UserError(error.message) : error;
  } finally {
    await server.stop();
  }
}
