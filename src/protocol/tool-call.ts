// The tools/call request.

import { stringifyExact } from '../base/exact-json.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import type { JsonText } from '../base/json-bytes.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { CallArguments } from '../core/call.ts';
import { CallRejected } from '../core/errors.ts';
import { errorResult, SERVER_ERROR, type ToolResult } from '../core/result.ts';
import { type RunView, STARTED_RUN } from '../core/runs.ts';
import type { Tool } from '../core/tool.ts';
import { resultAsBytes, resultFor, withObjectForJson } from './content.ts';
import { checkHeaderParams } from './headers.ts';
import { CODE, invalidParams, type ResultJson } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { MODERN, reportsInvalidArgumentsAsResults } from './revisions.ts';
import { taskOf } from './task.ts';
import { afterOpeningLinks } from './url-elicitation.ts';

/** Makes a client's call. A server can wrap the usual one, to change what its clients get. */
export type ToolCaller = (name: string, args: CallArguments, request: RpcRequest) => MaybePromise<ToolResult>;

/** Gives the text that closes a result in the request's era, with the result's own `_meta` in it. */
export type ResultEnd = (meta?: JsonObject, resultType?: string) => string;

const PLAIN_SHORT_TEXT = /^[ !#-[\]-~]{0,128}$/;

/** Hot path: a short text with nothing to escape is spared a call into V8's runtime. */
function stringJson(text: string): string {
  return PLAIN_SHORT_TEXT.test(text) ? `"${text}"` : JSON.stringify(text);
}

/** Whether the result is one text, and at most says that it is no error. The test allocates nothing. */
function isBareText(result: ToolResult): boolean {
  const { content } = result;
  const block = content[0];
  if (content.length !== 1 || block?.type !== 'text' || typeof block.text !== 'string' || result.isError) return false;
  for (const key in block) if (key !== 'type' && key !== 'text') return false;
  for (const key in result) {
    if (key !== 'content' && key !== 'isError' && result[key as keyof ToolResult] !== undefined) return false;
  }
  return true;
}

/** Gives `undefined` for a result that must be fitted to its revision. */
function quickText(result: ToolResult, end: ResultEnd): JsonText | undefined {
  const bytes = resultAsBytes(result, end);
  if (bytes || !isBareText(result)) return bytes;
  // Hot path: nearly every result is one text, and stringifying a string is far cheaper than walking objects.
  const flag = result.isError === false ? ',"isError":false' : '';
  return `{"content":[{"type":"text","text":${stringJson(result.content[0]?.text as string)}}]${flag}${end()}`;
}

function resultText(result: ToolResult, { revision, host }: RpcRequest, end: ResultEnd): JsonText {
  const quick = host?.needsObjectForJson ? undefined : quickText(result, end);
  if (quick) return quick;
  const run = (result as { [STARTED_RUN]?: RunView })[STARTED_RUN];
  if (run) {
    const task = taskOf(run, revision);
    return JSON.stringify(revision === MODERN ? task : { task }).slice(0, -1) + end(undefined, 'task');
  }
  const serverError = result[SERVER_ERROR];
  if (serverError) throw serverError;
  const fitted = resultFor(result, revision);
  fitted._meta = undefined;
  return stringifyExact(host?.needsObjectForJson ? withObjectForJson(fitted) : fitted).slice(0, -1) + end(result._meta);
}

/** A model must see a denial, so that is a result. So are invalid arguments, in later revisions. The rest is thrown on. */
function failureText(error: unknown, request: RpcRequest, end: ResultEnd): JsonText {
  if (!(error instanceof CallRejected)) throw error;
  const isResult =
    error.kind === 'denied' || (error.kind === 'invalid' && reportsInvalidArgumentsAsResults(request.revision));
  if (!isResult) throw error;
  return resultText(errorResult(error.message), request, end);
}

function argumentsOf(params: JsonObject, { exchange }: RpcRequest): CallArguments {
  const args = params.arguments ?? {};
  if (!isObject(args)) {
    // Thrown in the pipeline, the refusal is recorded.
    return (): never => {
      throw invalidParams('params.arguments must be an object.');
    };
  }
  const headers = exchange.headers?.all;
  if (headers === undefined) return args;
  return (tool: Tool): JsonObject => {
    checkHeaderParams(headers, tool, args);
    return args;
  };
}

function printLater(
  result: Promise<ToolResult>,
  request: RpcRequest,
  end: ResultEnd,
  callAgain: () => MaybePromise<ToolResult>,
): Promise<JsonText> {
  const { revision, caller } = request;
  const print = (later: ToolResult): ResultJson => {
    if (later[SERVER_ERROR]?.code === CODE.urlElicitationRequired && revision === MODERN) {
      return afterOpeningLinks(later, request.work, callAgain).then(print);
    }
    return caller.account.time.afterBreak(() => resultText(later, request, end));
  };
  return result.then(print, (error: unknown) => failureText(error, request, end));
}

export function answerToolCall(
  callTool: ToolCaller,
  params: JsonObject,
  request: RpcRequest,
  end: ResultEnd,
): ResultJson {
  const { name } = params;
  if (typeof name !== 'string') throw invalidParams('tools/call needs params.name, a string.');
  const args = argumentsOf(params, request);
  try {
    const result = callTool(name, args, request);
    if (!(result instanceof Promise)) return resultText(result, request, end);
    return printLater(result, request, end, callTool.bind(undefined, name, args, request));
  } catch (error) {
    return failureText(error, request, end);
  }
}
