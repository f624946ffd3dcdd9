// tcl-mcp-server's ways to see and call the tools that come from other MCP servers.

import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import type { Registry } from '../core/registry.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult, jsonResult, textOf, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { serverOf } from './filters.ts';
import { summary } from './views.ts';

const DEFAULT_TIMEOUT_MS = 30_000;

interface ExecuteArguments {
  server_id: string;
  tool_name: string;
  params?: JsonObject;
  response_format?: string;
  timeout_ms?: number;
}

const ownName = ({ origin, name }: Tool): string => (origin?.kind === 'mcp' ? origin.name : name);

function inFormat(result: ToolResult, format: string): ToolResult {
  const isLoneText = result.content.length === 1 && result.content[0]?.type === 'text';
  const shown =
    format === 'text' || (format === 'auto' && isLoneText) ? textResult(textOf(result)) : jsonResult(result);
  return { ...shown, isError: result.isError };
}

export function serverTools(registry: Registry): Tool[] {
  const byServer = ({ caller }: CallContext): Map<string, Tool[]> => {
    const groups = new Map<string, Tool[]>();
    for (const tool of registry.visibleTo(caller)) {
      const server = serverOf(tool);
      if (server !== undefined && !groups.get(server)?.push(tool)) groups.set(server, [tool]);
    }
    return groups;
  };

  return [
    {
      name: 'bin__list_xmcp_tools',
      description: 'Lists the tools of other MCP servers, by server.',
      inputSchema: objectOf({ server: field('string', 'Only this server') }),
      annotations: { readOnlyHint: true, openWorldHint: false },
      right: 'basic',
      listed: 'all',
      handler({ server }: { server?: string }, context: CallContext): ToolResult {
        const groups = [...byServer(context)].filter(([id]) => !server || id === server);
        if (groups.length === 0) return textResult('No external MCP tools found.');
        return jsonResult({
          external_mcp_servers: groups.map(([server_id, tools]) => ({
            server_id,
            tool_count: tools.length,
            tools: tools.map((tool) => ({ name: ownName(tool), ...summary(tool, true) })),
          })),
          total_servers: groups.length,
          total_tools: groups.reduce((sum, [, tools]) => sum + tools.length, 0),
        });
      },
    },
    {
      name: 'bin__execute_mcp',
      description: 'Calls a tool of another MCP server.',
      inputSchema: objectOf(
        {
          server_id: field('string', "The server's id"),
          tool_name: field('string', "The tool's name on that server"),
          params: field('object', 'Its arguments'),
          response_format: field('string', 'auto gives a lone text as it is, and anything else as JSON', {
            enum: ['auto', 'json', 'text'],
          }),
          timeout_ms: field('integer', 'Time limit in milliseconds', { minimum: 1, maximum: 2 ** 31 - 1 }),
        },
        ['server_id', 'tool_name'],
      ),
      right: 'basic',
      listed: 'all',
      async handler(args: ExecuteArguments, context: CallContext): Promise<ToolResult> {
        const { server_id, tool_name, params = {}, response_format = 'auto', timeout_ms = DEFAULT_TIMEOUT_MS } = args;
        const tool = byServer(context)
          .get(server_id)
          ?.find((each) => ownName(each) === tool_name);
        const timeout = AbortSignal.timeout(timeout_ms);
        const result = await registry.call(tool?.name ?? `mcp__${server_id}__${tool_name}`, params, {
          caller: context.caller,
          nesting: context.nesting,
          client: context.client,
          signal: AbortSignal.any([context.signal, timeout]),
          progress: context.progress.bind(context),
          log: context.log.bind(context),
        });
        if (timeout.aborted) return errorResult(`Error: The call timed out after ${timeout_ms} ms. Raise timeout_ms.`);
        return inFormat(result, response_format);
      },
    },
  ];
}
