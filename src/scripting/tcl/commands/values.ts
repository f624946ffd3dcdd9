// JSON values as Tcl values, and back.

import type { JsonObject } from '../../../base/json.ts';
import { isObject } from '../../../base/json.ts';
import { type ContainerReader, fromText } from '../../../core/from-text.ts';
import { propertyOf } from '../../../core/schema.ts';
import { inPairs } from './answer.ts';
import { formatList, parseList } from './lists.ts';

export const MAX_NESTING = 200;

export const tooDeep = (): Error => new Error(`the value is nested more than ${MAX_NESTING} deep`);

/** An array is a list, an object is a dict, and anything else is its own text. */
export function toTcl(value: unknown, depth: number = 0): string {
  if (typeof value !== 'object' || value === null) return String(value);
  if (depth >= MAX_NESTING) throw tooDeep();
  const parts: unknown[] = Array.isArray(value) ? value : Object.entries(value).flat();
  return formatList(parts.map((part) => toTcl(part, depth + 1)));
}

/** Converts a dict to a tool's arguments, typed by its schema. Returns `undefined` if the text is not a dict. */
export function dictToArguments(dict: string, schema: JsonObject): JsonObject | undefined {
  let depth = 0;
  const readContainer: ContainerReader = (text, type, branch, read): unknown => {
    const words = parseList(text);
    if (words === undefined || (type === 'object' && words.length % 2 !== 0)) return undefined;
    depth++;
    if (depth > MAX_NESTING) throw tooDeep();
    const positional = [branch.prefixItems, branch.items].find(Array.isArray);
    const container =
      type === 'array'
        ? words.map((word, index) => read(word, positional?.[index] ?? branch.items))
        : Object.fromEntries(inPairs(words).map(([key, word]) => [key, read(word, propertyOf(branch, key))]));
    depth--;
    return container;
  };
  const value = fromText(dict, schema, schema, readContainer);
  return isObject(value) ? value : undefined;
}
