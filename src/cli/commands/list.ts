import { type Filters, filtered } from '../../catalog/filters.ts';
import { summary } from '../../catalog/views.ts';
import { type Invocation, openServer, print, printJson } from '../command.ts';
import { table } from '../table.ts';

export async function list(invocation: Invocation): Promise<number> {
  const { registry, owner, gateway } = await openServer(invocation);
  await gateway.learnCatalogs();
  await gateway.stop();
  const { namespace, filter } = invocation.flags as Filters;
  const tools = filtered(registry.visibleTo(owner), { namespace, filter });
  if (invocation.flags.json || invocation.preset.replaces === 'tcl-mcp-server') {
    await printJson({ tools: tools.map((tool) => summary(tool, false)), count: tools.length });
  } else if (tools.length === 0) await print('No tools match.', process.stderr);
  else await print(table(tools.map(({ name, description }) => [name, description.split(/(?<=\.)\s|\n/)[0] as string])));
  return 0;
}
