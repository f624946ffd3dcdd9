import { text } from 'node:stream/consumers';
import type { App } from '../../app/app.ts';
import { textOf } from '../../core/result.ts';
import type { Invocation } from '../command.ts';
import { print, printJson } from '../command.ts';
import { withNamedTool } from './named-tool.ts';
import { toolArguments } from './tool-arguments.ts';

/** A call that is interrupted must still leave its line in the audit log. */
function closeOnInterrupt(app: App): void {
  const interrupt = (signal: NodeJS.Signals): void => {
    app.settings.drainS = 0;
    void app.close().finally(() => process.kill(process.pid, signal));
  };
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
}

export function run(invocation: Invocation): Promise<number> {
  return withNamedTool(invocation, async (app, name) => {
    const typed = invocation.words.slice(1);
    const words = typed.join() === '-' ? [await text(process.stdin)] : typed;
    if (app.audit) closeOnInterrupt(app);
    const result = await app.call(name, (tool) => toolArguments(words, tool.inputSchema));
    if (invocation.flags.json) await printJson(result);
    else await print(textOf(result), result.isError ? process.stderr : process.stdout);
    return result.isError ? 1 : 0;
  });
}
