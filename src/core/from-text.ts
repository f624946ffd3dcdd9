// In Tcl and on a command line, every value is text. A tool's schema says what each one stands for.

import { isObject, type JsonObject } from '../base/json.ts';
import { branchesOf, jsonTypeOf } from './schema.ts';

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

/** The values that a branch is limited to, or none if there is no such limit. */
function choicesOf(branch: JsonObject): unknown[] {
  return [branch.enum ?? branch.const ?? []].flat();
}

function typesOf(branch: JsonObject): unknown[] {
  return [branch.type ?? (branch.properties ? 'object' : choicesOf(branch).map(jsonTypeOf))].flat();
}

/** Each type that the branches allow, with the first branch that allows it. */
function allowedTypes(branches: JsonObject[]): Map<unknown, JsonObject> {
  const types = new Map<unknown, JsonObject>();
  for (const branch of branches) {
    for (const type of typesOf(branch)) if (!types.has(type)) types.set(type, branch);
  }
  return types;
}

function takesAnything(branch: JsonObject): boolean {
  const parts = [branch.$ref, branch.anyOf, branch.oneOf, branch.allOf].flat().filter(Boolean);
  return typesOf(branch).length === 0 && (parts.length === 0 || parts.includes(true));
}

export function allowsAsString(branch: JsonObject, text: string): boolean {
  const choices = choicesOf(branch);
  return typesOf(branch).includes('string') && (choices.length === 0 || choices.includes(text));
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
  // Whoever holds a long integer keeps its digits. Any other whole number that would be rounded stays text, to be refused.
  if (/^-?[1-9]\d*$/.test(text) && Number.isFinite(number)) return number;
  const isWhole = type === 'integer' || /^\s*[+-]?\d+\s*$/.test(text);
  const isExact = isWhole ? Number.isSafeInteger(number) : Number.isFinite(number);
  return isExact ? number : undefined;
}

/** Where the text may stay a string, converting it must lose nothing: `03135` is a postcode, and `1.10` a version. */
function readScalarUnlessLossy(text: string, type: string, branches: JsonObject[]): unknown {
  const value = readScalar(text, type);
  const isLossy = value !== undefined && String(value) !== text;
  return isLossy && branches.some((branch) => allowsAsString(branch, text)) ? undefined : value;
}

interface Reading {
  root: JsonObject;
  branches: JsonObject[];
  types: Map<unknown, JsonObject>;
  /** Whether a value of any type may fit. */
  isOpen: boolean;
  /** For each type that exactly one branch describes, that branch. */
  sole: Map<unknown, JsonObject>;
}

/** By schema. Working one out takes longer than a script's whole call does. */
const readings: WeakMap<object, Reading> = new WeakMap();

export function readingOf(schema: unknown, root: JsonObject): Reading {
  const known = isObject(schema) ? readings.get(schema) : undefined;
  if (known?.root === root) return known;
  const branches = branchesOf(schema, root);
  const types = allowedTypes(branches);
  const isOpen = branches.some(takesAnything);
  const isSole = ([type]: [unknown, JsonObject]): boolean =>
    !isOpen && branches.filter((branch) => typesOf(branch).includes(type)).length === 1;
  const reading = { root, branches, types, isOpen, sole: new Map([...types].filter(isSole)) };
  if (isObject(schema)) readings.set(schema, reading);
  return reading;
}

/** Converts text to a type that the schema allows. If none fits it stays text, for validation to report. */
export function fromText(text: string, schema: unknown, root: JsonObject, readContainer: ContainerReader): unknown {
  const { branches, types } = readingOf(schema, root);
  for (const type of PREFERENCE) {
    const branch = types.get(type);
    if (branch === undefined) continue;
    const value =
      type === 'array' || type === 'object'
        ? readContainer(text, type, branch, (inner, innerSchema) => fromText(inner, innerSchema, root, readContainer))
        : readScalarUnlessLossy(text, type, branches);
    if (value !== undefined) return value;
  }
  return text;
}
