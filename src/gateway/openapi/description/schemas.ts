// Turns the schemas of any version of OpenAPI into plain JSON Schema. Only well-formed keywords are kept, since a host
// refuses its whole list of tools for one that is not.
import { stringifyExactCopies, withBigIntAt } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import type { Documents } from './documents.ts';

/** A request lacks what is `readOnly`, a result what is `writeOnly`, and only a multipart body has files. */
export type Use = 'input' | 'multipart' | 'result';

const MAX_DEPTH = 24;
const TYPES: readonly unknown[] = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
const SUFFIXES: Record<Use, string> = { input: 'Input', multipart: 'Form', result: '' };

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
const isString = (value: unknown): value is string => typeof value === 'string';
const isTrue = (value: unknown): boolean => value === true;

function isPattern(value: unknown): boolean {
  try {
    return isString(value) && new RegExp(value, 'u') !== undefined;
  } catch {
    return false;
  }
}

/** The keywords that pass as they are, each with a check of its value. */
const PLAIN: [keywords: string[], isValid: (value: unknown) => boolean][] = [
  [['description', 'format', 'contentEncoding'], isString],
  [['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'], Number.isFinite],
  [['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties'], isCount],
  [['multipleOf'], (value: unknown): boolean => Number.isFinite(value) && (value as number) > 0],
  [['uniqueItems', 'deprecated'], isTrue],
  [['pattern'], isPattern],
  [['enum'], (value: unknown): boolean => Array.isArray(value) && value.length > 0],
  [['const', 'default'], (): boolean => true],
];
const CHECKS = new Map(PLAIN.flatMap(([keywords, isValid]) => keywords.map((keyword) => [keyword, isValid] as const)));

const STRING: JsonObject = { type: 'string' };

const FILE_OBJECT: JsonObject = {
  type: 'object',
  description: 'Give either data, in base64, or text',
  properties: { data: STRING, text: STRING, filename: STRING, mimeType: STRING },
};

/** For a multipart body whose description names no fields. */
export const OPEN_PARTS_SCHEMA: JsonObject = {
  type: 'object',
  additionalProperties: { anyOf: [STRING, { ...FILE_OBJECT, required: ['filename'] }] },
};

/** What a caller gives for bytes. An image that another tool gave fits it. */
export const FILE_SCHEMA: JsonObject = {
  anyOf: [{ type: 'string', contentEncoding: 'base64', description: 'The bytes, in base64' }, FILE_OBJECT],
};

export function isFile({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return type === 'file' || format === 'binary' || (contentMediaType !== undefined && contentEncoding === undefined);
}

function plainKeywords(given: JsonObject): JsonObject {
  const schema: JsonObject = {};
  const types = [given.type].flat().map((type) => (type === 'file' ? 'string' : String(type).toLowerCase()));
  if (types.length > 0 && types.every((type) => TYPES.includes(type))) {
    schema.type = types.length === 1 ? types[0] : [...new Set(types)];
  }
  for (const keyword in given)
    if (CHECKS.get(keyword)?.(given[keyword])) schema[keyword] = withBigIntAt(given, keyword);
  if (Array.isArray(schema.enum)) schema.enum = [...new Set(schema.enum.map((_, at, all) => withBigIntAt(all, at)))];
  for (const [exclusive, inclusive] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (given[exclusive] !== true || schema[inclusive] === undefined) continue;
    schema[exclusive] = schema[inclusive];
    delete schema[inclusive];
  }
  return schema;
}

function orNull({ description, ...schema }: JsonObject): JsonObject {
  const isComposed = schema.$ref ?? schema.allOf ?? schema.anyOf ?? schema.oneOf;
  if (isComposed || schema.type === undefined) return { description, anyOf: [schema, { type: 'null' }] };
  const values = Array.isArray(schema.enum) ? [...new Set([...schema.enum, null])] : undefined;
  return { description, ...schema, type: [...new Set([schema.type, 'null'].flat())], enum: values };
}

export class Schemas {
  /** The JSON of each shared schema, by name. */
  readonly definitions: Map<string, string> = new Map();
  /** Why references were left open, since this was last emptied. */
  readonly problems: Set<string> = new Set();
  readonly #documents: Documents;
  readonly #names: Record<Use, Map<object, string>> = { input: new Map(), multipart: new Map(), result: new Map() };
  readonly #unconverted: [name: string, schema: JsonObject, use: Use][] = [];

  constructor(documents: Documents) {
    this.#documents = documents;
  }

  /** The schema's top is written out, even if it is a reference. */
  convert(node: unknown, use: Use): JsonObject {
    const { $ref: _, ...siblings } = isObject(node) ? node : {};
    const schema = this.#convert({ ...this.resolve(node), ...siblings }, use, []);
    // A queue, since a chain of references may be longer than the stack is deep.
    for (let next = this.#unconverted.pop(); next; next = this.#unconverted.pop()) {
      this.definitions.set(next[0], stringifyExactCopies(this.#convert(next[1], next[2], [])));
    }
    return schema;
  }

  /** A reference that leads nowhere accepts anything. */
  resolve(node: unknown): JsonObject {
    try {
      return this.#documents.resolve(node);
    } catch (error) {
      this.problems.add((error as Error).message);
      return {};
    }
  }

  /** A schema, and all that it is combined from. */
  branchesOf(node: unknown): JsonObject[] {
    const branches = new Set([this.resolve(node)]);
    for (const { allOf, anyOf, oneOf } of branches) {
      for (const part of [allOf, anyOf, oneOf].flat()) if (part) branches.add(this.resolve(part));
    }
    return [...branches];
  }

  #convert(node: unknown, use: Use, outer: unknown[]): JsonObject {
    if (!isObject(node) || outer.length > MAX_DEPTH || outer.includes(node)) return {};
    if (use === 'multipart' && isFile(node)) return { description: plainKeywords(node).description, ...FILE_SCHEMA };
    const inner = (each: unknown): JsonObject => this.#convert(each, use, [...outer, node]);
    const schema = plainKeywords(node);
    if (isString(node.$ref)) schema.$ref = `#/$defs/${this.#nameOf(node, use)}`;
    for (const keyword of ['allOf', 'anyOf', 'oneOf', 'prefixItems']) {
      const parts = node[keyword];
      if (Array.isArray(parts) && parts.length > 0) schema[keyword] = parts.map(inner);
    }
    if (isObject(node.not)) schema.not = inner(node.not);
    if (node.items !== undefined || [schema.type].flat().includes('array')) schema.items = inner(node.items);
    const { additionalProperties: others } = node;
    if (others !== undefined) schema.additionalProperties = typeof others === 'boolean' ? others : inner(others);
    // The patterns are left out, so what they allow must not be refused.
    if (node.patternProperties) schema.additionalProperties = true;
    Object.assign(schema, this.#properties(node, use, inner));
    return node.nullable === true || node['x-nullable'] === true ? orNull(schema) : schema;
  }

  #properties({ properties, required }: JsonObject, use: Use, inner: (node: unknown) => JsonObject): JsonObject {
    const absent = use === 'result' ? 'writeOnly' : 'readOnly';
    const all = Object.entries(isObject(properties) ? properties : {});
    const isAbsent = (each: unknown): boolean =>
      isObject(each) && (each[absent] ?? this.resolve(each)[absent]) === true;
    const absentNames = all.filter(([, each]) => isAbsent(each)).map(([name]) => name);
    const kept = all.filter(([name]) => !absentNames.includes(name));
    const marked = kept.filter(([, each]) => isObject(each) && each.required === true).map(([name]) => name);
    const names = [required, marked].flat().filter((name) => isString(name) && !absentNames.includes(name));
    return {
      properties: properties ? Object.fromEntries(kept.map(([name, each]) => [name, inner(each)])) : undefined,
      required: names.length > 0 ? [...new Set(names)] : undefined,
    };
  }

  #nameOf(referrer: JsonObject, use: Use): string {
    const target = this.resolve(referrer);
    const known = this.#names[use].get(target);
    if (known) return known;
    const last = (referrer.$ref as string).split('/').at(-1) as string;
    const stem =
      (last.replace(/\.(json|ya?ml)#?$/, '').replace(/[^\w.-]+/g, '_') || 'Type').slice(0, 100) + SUFFIXES[use];
    let name = stem;
    for (let count = 2; this.definitions.has(name); count++) name = `${stem}${count}`;
    this.#names[use].set(target, name);
    this.definitions.set(name, '{}');
    this.#unconverted.push([name, target, use]);
    return name;
  }
}
