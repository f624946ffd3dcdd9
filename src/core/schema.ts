// Short ways to write and to read JSON Schemas.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';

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

export function isRequired({ required }: JsonObject, name: string): boolean {
  return Array.isArray(required) && required.includes(name);
}

export function jsonTypeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
