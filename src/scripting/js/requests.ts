// What a JavaScript script asks of the main thread; guest/tools.ts is the other end.
import { exactAt } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { andThen, type MaybePromise } from '../../base/waiting.ts';
import type { Hold } from '../../core/budget.ts';
import { type ContentBlock, type ToolResult, textOf } from '../../core/result.ts';
import { shapeOfResult } from '../../core/shape.ts';
import type { ScriptCalls } from '../engine/calls.ts';
import type { HostAnswer } from '../engine/job.ts';
import { asJsonText } from '../source-text.ts';

/** `value` is for `tools.NAME` and `whole` for `mcp.call`. The others are named as in `mcp`. */
export type Verb = 'value' | 'whole' | 'tools' | 'resources' | 'readResource' | 'prompts' | 'getPrompt' | 'result';

/** A result that is more than text. */
export interface Presented {
  value: unknown;
  /** A structured result's text, or else the field that holds it. */
  text?: string;
  textAt?: string;
  /** Only if there are blocks besides text. */
  content?: ContentBlock[];
}

/** A structured result's text mostly repeats it, so a script's memory is spent only on a short one. */
const MAX_REPEATED_LENGTH = 64 * 1024;

function withText(value: unknown, text: string): Presented {
  const textAt = isObject(value) ? Object.keys(value).find((key) => value[key] === text) : undefined;
  return textAt === undefined && text.length <= MAX_REPEATED_LENGTH ? { value, text } : { value, textAt };
}

/** A REST API's failure has its `status` and `headers` as fields. */
function present(result: ToolResult, calls: ScriptCalls): HostAnswer {
  const { content, structuredContent, isError, _meta } = result;
  const text = textOf(result);
  if (isError) {
    const reply = _meta?.['pinion/http'];
    throw Object.assign(
      new Error(text),
      isObject(reply) && { fields: { status: reply.status, headers: reply.headers } },
    );
  }
  const isText = content.every(({ type }) => type === 'text');
  if (isText && structuredContent === undefined) return { failed: false, text, isJson: false };
  const presented =
    structuredContent === undefined ? { value: text } : withText(exactAt(result, 'structuredContent'), text);
  return asJson(isText ? presented : { ...presented, content }, calls);
}

function shapeOfWhole(result: ToolResult, maxLength: number): string {
  return shapeOfResult({ content: [], structuredContent: result }, maxLength);
}

function asJson(value: unknown, calls: ScriptCalls): HostAnswer {
  return { failed: false, text: calls.stringify(value), isJson: true };
}

/** MCP has only strings as a prompt's arguments. */
function asStrings(args: unknown): JsonObject {
  if (!isObject(args)) throw new Error("A prompt's arguments must be one object, as in {key: value}.");
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [name, asJsonText(value)]));
}

function lookUp(verb: string, { key, args = {} }: JsonObject, calls: ScriptCalls): MaybePromise<unknown> {
  if (verb === 'resources' || verb === 'prompts') return calls.list(verb);
  if (verb === 'readResource') return calls.readResource(String(key));
  return verb === 'getPrompt' ? calls.getPrompt(String(key), asStrings(args)) : calls.toolNames();
}

export function answerJs(
  [verb = '', name = '', json = '']: string[],
  calls: ScriptCalls,
  hold: Hold,
): MaybePromise<HostAnswer> {
  const readArguments = (): JsonObject => {
    const args = calls.parseArguments(json, hold);
    if (args) return args;
    throw new Error(`The arguments of ${name} must be one object, as in {key: value}.`);
  };
  if (verb === 'result') return calls.keptResult(String(readArguments().key)).then((result) => present(result, calls));
  if (verb !== 'value' && verb !== 'whole') {
    return andThen(lookUp(verb, readArguments(), calls), (value) => asJson(value, calls));
  }
  let answer: HostAnswer;
  const presentText = (result: ToolResult): string => {
    answer = verb === 'whole' ? asJson(result, calls) : present(result, calls);
    return answer.text;
  };
  const shapeOf = verb === 'whole' ? shapeOfWhole : undefined;
  return andThen(calls.call(name, readArguments, presentText, json, shapeOf), () => answer);
}
