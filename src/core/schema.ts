// Short ways to write and to read JSON Schemas.

import { isObject, type JsonObject, scalarText } from '../base/json.ts';

const MAX_BRANCHES = 200;
const MAX_REFERENCE_LENGTH = 1000;

export function objectOf(properties: Record<string, JsonObject>, required: string[] = []): JsonObject {
  return required.length > 0 ? { type: 'object', properties, required } : { type: 'object', properties };
}

export function field(type: string, description: string, more: JsonObject = {}): JsonObject {
  return { type, description, ...more };
}

export function propertiesOf({ properties }: JsonObject): [name: string, schema: JsonObject][] {
  if (!isObject(properties)) return [];
  return Object.entries(properties).map(([name, each]) => [name, isObject(each) ? each : {}]);
}

/** The schema of one of an object's fields. */
export function propertyOf({ properties, additionalProperties }: JsonObject, name: string): unknown {
  return isObject(properties) && Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
}

/** What a JSON pointer such as `#/$defs/Node` leads to, or `undefined`. */
export function follow(root: JsonObject, reference: string): unknown {
  if (reference.length > MAX_REFERENCE_LENGTH || !/^#(\/|$)/.test(reference)) return undefined;
  let node: unknown = root;
  // Unlike decodeURIComponent, this takes a percent sign that a schema has left as it is.
  for (const part of process.getBuiltinModule('node:querystring').unescape(reference).split('/').slice(1)) {
    const key = part.replaceAll('~1', '/').replaceAll('~0', '~');
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) return undefined;
    node = (node as JsonObject)[key];
  }
  return node;
}

/** A schema, and all that it refers to or is combined from. */
export function branchesOf(schema: unknown, root: JsonObject): JsonObject[] {
  const branches = [schema].filter(isObject);
  for (const branch of branches) {
    if (branches.length > MAX_BRANCHES) break;
    const nested = [follow(root, scalarText(branch.$ref)), branch.anyOf, branch.oneOf, branch.allOf].flat();
    branches.push(...nested.filter(isObject));
  }
  return branches.slice(0, MAX_BRANCHES);
}

export function isRequired({ required }: JsonObject, name: string): boolean {
  return Array.isArray(required) && required.includes(name);
}

export function jsonTypeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
