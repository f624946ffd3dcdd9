// Calls a server's tool by the server's id and its own name for the tool, as tcl-mcp-server's clients do.

import type { JsonObject } from '../../base/json.ts';
import { CALL_LIMIT_MS } from '../../client/time-limit.ts';
import { refuseIfHidden } from '../../core/authorise.ts';
import type { CallContext } from '../../core/context.ts';
import type { Gate } from '../../core/gate.ts';
import { Notices } from '../../core/notices.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { failedResult, jsonResult, type ToolResult, textOf, textResult } from '../../core/result.ts';
import { asJson } from '../../core/result-as-json.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import { WorkClock } from '../../core/work-clock.ts';
import { mayStart } from '../access.ts';
import { couldHave, namesLike, serverPrefix } from '../catalog/names.ts';
import { askAboutName, mayHaveMore } from '../catalog/rechecks.ts';
import type { Gateway } from '../gateway.ts';

interface Arguments {
  server_id: string;
  tool_name: string;
  params?: JsonObject;
  response_format?: string;
  timeout_ms?: number;
}

function inFormat(result: ToolResult, format: string, isForClient: boolean): ToolResult {
  const isLoneText = result.content.length === 1 && result.content[0]?.type === 'text';
  if (format === 'auto' && !isLoneText) return asJson(result, isForClient, true);
  return { ...(format === 'json' ? jsonResult(result) : textResult(textOf(result))), isError: result.isError };
}

/** The tool's name here, which for a server that has never run is known only once it has. */
async function publicName(
  gateway: Gateway,
  { server_id, tool_name }: Arguments,
  context: CallContext,
  gate?: Gate,
): Promise<string> {
  const server = gateway.find(server_id);
  const usualName = serverPrefix(server_id) + tool_name;
  if (server === undefined || server.config.disabled) return usualName;
  const denial = gate?.rules.denialByName(context.caller, namesLike(server.config, usualName));
  if (!server.tools.has(tool_name) && !denial && mayStart(context.caller, server)) {
    if (!server.catalog) await server.backend.start(context);
    else if (mayHaveMore(server, true)) await askAboutName(server, true);
  }
  // A caller that may not start the server is refused under the name that the tool would have.
  const prefixed = (server.config.prefix ?? '') + tool_name;
  if (!server.catalog && server.config.prefix && couldHave(server.config, prefixed)) return prefixed;
  return server.tools.get(tool_name)?.name ?? usualName;
}

export function executeMcpTool(gateway: Gateway, pipeline: Pipeline): Tool<Arguments> {
  return {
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
    delegates: true,
    async handler(args: Arguments, context: CallContext): Promise<ToolResult> {
      const { params = {}, response_format = 'auto', timeout_ms = CALL_LIMIT_MS } = args;
      const clock = new WorkClock(performance.now() + timeout_ms, context.clock);
      const relayed = context.child({ clock });
      const argumentsFor = (tool: Tool): JsonObject => {
        refuseIfHidden(tool);
        return params;
      };
      const relay = async (): Promise<ToolResult> =>
        pipeline.callTool(await publicName(gateway, args, relayed, pipeline.gate), argumentsFor, relayed);
      const result = await clock.limit(relay()).finally(() => relayed.cancel());
      if (result)
        return new Notices()
          .collect(result)
          .addTo(inFormat(result, response_format, !context.nesting && !!context.client));
      return failedResult('timeout', `Error: The call timed out after ${timeout_ms} ms. Raise timeout_ms.`);
    },
  };
}
