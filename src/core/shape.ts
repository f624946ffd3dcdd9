// Says in a few words what a value looks like, so that a model can write the script that reads it.
import { isObject, type JsonObject } from '../base/json.ts';
import { parsedSize } from '../base/json-limits.ts';
import { lineAt } from '../base/positions.ts';
import { type ToolResult, textOf } from './result.ts';
import { jsonTypeOf } from './schema.ts';

/** A shape is written to the first of these depths that has room. */
const DEPTHS: readonly number[] = [6, 4, 3, 2, 1];
const MAX_KEYS = 30;
const MAX_KEY_LENGTH = 40;
/** Of a text, to show why it is not JSON. A character may take six bytes there. */
const MAX_START_LENGTH = 60;
/** Of an array's items. */
const SAMPLED = 20;

const keyText = (key: string): string =>
  /^[\w$]{1,40}$/.test(key) ? key : JSON.stringify(key.slice(0, MAX_KEY_LENGTH));

/** The fields of all the objects. One that some lack has a question mark. */
function fieldsOf(objects: JsonObject[], depth: number): string {
  if (depth === 0) return '{…}';
  const keys = [...new Set(objects.flatMap(Object.keys))];
  const fields = keys.slice(0, MAX_KEYS).map((key) => {
    const values = objects.filter((each) => Object.hasOwn(each, key)).map((each) => each[key]);
    return `${keyText(key)}${values.length < objects.length ? '?' : ''}: ${shapeOfAll(values, depth - 1)}`;
  });
  if (keys.length > MAX_KEYS) fields.push(`… ${keys.length - MAX_KEYS} more`);
  return `{${fields.join(', ')}}`;
}

function itemsOf(arrays: unknown[][], depth: number): string {
  const count = arrays.length === 1 ? `${arrays[0]?.length} × ` : '';
  const items = arrays.flatMap((array) => array.slice(0, SAMPLED)).slice(0, SAMPLED);
  if (items.length === 0) return '[]';
  return `[${count}${depth === 0 ? '…' : shapeOfAll(items, depth - 1)}]`;
}

/** One shape for several values that stand in the same place. */
function shapeOfAll(values: unknown[], depth: number): string {
  const shapeOfType = (type: string): string => {
    if (type === 'object') return fieldsOf(values.filter(isObject), depth);
    return type === 'array' ? itemsOf(values.filter(Array.isArray), depth) : type;
  };
  return [...new Set(values.map(jsonTypeOf))].map(shapeOfType).join(' | ');
}

function shapeOf(value: unknown, maxBytes: number): string {
  let shape = '';
  for (const depth of DEPTHS) {
    shape = shapeOfAll([value], depth);
    if (Buffer.byteLength(shape) <= maxBytes) return shape;
  }
  return `${Buffer.from(shape)
    .toString('utf8', 0, maxBytes)
    .replace(/\ufffd$/, '')}…`;
}

function jsonIn(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) && parsedSize(text) < Infinity ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** The shape of what a script gets of a result. `maxBytes` bounds the part that is a type. */
export function shapeOfResult(result: ToolResult, maxBytes: number): string {
  if (result.structuredContent !== undefined) return shapeOf(result.structuredContent, maxBytes);
  const text = textOf(result);
  const json = jsonIn(text);
  if (json !== undefined) return `JSON text (use JSON.parse) of ${shapeOf(json, maxBytes)}`;
  const lines = lineAt(text, text.length - 1);
  const start = text.slice(0, Math.max(0, Math.min(MAX_START_LENGTH, maxBytes / 6))).replace(/\p{Cs}$/u, '');
  return `text of ${lines} ${lines === 1 ? 'line' : 'lines'}: ${JSON.stringify(start)}${start === text ? '' : '…'}`;
}
