// JSON values as Tcl values, and back.

import { keepLongDigits, longDigitsAt } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import { BYTES_PER_VALUE, JSON_LIMITS, MAX_VALUES } from '../../../base/json-limits.ts';
import type { Hold } from '../../../core/budget.ts';
import { type ContainerReader, fromText } from '../../../core/from-text.ts';
import { propertyOf } from '../../../core/schema.ts';
import { MAX_NESTING, tooDeep } from '../../data/json-tree.ts';
import { formatList, inPairs, parseList } from './lists.ts';

export const wrongArguments = (usage: string): Error => new Error(`wrong # args: should be "${usage}"`);

/** An array is a list, an object is a dict, and anything else is its own text. */
export function toTcl(value: unknown, depth: number = 0): string {
  if (typeof value !== 'object' || value === null) return String(value);
  if (depth >= MAX_NESTING) throw tooDeep();
  const textAt = (key: string | number, part: unknown): string => longDigitsAt(value, key) ?? toTcl(part, depth + 1);
  if (Array.isArray(value)) return formatList(value.map((item, index) => textAt(index, item)));
  return formatList(Object.entries(value).flatMap(([key, part]) => [key, textAt(key, part)]));
}

const VALUES_PER_TAKE = 1000;

/** Gives a function to call for each value of a call's arguments, which holds them to a request's limits. */
export function valueCounter(hold: Hold | undefined): () => void {
  let values = 0;
  return (): void => {
    values++;
    if (values > MAX_VALUES) throw new Error(`A call's arguments ${JSON_LIMITS}`);
    if (values % VALUES_PER_TAKE === 0) hold?.take(VALUES_PER_TAKE * BYTES_PER_VALUE);
  };
}

/** Converts a dict to a tool's arguments, typed by its schema. Returns `undefined` if the text is not a dict. */
export function dictToArguments(dict: string, schema: JsonObject, hold?: Hold): JsonObject | undefined {
  const countValue = valueCounter(hold);
  let depth = 0;
  const readContainer: ContainerReader = (text, type, branch, read): unknown => {
    const words = parseList(text, countValue);
    if (words === undefined || (type === 'object' && words.length % 2 !== 0)) return undefined;
    depth++;
    if (depth > MAX_NESTING) throw tooDeep();
    const positional = [branch.prefixItems, branch.items].find(Array.isArray);
    const container =
      type === 'array'
        ? words.map((word, index) => read(word, positional?.[index] ?? branch.items))
        : Object.fromEntries(inPairs(words).map(([key, word]) => [key, read(word, propertyOf(branch, key))]));
    if (type === 'array') for (const [index, word] of words.entries()) keepLongDigits(container, index, word);
    else for (const [key, word] of inPairs(words)) keepLongDigits(container, key, word);
    depth--;
    return container;
  };
  const value = fromText(dict, schema, schema, readContainer);
  return isObject(value) ? value : undefined;
}
