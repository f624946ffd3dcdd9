import { details, parametersOf } from '../../catalog/views.ts';
import { type Invocation, print, printJson } from '../command.ts';
import { printable } from '../table.ts';
import { namedTool } from './named-tool.ts';

export async function info(invocation: Invocation): Promise<number> {
  const { tool } = await namedTool(invocation);
  const parameters = parametersOf(tool).map(
    ({ name, type_name, required, description }) =>
      `  ${name} (${type_name}) [${required ? 'required' : 'optional'}]${description && ` - ${description}`}`,
  );
  const lines = [
    `Tool: ${tool.name}`,
    `Description: ${tool.description}`,
    `Parameters:${parameters.length ? '' : ' none'}`,
  ];
  await (invocation.flags.json
    ? printJson(details(tool, true))
    : print([...lines, ...parameters].map(printable).join('\n')));
  return 0;
}
