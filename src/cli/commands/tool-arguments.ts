import { keepLongDigits, parseExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { isObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { fromText } from '../../core/from-text.ts';
import { propertiesOf, propertyOf } from '../../core/schema.ts';

const PAIR = /^\s*([\w.-]+)\s*=(.*)$/s;

function tryParseJson(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

/** Converts the text to the type in the tool's schema. A key that it lacks may be a number or a boolean. */
function typedEntry(key: string, text: string, schema: JsonObject): [string, unknown] {
  const property = propertyOf(schema, key);
  const valueSchema = isObject(property) ? property : { type: ['number', 'boolean', 'string'] };
  return [key, fromText(text, valueSchema, schema, tryParseJson)];
}

function typedArguments(pairs: [key: string, text: string][], schema: JsonObject): JsonObject {
  const args = Object.fromEntries(pairs.map(([key, text]) => typedEntry(key, text, schema)));
  for (const [key, text] of pairs) keepLongDigits(args, key, text);
  return args;
}

function splitPair(pair: string): [key: string, text: string] {
  const [, key = '', text = ''] = PAIR.exec(pair) ?? [];
  return [key, text];
}

/**
 * Reads a tool's arguments from the command line: a JSON object, key=value pairs (between commas or as separate words),
 * or else one word as the argument named `value`.
 */
export function toolArguments(words: string[], schema: JsonObject): JsonObject {
  const [first = ''] = words;
  if (words.length <= 1 && first.trim() === '') return {};
  const declared = propertiesOf(schema).map(([name]) => name);
  if (words.every((word) => PAIR.test(word))) {
    // A comma inside a value stays there, unless key=value follows it.
    const pairs = words.length > 1 ? words : first.split(/,(?=\s*[\w.-]+\s*=)/);
    return typedArguments(pairs.map(splitPair), schema);
  }
  if (words.length > 1) throw new UserError('Give the arguments as one quoted JSON object, or as key=value words.');
  const json = tryParseJson(first);
  if (isObject(json)) return json;
  if (first.trimStart().startsWith('{') && !declared.includes('value')) {
    throw new UserError(
      `The arguments are not valid JSON. Quote them for the shell, as in '{"${declared[0] ?? 'key'}": "text"}'.`,
    );
  }
  return typedArguments([['value', first]], schema);
}
