import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult, isBlock } from '../core/result.ts';
import type { Tool } from '../core/tool.ts';
import { ACCEPT_ANY } from '../core/tool.ts';
import { CODE } from '../protocol/jsonrpc.ts';
import type { Child } from './child.ts';
import type { ChildTool } from './normalize.ts';

function asResult({ content = [], structuredContent, isError, _meta }: JsonObject): ToolResult {
  const blocks = (Array.isArray(content) ? content : [content]).map((block) =>
    isBlock(block) ? block : { type: 'text', text: typeof block === 'string' ? block : JSON.stringify(block) },
  );
  return {
    content: blocks,
    structuredContent,
    isError: isError ? true : undefined,
    _meta: _meta as JsonObject | undefined,
  };
}

/** A model can act on an error in a result. Only a missing capability is for the client itself. */
function asErrorResult(error: unknown): ToolResult {
  if (!(error instanceof McpError) || error.code === CODE.missingCapability) throw error;
  return errorResult(`Error ${error.code}: ${error.message}`);
}

export function relayTool(child: Child, name: string, tool: ChildTool): Tool<JsonObject> {
  return {
    ...tool,
    name,
    right: 'gateway',
    origin: { kind: 'mcp', server: child.config.id, name: tool.name },
    // The server checks its own arguments, so none of its schemas is ever compiled here.
    check: ACCEPT_ANY,
    handler: (args: JsonObject, context: CallContext): Promise<ToolResult> =>
      child.request('tools/call', { name: tool.name, arguments: args }, context, tool).then(asResult, asErrorResult),
  };
}
