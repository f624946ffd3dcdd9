import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult, isBlock } from '../core/result.ts';
import type { Tool } from '../core/tool.ts';
import { ACCEPT_ANY } from '../core/tool.ts';
import { CODE } from '../protocol/jsonrpc.ts';
import type { Child } from './child.ts';
import { possibleNames } from './names.ts';
import type { ChildTool } from './normalize.ts';

/** Content that is not a valid block becomes a text block. */
function asBlock(content: unknown): ToolResult['content'][number] {
  if (isBlock(content)) return content;
  return { type: 'text', text: typeof content === 'string' ? content : JSON.stringify(content) };
}

function asResult({ content = [], structuredContent, isError, _meta }: JsonObject): ToolResult {
  const items = Array.isArray(content) ? content : [content];
  return {
    content: items.map(asBlock),
    structuredContent,
    isError: isError ? true : undefined,
    _meta: _meta as JsonObject | undefined,
  };
}

/** Turns the server's error into a result that a model can read. A missing capability stays a protocol error. */
function asErrorResult(error: unknown): ToolResult {
  if (!(error instanceof McpError) || error.code === CODE.missingCapability) throw error;
  return errorResult(`Error ${error.code}: ${error.message}`);
}

/** A tool that forwards its calls to another server's tool. */
export function relayTool(child: Child, name: string, tool: ChildTool): Tool<JsonObject> {
  // Only a token with a denial asks for these.
  let names: string[] | undefined;
  return {
    ...tool,
    name,
    right: 'gateway',
    origin: {
      kind: 'mcp',
      server: child.config.id,
      name: tool.name,
      possibleNames(): string[] {
        names ??= possibleNames(child.config, tool.name);
        return names;
      },
    },
    // The server checks its own arguments, so none of its schemas is ever compiled here.
    check: ACCEPT_ANY,
    handler: (args: JsonObject, context: CallContext): Promise<ToolResult> =>
      child.request('tools/call', { name: tool.name, arguments: args }, context, tool).then(asResult, asErrorResult),
  };
}
