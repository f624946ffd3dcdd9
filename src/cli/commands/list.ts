import type { App } from '../../app/app.ts';
import { log } from '../../base/log.ts';
import { type Filters, filtered } from '../../catalog/filters.ts';
import { loadSignatures } from '../../catalog/lazy.ts';
import { summary } from '../../catalog/views.ts';
import type { Tool } from '../../core/tool.ts';
import { type Invocation, print, printJson, withApp } from '../command.ts';
import { table } from '../table.ts';

const firstSentence = (text: string): string => text.split(/(?<=\.)\s|\n/)[0] as string;

/** The tools that the command's flags choose. */
async function chosenTools({ registry, localCaller, gateway }: App, { flags }: Invocation): Promise<Tool[]> {
  const late = registry.sources.includes(gateway) && (await gateway.learnCatalogs());
  if (late) log('warning', `${late} Try again.`);
  const { namespace, filter } = flags as Filters;
  return filtered(registry.visibleTo(localCaller), { namespace, filter });
}

export function list(invocation: Invocation): Promise<number> {
  return withApp(invocation, async (app) => {
    const tools = await chosenTools(app, invocation);
    if (invocation.flags.json)
      await printJson({ tools: tools.map((tool) => summary(tool, false)), count: tools.length });
    else if (tools.length === 0) await print('No tools match.', process.stderr);
    else await print(table(tools.map(({ name, description }) => [name, firstSentence(description)])));
    return 0;
  });
}

export function types(invocation: Invocation): Promise<number> {
  return withApp(invocation, async (app) => {
    const tools = await chosenTools(app, invocation);
    if (tools.length === 0) await print('No tools match.', process.stderr);
    await print(loadSignatures().declarations(tools));
    return 0;
  });
}
