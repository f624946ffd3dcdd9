// The tools/call request.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { CallArguments } from '../core/call.ts';
import { CallRejected } from '../core/errors.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult } from '../core/result.ts';
import type { Tool } from '../core/tool.ts';
import { resultFor } from './content.ts';
import { checkHeaderParams } from './headers.ts';
import { invalidParams } from './jsonrpc.ts';
import type { Answer } from './methods.ts';
import type { RpcRequest } from './request.ts';
import type { Revision } from './revisions.ts';
import { reportsInvalidArgumentsAsResults } from './revisions.ts';

/** Makes a client's call. A server can wrap the usual one, to change what its clients get. */
export type ToolCaller = (name: string, args: CallArguments, request: RpcRequest) => MaybePromise<ToolResult>;

/** The result as JSON, without the braces. */
function resultFields(result: ToolResult, revision: Revision): string {
  const { content, isError, structuredContent, _meta } = result;
  const [block] = content;
  // Hot path: nearly every result is one text, and stringifying a string is far cheaper than walking objects.
  const isBare = (isError ?? structuredContent ?? _meta ?? block?.annotations ?? block?._meta) === undefined;
  if (isBare && content.length === 1 && block?.type === 'text' && structuredContent !== null) {
    return `"content":[{"type":"text","text":${JSON.stringify(block.text)}}]`;
  }
  return JSON.stringify(resultFor(result, revision)).slice(1, -1);
}

/** Later revisions give invalid arguments as a result, where a model sees them. Any other failure is thrown on. */
function failureFields(error: unknown, revision: Revision): string {
  const isInvalid = error instanceof CallRejected && error.kind === 'invalid';
  if (!isInvalid || !reportsInvalidArgumentsAsResults(revision)) throw error;
  return resultFields(errorResult(error.message), revision);
}

function argumentsOf(params: JsonObject, { exchange }: RpcRequest): CallArguments {
  const args = params.arguments ?? {};
  if (!isObject(args)) throw invalidParams('params.arguments must be an object.');
  const headers = exchange.headers?.all;
  if (headers === undefined) return args;
  return (tool: Tool): JsonObject => {
    checkHeaderParams(headers, tool, args);
    return args;
  };
}

/** Gives the result as JSON. `end` is the text that closes it in the request's era. */
export function answerToolCall(callTool: ToolCaller, params: JsonObject, request: RpcRequest, end: string): Answer {
  const { name } = params;
  const { revision } = request;
  if (typeof name !== 'string') throw invalidParams('tools/call needs params.name, a string.');
  const args = argumentsOf(params, request);
  try {
    const result = callTool(name, args, request);
    if (!(result instanceof Promise)) return `{${resultFields(result, revision)}${end}`;
    return result.then(
      (later) => request.caller.account.time.afterBreak(() => `{${resultFields(later, revision)}${end}`),
      (error: unknown) => `{${failureFields(error, revision)}${end}`,
    );
  } catch (error) {
    return `{${failureFields(error, revision)}${end}`;
  }
}
