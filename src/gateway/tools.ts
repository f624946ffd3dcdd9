import type { JsonObject } from '../base/json.ts';
import type { ToolResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { SERVER_FIELDS } from './format.ts';
import type { Gateway } from './gateway.ts';
import type { Operation } from './management.ts';

const SERVER_ID: JsonObject = field('string', "The server's id");

export async function manage(gateway: Gateway, operation: Operation, args: JsonObject): Promise<ToolResult> {
  return (await import('./management.ts')).OPERATIONS[operation](gateway, args);
}

export function gatewayTools(gateway: Gateway): Tool[] {
  const tool = (operation: Operation, description: string, more: Partial<Tool> = {}): Tool => ({
    name: `sbin__mcp_${operation}`,
    description,
    inputSchema: objectOf({ server_id: SERVER_ID }, ['server_id']),
    right: 'admin',
    handler: (args: JsonObject): Promise<ToolResult> => manage(gateway, operation, args),
    ...more,
  });
  const reads = { annotations: { readOnlyHint: true } };
  return [
    tool('add', 'Adds another MCP server, or replaces the one with that id.', {
      inputSchema: objectOf(SERVER_FIELDS, ['id', 'name']),
    }),
    tool('remove', 'Stops an MCP server and forgets it.', {
      inputSchema: objectOf({ server_id: SERVER_ID, force: { type: 'boolean' } }, ['server_id']),
    }),
    tool('connect', 'Starts an MCP server, or revives one that has failed.'),
    tool('disconnect', 'Stops an MCP server until it is connected again.'),
    tool('ping', 'Asks an MCP server whether it is alive.', reads),
    tool('info', "Shows an MCP server's state, restarts, last error and stderr.", reads),
    tool('list', 'Lists the other MCP servers, with the status of each.', {
      ...reads,
      name: 'bin__mcp_list',
      inputSchema: objectOf({}),
      right: 'basic',
      listed: 'all',
      handler: (): Promise<ToolResult> => manage(gateway, 'list', {}),
    }),
  ];
}
