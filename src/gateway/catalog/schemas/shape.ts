// What is true of every object that a schema accepts, however the schema is composed.
import { isObject, type JsonObject } from '../../../base/json.ts';
import { follow } from '../../../core/schema.ts';

/** References may chain or fan out without end. Past these limits, a branch is taken to accept anything. */
const MAX_DEPTH = 32;
const MAX_REFERENCED_LENGTH = 512 * 1024;

export interface Property {
  /** The value fits one of the options. */
  options: JsonObject[];
  /** The value may also be anything at all, in a choice that does not mention the property. */
  isOpen: boolean;
}

export interface Shape {
  properties: Map<string, Property>;
  required: string[];
  /** Whether other properties are refused. */
  isClosed: boolean;
  /** The branches of each `oneOf` and `anyOf`. */
  choices: Shape[][];
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function distinct(schemas: JsonObject[]): JsonObject[] {
  return [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
}

function ownShape({ properties, required, additionalProperties, patternProperties }: JsonObject): Shape {
  const entries = Object.entries(isObject(properties) ? properties : {});
  const propertyOf = (schema: unknown): Property => ({ options: [isObject(schema) ? schema : {}], isOpen: false });
  return {
    properties: new Map(entries.map(([name, schema]) => [name, propertyOf(schema)])),
    required: listOf(required).filter((name) => typeof name === 'string'),
    isClosed: additionalProperties === false && patternProperties === undefined,
    choices: [],
  };
}

/** Each property's name, with what the shapes that mention it say. */
function byName(shapes: Shape[]): Map<string, Property[]> {
  const groups = new Map<string, Property[]>();
  for (const [name, property] of shapes.flatMap(({ properties }) => [...properties])) {
    const group = groups.get(name) ?? [];
    group.push(property);
    groups.set(name, group);
  }
  return groups;
}

const optionsOf = (properties: Property[]): JsonObject[] => distinct(properties.flatMap(({ options }) => options));

function allOfProperties(properties: Property[]): Property {
  const firm = properties.filter(({ isOpen }) => !isOpen);
  if (firm.length === 0) return { options: optionsOf(properties), isOpen: true };
  const parts = distinct(firm.map(({ options }) => (options.length > 1 ? { anyOf: options } : (options[0] ?? {}))));
  if (parts.length === 1) return firm[0] as Property;
  // The type is repeated outside, where hosts and the typing of text look for it.
  const { type } = parts.find((part) => part.type !== undefined && !part.nullable) ?? {};
  return { options: [{ type, allOf: parts }], isOpen: false };
}

function allOf(shapes: Shape[]): Shape {
  return {
    properties: new Map([...byName(shapes)].map(([name, group]) => [name, allOfProperties(group)])),
    required: [...new Set(shapes.flatMap(({ required }) => required))],
    isClosed: shapes.some(({ isClosed }) => isClosed),
    choices: shapes.flatMap(({ choices }) => choices),
  };
}

function anyOf(shapes: Shape[]): Shape {
  const propertyOf = (name: string, group: Property[]): Property => ({
    options: optionsOf(group),
    isOpen: shapes.some(({ properties, isClosed }) => properties.get(name)?.isOpen ?? !isClosed),
  });
  return {
    properties: new Map([...byName(shapes)].map(([name, group]) => [name, propertyOf(name, group)])),
    required: (shapes[0]?.required ?? []).filter((name) => shapes.every(({ required }) => required.includes(name))),
    isClosed: shapes.every(({ isClosed }) => isClosed),
    choices: [shapes],
  };
}

/** Arguments are always an object, so a branch for another type is never the one that fits. */
function mayBeObject(branch: unknown): boolean {
  return isObject(branch) ? [branch.type ?? 'object'].flat().includes('object') : branch !== false;
}

export function shapeOf(root: JsonObject): Shape {
  let referencedLength = 0;
  const visit = (schema: unknown, path: unknown[]): Shape => {
    if (!isObject(schema) || path.includes(schema) || path.length > MAX_DEPTH) return ownShape({});
    const inner = (each: unknown): Shape => visit(each, [...path, schema]);
    const parts = [ownShape(schema), ...listOf(schema.allOf).map(inner)];
    if (typeof schema.$ref === 'string' && referencedLength < MAX_REFERENCED_LENGTH) {
      const target = follow(root, schema.$ref) ?? true;
      referencedLength += JSON.stringify(target)?.length ?? 0;
      parts.push(inner(target));
    }
    for (const choice of [schema.oneOf, schema.anyOf]) {
      const branches = listOf(choice).filter(mayBeObject);
      if (branches.length > 0) parts.push(anyOf(branches.map(inner)));
    }
    return allOf(parts);
  };
  return visit(root, []);
}
