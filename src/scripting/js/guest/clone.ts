import { define } from './host.ts';

type Copies = Map<unknown, unknown>;
type ViewClass = new (buffer: unknown, offset: number, length: number) => object;

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const BOXES = [Boolean, Number, String, BigInt];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef, Symbol];
const AS_ASSIGNED = { enumerable: true, writable: true, configurable: true };

function cannotClone(what: string): DOMException {
  return new DOMException(`${what} could not be cloned.`, 'DataCloneError');
}

/** A copy of a value that holds no others. Returns `undefined` for one that may. */
function copyLeaf(value: object, copies: Copies): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (BOXES.some((box) => value instanceof box)) return Object(value.valueOf());
  if (UNCLONEABLE.some((kind) => value instanceof kind)) throw cannotClone(`A ${value.constructor.name}`);
  if (Symbol.iterator in value && 'next' in value) throw cannotClone('An iterator');
  if (!ArrayBuffer.isView(value)) return undefined;
  const length = value instanceof DataView ? value.byteLength : (value as Uint8Array).length;
  return new (value.constructor as ViewClass)(clone(value.buffer, copies), value.byteOffset, length);
}

function emptyLike(value: object): object {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  return value instanceof Error ? new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message) : {};
}

function fill(copy: object, value: object, copies: Copies): void {
  if (copy instanceof Map) {
    for (const [key, each] of value as Map<unknown, unknown>) copy.set(clone(key, copies), clone(each, copies));
  } else if (copy instanceof Set) {
    for (const each of value as Set<unknown>) copy.add(clone(each, copies));
  } else if (value instanceof Error) {
    define(copy, { stack: value.stack });
    if ('cause' in value) define(copy, { cause: clone(value.cause, copies) });
  } else {
    // Assigning would make a key called __proto__ the prototype.
    for (const [key, each] of Object.entries(value)) {
      Object.defineProperty(copy, key, { ...AS_ASSIGNED, value: clone(each, copies) });
    }
  }
}

function clone(value: unknown, copies: Copies): unknown {
  if (typeof value === 'function' || typeof value === 'symbol') throw cannotClone(`A ${typeof value}`);
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  const leaf = isPlain ? undefined : copyLeaf(value, copies);
  const copy = leaf ?? emptyLike(value);
  copies.set(value, copy);
  if (leaf === undefined) fill(copy, value, copies);
  return copy;
}

function structuredClone(value: unknown, { transfer = [] }: { transfer?: ArrayBuffer[] } = {}): unknown {
  const copy = clone(value, new Map());
  for (const buffer of transfer) buffer.transfer(0);
  return copy;
}

define(globalThis, { structuredClone });
