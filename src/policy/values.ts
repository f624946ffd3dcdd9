// Finds the values in a call's arguments that a rule's `when` names.
import { longDigitsAt } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { propertyOf } from '../core/schema.ts';

export interface Values {
  texts: string[];
  /** False if the texts are not all there is to know: the argument is an object, or a member of a list lacks it. */
  isWhole: boolean;
}

/** A member of an object or a list, and the part of the argument's name that is still to be followed from there. */
type Place = [holder: object, key: string | number, rest: string | undefined];

/** A key may hold dots itself, so each way to read the name counts. */
function placesIn(object: JsonObject, name: string): Place[] {
  const splits = [...name.matchAll(/\./g)].map(
    ({ index }): Place => [object, name.slice(0, index), name.slice(index + 1)],
  );
  return [[object, name, undefined] as Place, ...splits].filter(
    ([, key]) => Object.hasOwn(object, key) && object[key] !== undefined,
  );
}

/** An argument that is left out has its schema's default, which the tool will use. */
function startsOf(args: JsonObject, name: string, schema: JsonObject): Place[] {
  const given = placesIn(args, name);
  if (given.length > 0) return given;
  const [first = ''] = name.split('.');
  const property = args[first] === undefined ? propertyOf(schema, first) : undefined;
  return isObject(property) ? placesIn({ [first]: property.default }, name) : [];
}

/** It keeps a stack of its own, as JSON may nest very deeply. */
export function valuesOf(args: JsonObject, name: string, schema: JsonObject): Values {
  const values: Values = { texts: [], isWhole: true };
  const places = startsOf(args, name, schema);
  // A program that uses the library could pass an object that holds itself.
  const opened = new Set<unknown>();
  for (let place = places.pop(); place; place = places.pop()) {
    const [holder, key, rest] = place;
    const value = (holder as JsonObject)[key];
    if (Array.isArray(value) && value.length === 0 && rest === undefined) values.texts.push('');
    else if (opened.has(value)) values.isWhole = false;
    else if (Array.isArray(value)) {
      opened.add(value);
      for (const index of value.keys()) places.push([value, index, rest]);
    } else if (rest !== undefined) {
      const inner = isObject(value) ? placesIn(value, rest) : [];
      places.push(...inner);
      if (inner.length === 0) values.isWhole = false;
    } else if (isObject(value)) {
      opened.add(value);
      values.isWhole = false;
      for (const field of Object.keys(value)) {
        values.texts.push(field);
        places.push([value, field, undefined]);
      }
    } else values.texts.push(longDigitsAt(holder, key) ?? String(value));
  }
  return values;
}
