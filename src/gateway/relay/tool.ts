import { stringifyExact, withDigitsOf } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { JsonBytes } from '../../base/json-bytes.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { CallContext } from '../../core/context.ts';
import { CallFailed, McpError } from '../../core/errors.ts';
import { type ContentBlock, failedResult, isBlock, SERVER_ERROR, type ToolResult } from '../../core/result.ts';
import { ACCEPT_ANY, type Tool } from '../../core/tool.ts';
import { parsedOnUse } from '../../protocol/content.ts';
import { CODE } from '../../protocol/jsonrpc.ts';
import { possibleNames, serverPrefix } from '../catalog/names.ts';
import type { ServerTool } from '../catalog/normalize.ts';
import { operationTool } from '../openapi/tool.ts';
import type { Server } from '../server.ts';
import { destinationOf } from '../settings/destination.ts';
import { isVisibleTo } from './apps.ts';
import { type Relink, withPublicLink } from './resource-links.ts';
import type { ResourceRouter } from './resource-router.ts';

/** Errors with these codes are about Pinion's own request, and would mislead the caller about its own. */
const HOP_CODES: readonly number[] = [CODE.headerMismatch, CODE.unsupportedVersion];

/** Content that is not a valid block becomes a text block. */
function asBlock(content: unknown, relink: Relink): ContentBlock {
  if (isBlock(content)) return withPublicLink(content, relink);
  return { type: 'text', text: typeof content === 'string' ? content : stringifyExact(content) };
}

/** Repairs only what would make a client refuse the result. */
function asResult(given: JsonObject, relink: Relink): ToolResult {
  const { content = [], isError, _meta } = given;
  const result = withDigitsOf(given, { ...given });
  if (isError !== undefined) result.isError = Boolean(isError);
  if (_meta !== undefined && !isObject(_meta)) result._meta = undefined;
  // Content stays bytes only if it needs no repair and holds no link.
  if (content instanceof JsonBytes) return parsedOnUse(result);
  result.content = (Array.isArray(content) ? content : [content]).map((item) => asBlock(item, relink));
  return result as unknown as ToolResult;
}

function dataText(data: unknown): string {
  try {
    return data === undefined ? '' : `\n${stringifyExact(data)}`;
  } catch {
    return '\nIts data is nested too deeply to be shown.';
  }
}

/** A script or a command gets the server's error as a result, and an MCP client gets the error itself. */
function asErrorResult(error: unknown): ToolResult {
  if (!(error instanceof McpError) || error.code === CODE.missingCapability) throw error;
  const result = failedResult('server_error', `Error ${error.code}: ${error.message}${dataText(error.data)}`);
  if (HOP_CODES.includes(error.code)) return result;
  return Object.defineProperty(result, SERVER_ERROR, { value: error });
}

const judgedPartsOf = ({ annotations, inputSchema, version }: ServerTool): string =>
  stringifyExact([annotations, inputSchema, version]);

/** A tool that forwards its calls to another server's tool. */
export function relayTool(server: Server, name: string, tool: ServerTool, router: ResourceRouter): Tool<JsonObject> {
  // Only a token with a denial asks for the possible names.
  let names: string[] | undefined;
  const asListedNow = async (context: CallContext): Promise<Tool<JsonObject>> => {
    const listed = await server.backend.listedTool(tool.name, context).catch((error: Error) => {
      throw error instanceof McpError ? error : new CallFailed(error.message, { cause: error });
    });
    return listed && judgedPartsOf(listed) !== judgedPartsOf(tool) ? relayTool(server, name, listed, router) : relayed;
  };
  const plain: Tool<JsonObject> = {
    ...tool,
    name,
    right: 'gateway',
    whyHidden: isVisibleTo('model', tool) ? undefined : "is only for its server's app, as its _meta.ui.visibility says",
    origin: {
      kind: 'member',
      group: server.config.id,
      name: tool.name,
      stableName: serverPrefix(server.config.id) + tool.name,
      destination: (): string => destinationOf(server.config),
      possibleNames(): string[] {
        names ??= possibleNames(server.config, tool.name);
        return names;
      },
    },
    // The server checks its own arguments, so none of its schemas is ever compiled here.
    check: ACCEPT_ANY,
    current: (context: CallContext): MaybePromise<Tool<JsonObject>> =>
      server.backend.isReady && server.tools.get(tool.name) === relayed ? relayed : asListedNow(context),
    handler: (args: JsonObject, context: CallContext): Promise<ToolResult> =>
      server.backend
        .request('tools/call', { name: tool.name, arguments: args }, context, tool)
        .then((result) => asResult(result, router.relinker(server, context.caller)), asErrorResult),
  };
  const relayed = server.config.openapi ? operationTool(plain, tool.name, server.catalogKeeper) : plain;
  return relayed;
}
