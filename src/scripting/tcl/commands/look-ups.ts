// The mcp:: commands that read something other than a tool. Each gives a Tcl value, or with -json MCP's own JSON.
import type { JsonObject } from '../../../base/json.ts';
import { andThen, type MaybePromise } from '../../../base/waiting.ts';
import type { Hold } from '../../../core/budget.ts';
import { type ToolResult, textOf } from '../../../core/result.ts';
import type { ScriptCalls } from '../../engine/calls.ts';
import { noteMedia } from './media.ts';
import { dictToArguments, toTcl, wrongArguments } from './values.ts';

const STRING_VALUES: JsonObject = { type: 'object', additionalProperties: { type: 'string' } };

/** A result as a script gets it. A REST API's status becomes part of the error's code. */
export function present(result: ToolResult, asJson: boolean, calls: ScriptCalls): string {
  if (result.isError) {
    const { status } = (result._meta?.['pinion/http'] ?? {}) as JsonObject;
    throw Object.assign(new Error(textOf(result)), { fields: { status } });
  }
  if (asJson) return calls.stringify(result);
  const text = textOf(result);
  noteMedia(calls, text, result.content);
  return text;
}

export function lookUp(verb: string, given: string[], calls: ScriptCalls, hold: Hold): MaybePromise<string> {
  const asJson = given[0] === '-json';
  const words = asJson ? given.slice(1) : given;
  const [key = '', dict = ''] = words;
  const convert = (value: unknown): string =>
    asJson ? calls.stringify(value) : calls.context.measure(() => toTcl(value));
  const expect = (least: number, most: number, usage: string): void => {
    if (words.length < least || words.length > most) throw wrongArguments(`mcp::${verb} ?-json?${usage}`);
  };
  switch (verb) {
    case 'resources':
    case 'prompts':
      expect(0, 0, '');
      return andThen(calls.list(verb), convert);
    case 'readResource':
      expect(1, 1, ' uri');
      return andThen(calls.readResource(key), (result) => {
        if (asJson) return convert(result);
        const content = (result.contents as unknown[]).map((resource) => ({ type: 'resource', resource }));
        return present({ content }, false, calls);
      });
    case 'getPrompt': {
      expect(1, 2, ' name ?arguments?');
      const args = asJson ? calls.parseArguments(dict, hold) : dictToArguments(dict, STRING_VALUES, hold);
      if (args === undefined)
        throw new Error(`The arguments of ${key} must be ${asJson ? 'a JSON object' : 'a dict'}.`);
      return andThen(calls.getPrompt(key, args), convert);
    }
    default:
      expect(1, 1, ' id');
      return andThen(calls.keptResult(key), (result) => present(result, asJson, calls));
  }
}
