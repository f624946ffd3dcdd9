// The tools that find, describe and call other tools.

import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import type { Pipeline } from '../core/pipeline.ts';
import { jsonResult, type ToolResult, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { execTool, inspectTool } from './by-name-tools.ts';
import { type Filters, filtered } from './filters.ts';
import { searchTool } from './search-tool.ts';
import { byServer, namespaces, summary } from './views.ts';

const NO_TOOLS = 'No tools found matching the criteria.';
const READS = { right: 'basic', annotations: { readOnlyHint: true, openWorldHint: false } } as const;

const NAMESPACE: JsonObject = field('string', 'bin, sbin, docs, core, xmcp, user, or user:NAME');
const TEXT_FILTER: JsonObject = field('string', 'Text that the name or description must have');
const LIMIT: JsonObject = field('integer', 'The most to return', { minimum: 0 });

interface ListArguments extends Filters {
  include_schemas?: boolean;
  limit?: number;
  format?: string;
}

export function catalogTools(pipeline: Pipeline, isDropIn: boolean = false): Tool[] {
  const { registry } = pipeline;
  const visible = ({ caller }: CallContext): Tool[] => registry.visibleTo(caller);

  const lists: Tool[] = [
    {
      ...READS,
      name: 'bin__list_xmcp_tools',
      description: 'Lists the tools of other MCP servers, by server.',
      inputSchema: objectOf({ server: field('string', 'Only this server') }),
      listed: 'all',
      handler({ server }: Filters, context: CallContext): ToolResult {
        const tools = filtered(visible(context), { server }).filter(({ origin }) => origin?.kind === 'member');
        return tools.length > 0 ? jsonResult(byServer(tools)) : textResult('No external MCP tools found.');
      },
    },
    searchTool(registry),
    {
      ...READS,
      name: 'bin__list_tools',
      description:
        'Lists all the tools that you may call, listed or not. To find one for a task, use bin__search_tools.',
      inputSchema: objectOf({
        namespace: NAMESPACE,
        server: field('string', 'Only the tools of this MCP server'),
        search: TEXT_FILTER,
        filter: field('string', 'Like search, and * stands for any text'),
        include_schemas: field('boolean', "Adds each tool's inputSchema"),
        limit: LIMIT,
        format: field('string', 'simple gives only the names', { enum: ['detailed', 'simple'] }),
      }),
      handler(args: ListArguments, context: CallContext): ToolResult {
        const found = filtered(visible(context), args);
        const shown = found.slice(0, args.limit);
        if (found.length === 0) return textResult(NO_TOOLS);
        if (args.format === 'simple') return jsonResult(shown.map(({ name }) => name));
        const tools = shown.map((tool) => summary(tool, args.include_schemas ?? false));
        return jsonResult({ tools, count: tools.length, total: found.length });
      },
    },
    {
      ...READS,
      name: 'bin__tcl_tool_list',
      description: 'Lists the names of the tools, one a line.',
      inputSchema: objectOf({ namespace: NAMESPACE, filter: TEXT_FILTER }),
      listed: 'all',
      handler: (args: Filters, context: CallContext): ToolResult =>
        textResult(
          filtered(visible(context), args)
            .map(({ name }) => name)
            .join('\n') || NO_TOOLS,
        ),
    },
    {
      ...READS,
      name: 'bin__list_namespaces',
      description: 'Lists the namespaces, with the number of tools in each.',
      inputSchema: objectOf({}),
      listed: 'all',
      handler: (_: JsonObject, context: CallContext): ToolResult => jsonResult(namespaces(visible(context))),
    },
  ];
  const afterArrivals = (tool: Tool): Tool => ({
    ...tool,
    handler: (args: never, context: CallContext): MaybePromise<ToolResult> =>
      registry.afterArrivals(context.caller, () => tool.handler(args, context)),
  });
  return [execTool(pipeline, isDropIn), inspectTool(pipeline), ...lists.map(afterArrivals)];
}
