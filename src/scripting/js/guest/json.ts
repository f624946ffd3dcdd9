// Values as JSON. JSON.stringify alone would give {} for a Map, a Set, an error or a promise, and throw for a BigInt.
import { ANSWER } from '../protocol.ts';

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

function reviveBigInt(_key: string, value: unknown, { source = '' }: { source?: string } = {}): unknown {
  return typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

/** What a text of the host's stands for. An integer that a number cannot hold is a BigInt. */
export function valueIn(kind: number, text: string): unknown {
  if (kind === ANSWER.text) return text;
  return kind === ANSWER.json ? JSON.parse(text) : JSON.parse(text, reviveBigInt);
}

function fromMap(map: Map<unknown, unknown>): unknown {
  const hasPlainKeys = [...map.keys()].every((key) => typeof key === 'string' || typeof key === 'number');
  // A Map may have both 1 and "1", which an object cannot.
  const object = hasPlainKeys ? Object.fromEntries(map as Map<string, unknown>) : {};
  return Object.keys(object).length === map.size ? object : [...map];
}

function replace(_key: string, value: unknown): unknown {
  if (typeof value !== 'object') return typeof value === 'bigint' ? rawJSON(String(value)) : value;
  if (value === null || Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (value instanceof Map) return fromMap(value);
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (value instanceof Promise)
    throw new TypeError('It holds a promise. Await it, or use Promise.all on a list of them.');
  if (value instanceof RegExp) return String(value);
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  return Symbol.iterator in value && !(value instanceof String) ? [...(value as Iterable<unknown>)] : value;
}

function replaceArgument(key: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    throw new TypeError(`The argument "${key}" is ${value}, which JSON cannot hold.`);
  }
  return replace(key, value);
}

/** Most arguments are plain data, for which a replacer only doubles the time. Any other value leaves a trace. */
function plainJson(args: unknown): string | undefined {
  try {
    const json = JSON.stringify(args);
    return json.includes('{}') || json.includes('null') || json.includes('{"0":') ? undefined : json;
  } catch {
    return undefined;
  }
}

export function argumentsToJson(args: unknown): string {
  return plainJson(args) ?? JSON.stringify(args, replaceArgument) ?? 'null';
}

/** A string as it is, and anything else as JSON. */
export function toText(value: unknown): string {
  if (typeof value === 'object') return JSON.stringify(value, replace);
  if (typeof value === 'function') throw new TypeError('It is a function. Call it, and return what it gives.');
  return String(value);
}

/** The same, but it shows what it can of anything. */
export function toLogText(value: unknown): string {
  if (value instanceof Error) return String(value);
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date';
  if (typeof value === 'function') return `[Function ${value.name}]`;
  if (typeof value !== 'object') return String(value);
  // Each is an object on the way down to the present value, with what took its place.
  const path: [original: unknown, replaced: unknown][] = [];
  return JSON.stringify(value, function (this: unknown, key: string, each: unknown): unknown {
    if (typeof each === 'function') return toLogText(each);
    if (typeof each === 'number' && !Number.isFinite(each)) return String(each);
    if (typeof each !== 'object' || each === null) return replace(key, each);
    if (each instanceof Promise) return '[Promise]';
    while (path.length > 0 && path.at(-1)?.[1] !== this) path.pop();
    if (path.some(([original]) => original === each)) return '[Circular]';
    const replaced = replace(key, each);
    path.push([each, replaced]);
    return replaced;
  });
}
