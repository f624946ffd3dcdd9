// Arguments as models send them. A value is converted only if its schema refuses it, and allows one other reading.
import { parseExact, withDigitsOf } from '../base/exact-json.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { parsedSize } from '../base/json-limits.ts';
import type { CallContext } from './context.ts';
import { allowsAsString, readingOf } from './from-text.ts';
import { isRequired, jsonTypeOf, propertyOf } from './schema.ts';
import type { Tool } from './tool.ts';

const MAX_DEPTH = 8;

interface Conversion {
  tool: Pick<Tool, 'inputSchema' | 'isForgiving'>;
  context: CallContext;
}

function parsed(text: string, context: CallContext): unknown {
  const bytes = parsedSize(text);
  if (bytes === Infinity) return text;
  context.hold(bytes);
  try {
    return parseExact(text);
  } catch {
    return text;
  }
}

function fromJsonText(text: string, schema: unknown, { tool, context }: Conversion): unknown {
  const { types, isOpen } = readingOf(schema, tool.inputSchema);
  if (isOpen || types.size === 0 || types.has('string')) return text;
  const value = parsed(text, context);
  const type = jsonTypeOf(value);
  if (type === 'object' || type === 'array') return types.has(type) ? value : text;
  const isAllowed = types.has(type) || (Number.isSafeInteger(value) && types.has('integer'));
  return tool.isForgiving && isAllowed ? value : text;
}

/** Another tool may refuse an empty value with good reason, as for the filter of what to delete. */
function standsForNothing(value: unknown, schema: unknown, { tool }: Conversion): boolean {
  if (!tool.isForgiving || (value !== null && value !== '')) return false;
  const { branches, types } = readingOf(schema, tool.inputSchema);
  const takesEmpty = (branch: JsonObject): boolean =>
    allowsAsString(branch, '') && !branch.minLength && new RegExp(String(branch.pattern ?? ''), 'u').test('');
  return types.size > 0 && !(value === null ? types.has('null') : branches.some(takesEmpty));
}

/** Gives the holder itself if nothing in it is converted, and never changes it. */
function convertMembers(holder: JsonObject, branch: JsonObject, conversion: Conversion, depth: number): JsonObject {
  const isArray = Array.isArray(holder);
  let copy = holder;
  for (const key of isArray ? holder.keys() : Object.keys(holder)) {
    const schema = isArray ? branch.items : propertyOf(branch, key as string);
    if (!isObject(schema)) continue;
    const isAbsent =
      !isArray && standsForNothing(holder[key], schema, conversion) && !isRequired(branch, key as string);
    const value = isAbsent ? undefined : convert(holder[key], schema, conversion, depth + 1);
    if (value === holder[key]) continue;
    if (copy === holder) copy = withDigitsOf(holder, isArray ? [...holder] : { ...holder }) as JsonObject;
    if (isAbsent) delete copy[key];
    else copy[key] = value;
  }
  return copy;
}

function convert(given: unknown, schema: JsonObject, conversion: Conversion, depth: number): unknown {
  const value = typeof given === 'string' ? fromJsonText(given, schema, conversion) : given;
  if (typeof value !== 'object' || value === null || depth === MAX_DEPTH) return value;
  const branch = readingOf(schema, conversion.tool.inputSchema).sole.get(jsonTypeOf(value));
  if (branch === undefined || branch.patternProperties || branch.prefixItems) return value;
  return convertMembers(value as JsonObject, branch, conversion, depth);
}

export function asMeant(args: JsonObject, tool: Conversion['tool'], context: CallContext): JsonObject {
  return convert(args, tool.inputSchema, { tool, context }, 0) as JsonObject;
}
