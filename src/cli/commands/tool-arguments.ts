import type { JsonObject } from '../../base/json.ts';
import { isObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { fromText } from '../../core/from-text.ts';
import { propertiesOf, propertyOf } from '../../core/schema.ts';

const PAIR = /^\s*([\w.-]+)\s*=(.*)$/s;

function asJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The tool's schema types the value. Where it says nothing, a number or a boolean is taken for one. */
function typed(key: string, text: string, schema: JsonObject): [string, unknown] {
  const property = propertyOf(schema, key);
  return [key, fromText(text, isObject(property) ? property : { type: ['number', 'boolean'] }, schema, asJson)];
}

function typedPair(pair: string, schema: JsonObject): [string, unknown] {
  const [, key = '', text = ''] = PAIR.exec(pair) ?? [];
  return typed(key, text, schema);
}

/** A JSON object; or key=value pairs, between commas or as words; or else the value of `value`. */
export function toolArguments(words: string[], schema: JsonObject): JsonObject {
  const [first = ''] = words;
  if (words.length <= 1 && first.trim() === '') return {};
  const declared = propertiesOf(schema).map(([name]) => name);
  if (words.every((word) => PAIR.test(word))) {
    // A comma inside a value stays there, unless key=value follows it.
    const pairs = words.length > 1 ? words : first.split(/,(?=\s*[\w.-]+\s*=)/);
    return Object.fromEntries(pairs.map((pair) => typedPair(pair, schema)));
  }
  if (words.length > 1) throw new UserError('Give the arguments as one quoted JSON object, or as key=value words.');
  const json = asJson(first);
  if (isObject(json)) return json;
  if (first.trimStart().startsWith('{') && !declared.includes('value')) {
    throw new UserError(
      `The arguments are not valid JSON. Quote them for the shell, as in '{"${declared[0] ?? 'key'}": "text"}'.`,
    );
  }
  return Object.fromEntries([typed('value', first, schema)]);
}
