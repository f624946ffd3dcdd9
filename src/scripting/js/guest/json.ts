// Values as JSON. JSON.stringify alone would give {} for a Map, a Set, an error or a promise, and throw for a BigInt.
import { ANSWER } from '../protocol.ts';
import { define } from './host.ts';
import { base64Of, blocksToPass, Media } from './media.ts';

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

/** What an error holds besides its name, message and stack. */
export function detailsOf(error: Error): Record<string, unknown> {
  const { name: _name, message: _message, stack: _stack, ...details } = { ...error } as Record<string, unknown>;
  if (error.cause !== undefined) details.cause = error.cause;
  if (error instanceof AggregateError) details.errors = error.errors;
  return details;
}

export function replace(_key: string, value: unknown): unknown {
  if (typeof value !== 'object') return typeof value === 'bigint' ? rawJSON(String(value)) : value;
  if (value === null || Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (value instanceof Map) return fromMap(value);
  if (value instanceof Error) return { ...detailsOf(value), name: value.name, message: value.message };
  if (Symbol.asyncIterator in value)
    throw new TypeError('It holds an async iterator. Use await Array.fromAsync on it.');
  if (value instanceof RegExp) return String(value);
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  return Symbol.iterator in value && !(value instanceof String) ? [...(value as Iterable<unknown>)] : value;
}

function replaceArgument(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const isLost = value === null ? this[key] instanceof Date : typeof value === 'number' && !Number.isFinite(value);
  if (isLost) throw new TypeError(`The argument "${key}" is ${value ?? this[key]}, which JSON cannot hold.`);
  if (typeof value !== 'object') return replace(key, value);
  const base64 = this.encoding === 'base64' ? base64Of(value) : undefined;
  return base64 ?? (value instanceof Media ? blocksToPass(value) : replace(key, value));
}

/** Most arguments and many results are a few strings and numbers, for which a replacer only doubles the time. */
export function isFlat(args: unknown): args is object {
  if (args === null || args === undefined || Object.getPrototypeOf(args) !== Object.prototype) return false;
  for (const key in args) {
    const value = (args as Record<string, unknown>)[key];
    if (typeof value !== 'string' && typeof value !== 'boolean' && !Number.isFinite(value)) return false;
  }
  return true;
}

export function argumentsToJson(args: unknown): string {
  return isFlat(args) ? JSON.stringify(args) : (JSON.stringify(args, replaceArgument) ?? 'null');
}

let allowsPromises = false;

export function withPromisesAllowed(write: () => string): string {
  allowsPromises = true;
  try {
    return write();
  } finally {
    allowsPromises = false;
  }
}

// A forgotten `await` would otherwise give `{}` or `[object Promise]` in silence.
define(Promise.prototype, {
  toJSON(): unknown {
    if (allowsPromises) return this;
    throw new TypeError('It holds a promise. Await it, or use Promise.all on a list of them.');
  },
  toString(): never {
    throw new TypeError('A promise is not text. Await it first.');
  },
});

/** A string as it is, and anything else as JSON. */
export function toText(value: unknown): string {
  if (typeof value === 'object') return JSON.stringify(value, replace);
  if (typeof value === 'function') throw new TypeError('It is a function. Call it, and return what it gives.');
  return String(value).toWellFormed();
}
