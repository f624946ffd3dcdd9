import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { CallRejected } from '../core/errors.ts';
import type { Registry } from '../core/registry.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult, textOf } from '../core/result.ts';
import { resultFor } from './content.ts';
import { checkHeaderParams } from './headers.ts';
import { CODE, invalidParams, RpcError } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { reportsInvalidArgumentsAsResults } from './revisions.ts';

/** The result as JSON without the braces. */
function fields(result: ToolResult, { revision }: RpcRequest): string {
  const { content, isError, structuredContent, _meta } = result;
  const [block] = content;
  // Hot path: nearly every result is one text, and stringifying a string is far cheaper than walking objects.
  const isBare = (isError ?? structuredContent ?? _meta ?? block?.annotations ?? block?._meta) === undefined;
  if (isBare && content.length === 1 && block?.type === 'text' && structuredContent !== null) {
    return `"content":[{"type":"text","text":${JSON.stringify(block.text)}}]`;
  }
  return JSON.stringify(resultFor(result, revision)).slice(1, -1);
}

function fieldsOrError(result: ToolResult, call: RpcRequest): string {
  if (result.isError) throw new RpcError(CODE.internal, 200, textOf(result));
  return fields(result, call);
}

export function callTool(
  registry: Registry,
  params: JsonObject,
  call: RpcRequest,
  failuresAreErrors: boolean,
): string | Promise<string> {
  const { name } = params;
  const args = params.arguments ?? {};
  if (typeof name !== 'string') throw invalidParams('tools/call needs params.name, a string.');
  if (!isObject(args)) throw invalidParams('params.arguments must be an object.');

  const mirrored = call.exchange.headers?.params;
  const tool = mirrored && registry.find(name);
  if (tool) checkHeaderParams(mirrored, tool, args);

  try {
    const result = registry.call(name, args, call);
    const encode = failuresAreErrors ? fieldsOrError : fields;
    return result instanceof Promise ? result.then((later) => encode(later, call)) : encode(result, call);
  } catch (error) {
    if (!(error instanceof CallRejected)) throw error;
    if (failuresAreErrors && error.kind !== 'forbidden') throw new RpcError(CODE.internal, 200, error.message);
    if (error.kind === 'invalid' && reportsInvalidArgumentsAsResults(call.revision))
      return fields(errorResult(error.message), call);
    throw invalidParams(error.message, error.kind === 'forbidden' ? 403 : 200);
  }
}
