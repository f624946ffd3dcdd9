import { isObject, type JsonObject } from '../../base/json.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { errorResult, type ToolResult } from '../../core/result.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import { checkOfSchema } from '../../core/validation.ts';
import { maySee } from '../access.ts';
import { signInRefusalIn } from '../failure.ts';
import type { Gateway } from '../gateway.ts';
import { executeMcpTool } from '../relay/execute-tool.ts';
import { inPlainWords, SERVER_FIELDS } from '../settings/format.ts';
import type { Operation } from './management.ts';
import { SERVER_DETAILS_SCHEMA, SERVER_LIST_SCHEMA } from './status-schemas.ts';

const SERVER_ID: JsonObject = field('string', "The server's id");
const NEW_SERVER: JsonObject = objectOf(SERVER_FIELDS, ['id', 'name']);

/** What one of the mcp commands asks of a server. */
export interface McpCommand {
  operation: Operation;
  args: JsonObject;
}

/** A command takes no right, since whoever can give one owns the data folder. */
export async function runMcpCommand(gateway: Gateway, { operation, args }: McpCommand): Promise<ToolResult> {
  const { OPERATIONS } = await import('./management.ts');
  try {
    return await OPERATIONS[operation](gateway, args);
  } catch (error) {
    const structuredContent = signInRefusalIn(error as Error) && { needs_sign_in: true };
    return { ...errorResult((error as Error).message), structuredContent };
  }
}

/** Whether a command failed only because its server wants a sign-in, which the result's text says how to make. */
export function needsSignIn({ structuredContent }: ToolResult): boolean {
  return isObject(structuredContent) && structuredContent.needs_sign_in === true;
}

/** A caller sees the servers that it may reach. A caller that may look into any server sees them all. */
async function listFor(caller: Caller, gateway: Gateway): Promise<ToolResult> {
  const { listServers } = await import('./management.ts');
  const seesAll = caller.mayCall({ name: 'sbin__mcp_info', right: 'admin' });
  const servers = gateway.servers.filter((server) => seesAll || maySee(caller, server));
  return listServers(gateway, servers, { detailed: false, callerId: caller.id });
}

export function gatewayTools(gateway: Gateway, pipeline: Pipeline): Tool[] {
  const tool = (operation: Operation, description: string, more: Partial<Tool> = {}): Tool => ({
    name: `sbin__mcp_${operation}`,
    description,
    inputSchema: objectOf({ server_id: SERVER_ID }, ['server_id']),
    right: 'admin',
    handler: async (args: JsonObject): Promise<ToolResult> =>
      (await import('./everywhere.ts')).operateEverywhere(gateway, operation, args),
    ...more,
  });
  const reads = { annotations: { readOnlyHint: true } };
  return [
    tool('add', 'Adds another MCP server, or replaces the one with that id.', {
      inputSchema: NEW_SERVER,
      check(args: JsonObject): string | undefined {
        const problem = checkOfSchema(NEW_SERVER)(args);
        return problem && inPlainWords(problem);
      },
    }),
    tool('remove', 'Stops an MCP server and forgets it.', {
      inputSchema: objectOf({ server_id: SERVER_ID, force: { type: 'boolean' } }, ['server_id']),
    }),
    tool('connect', 'Starts an MCP server, or revives one that has failed.'),
    tool('disconnect', 'Stops an MCP server until it is connected again.'),
    tool('restart', 'Stops an MCP server and starts it again.'),
    tool('disable', 'Switches an MCP server off, and keeps its settings.'),
    tool('enable', 'Switches a disabled MCP server on.'),
    tool('ping', 'Asks an MCP server whether it is alive.', reads),
    tool('info', "Shows an MCP server's state, restarts, last error and stderr.", {
      ...reads,
      outputSchema: SERVER_DETAILS_SCHEMA,
    }),
    tool('list', 'Lists the other MCP servers, with the status of each.', {
      ...reads,
      name: 'bin__mcp_list',
      inputSchema: objectOf({}),
      outputSchema: SERVER_LIST_SCHEMA,
      right: 'basic',
      listed: 'all',
      handler: (_args: JsonObject, { caller }: CallContext): Promise<ToolResult> => listFor(caller, gateway),
    }),
    executeMcpTool(gateway, pipeline),
  ];
}
