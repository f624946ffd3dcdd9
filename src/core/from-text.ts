// In Tcl and on a command line, every value is text. A tool's schema says what each one stands for.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { jsonTypeOf } from './schema.ts';

const MAX_BRANCHES = 200;
const NUMBER = /^\s*([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|0x[\da-f]+)\s*$/i;
/** Where a schema allows several types, the text is the first of these that it can be. */
const PREFERENCE: string[] = ['null', 'integer', 'number', 'boolean', 'string', 'object', 'array'];

/** Reads text as an array or an object, or returns `undefined` if it is not one. `read` converts the values inside. */
export type ContainerReader = (
  text: string,
  type: 'array' | 'object',
  schema: JsonObject,
  read: (text: string, schema: unknown) => unknown,
) => unknown;

function resolveRef(reference: unknown, root: JsonObject): unknown {
  if (typeof reference !== 'string' || !reference.startsWith('#')) return undefined;
  const keys = reference.split('/').slice(1);
  return keys.reduce<unknown>((at, key) => (at as JsonObject | undefined)?.[key], root);
}

/** Each type that a schema allows, with the part of the schema that allows it. */
function allowedTypes(schema: unknown, root: JsonObject): Map<unknown, JsonObject> {
  const types = new Map<unknown, JsonObject>();
  const branches = [schema];
  for (const branch of branches) {
    if (!isObject(branch) || branches.length > MAX_BRANCHES) continue;
    const implied = branch.properties ? 'object' : [branch.enum ?? branch.const ?? []].flat().map(jsonTypeOf);
    for (const type of [branch.type ?? implied].flat()) {
      if (!types.has(type)) types.set(type, branch);
    }
    const nested = [resolveRef(branch.$ref, root), branch.anyOf, branch.oneOf, branch.allOf].flat();
    branches.push(...nested.filter(isObject));
  }
  return types;
}

/** Returns `undefined` if the text is not of that type. */
function readScalar(text: string, type: string): unknown {
  if (type === 'string') return text;
  if (type === 'null') return text === 'null' ? null : undefined;
  if (type === 'boolean') {
    if (/^(1|true|yes|on)$/i.test(text)) return true;
    return /^(0|false|no|off)$/i.test(text) ? false : undefined;
  }
  const number = NUMBER.test(text) ? Number(text) : Number.NaN;
  // A whole number that would be rounded stays text, to be refused.
  const isWhole = type === 'integer' || /^\s*[+-]?\d+\s*$/.test(text);
  const isExact = isWhole ? Number.isSafeInteger(number) : Number.isFinite(number);
  return isExact ? number : undefined;
}

/** Converts text to a type that the schema allows. If none fits it stays text, for validation to report. */
export function fromText(text: string, schema: unknown, root: JsonObject, readContainer: ContainerReader): unknown {
  const types = allowedTypes(schema, root);
  for (const type of PREFERENCE) {
    const branch = types.get(type);
    if (branch === undefined) continue;
    const value =
      type === 'array' || type === 'object'
        ? readContainer(text, type, branch, (inner, innerSchema) => fromText(inner, innerSchema, root, readContainer))
        : readScalar(text, type);
    if (value !== undefined) return value;
  }
  return text;
}
