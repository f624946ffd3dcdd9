// Turns what was typed into a form into a call's arguments.
import { digitsOf, isObject, type Json, parseJson, tryJson } from '../client/json.ts';
import type { Field } from './fields.ts';

/** What has been typed into one form. */
export interface Typed {
  /** `texts` and `nulls` name fields by their paths. */
  texts: Json;
  nulls: string[];
  /** All the arguments as one text, which is used in place of the fields while `isJson` is set. */
  json?: string;
  isJson?: boolean;
  /**
   * What was given as JSON and the fields cannot say, by path: a field's value, such as the empty string, or the keys of
   * an object that have no field. The arguments themselves have the empty path.
   */
  exact?: Json;
  /** Something has been typed that was not sent yet. */
  isUnsent?: boolean;
}

export const NOTHING_TYPED: Typed = { texts: {}, nulls: [] };

/** A number field also takes forms such as 007 and .5, which JSON does not. */
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export const textAt = ({ texts }: Typed, path: string): string =>
  Object.hasOwn(texts, path) ? String(texts[path]) : '';

export const hasExact = ({ exact = {} }: Typed, path: string): boolean => Object.hasOwn(exact, path);

export const isText = ({ types }: Field): boolean => types.includes('string');

export const isNumeric = ({ types }: Field): boolean =>
  types.length > 0 && types.every((type) => type === 'integer' || type === 'number');

function isOfType(value: unknown, type: string): boolean {
  const digits = digitsOf(value);
  if (type === 'integer') return digits === undefined ? Number.isInteger(value) : !digits.includes('.');
  if (type === 'number') return digits !== undefined || Number.isFinite(value);
  if (type === 'array') return Array.isArray(value);
  return type === 'object' ? isObject(value) : typeof value === type;
}

/** Where text is allowed, it is a number only if it is exactly how JSON writes one. So 03135 and 1.10 stay text. */
function textOrValue(text: string, { types }: Field): unknown {
  const value = tryJson(text);
  if (value === undefined || (typeof value === 'number' && String(value) !== text)) return text;
  return types.length === 0 || types.some((type) => type !== 'string' && isOfType(value, type)) ? value : text;
}

function valueOfText(text: string, field: Field): unknown {
  if (field.choices) return parseJson(text);
  if (isText(field) || field.types.length === 0) return textOrValue(text, field);
  const value = tryJson(text) ?? (NUMBER.test(text.trim()) ? Number(text) : undefined);
  const isRounded = typeof value === 'number' && tryJson(text) === undefined && Math.abs(value) > 2 ** 53;
  if (!isRounded && field.types.some((type) => isOfType(value, type))) return value;
  const asJson = isNumeric(field) ? '' : ', written as JSON';
  throw new Error(`${field.path} must be of the type ${field.types.join(' or ')}${asJson}.`);
}

function isTouched(field: Field, typed: Typed): boolean {
  if (field.isNullable && typed.nulls.includes(field.path)) return true;
  if (hasExact(typed, field.path)) return true;
  if (field.fields.length > 0) return field.fields.some((inner) => isTouched(inner, typed));
  const text = textAt(typed, field.path);
  // A choice that the tool no longer offers is shown as none.
  return field.choices ? field.choices.some((choice) => JSON.stringify(choice) === text) : text !== '';
}

function valueOfField(field: Field, typed: Typed): unknown {
  if (field.isNullable && typed.nulls.includes(field.path)) return null;
  const exact = hasExact(typed, field.path) ? typed.exact?.[field.path] : undefined;
  if (field.fields.length > 0 && (exact === undefined || isObject(exact)))
    return { ...objectOf(field.fields, typed), ...(exact as Json) };
  if (exact !== undefined) return exact;
  if (isTouched(field, typed)) return valueOfText(textAt(typed, field.path), field);
  if (field.default !== undefined) return field.default;
  if (isText(field) && !field.choices) return '';
  throw new Error(`${field.path} is required.`);
}

function objectOf(fields: Field[], typed: Typed): Json {
  const given = fields.filter((field) => field.isRequired || isTouched(field, typed));
  return Object.fromEntries(given.map((field) => [field.name, valueOfField(field, typed)]));
}

/** An optional field that is empty is left out. Throws an error that names a field which is not valid. */
export function argumentsOf(fields: Field[], typed: Typed): Json {
  if (!typed.isJson) return { ...objectOf(fields, typed), ...(typed.exact?.[''] as Json) };
  const args = tryJson(typed.json ?? '');
  if (isObject(args)) return args;
  throw new Error('The arguments must be a JSON object.');
}

/** What has been typed so far. A text that is not valid stays a text, and a field that is empty is left out. */
export function argumentsSoFar(fields: Field[], typed: Typed, path: string = ''): Json {
  const entries = fields.flatMap((field): [string, unknown][] => {
    try {
      return Object.entries(objectOf([field], typed));
    } catch {
      const value =
        field.fields.length > 0 ? argumentsSoFar(field.fields, typed, field.path) : textAt(typed, field.path);
      return isTouched(field, typed) ? [[field.name, value]] : [];
    }
  });
  return { ...Object.fromEntries(entries), ...(hasExact(typed, path) ? (typed.exact?.[path] as Json) : {}) };
}

/** Fills in the fields so that they give exactly these arguments. */
export function typedFrom(fields: Field[], args: Json): Typed {
  const typed = { texts: Object.create(null) as Json, nulls: [] as string[], exact: Object.create(null) as Json };
  const gives = (field: Field, json: string): boolean => {
    try {
      return isTouched(field, typed) && JSON.stringify(valueOfField(field, typed)) === json;
    } catch {
      return false;
    }
  };
  const fillField = (field: Field, value: unknown): void => {
    const json = JSON.stringify(value);
    if (value === null && field.isNullable) typed.nulls.push(field.path);
    else if (field.fields.length > 0 && isObject(value)) fillObject(field.fields, value, field.path);
    else {
      typed.texts[field.path] = typeof value === 'string' && !field.choices ? value : json;
      // A browser would make a carriage return in a field a newline.
      if (!gives(field, json) || /\r/.test(textAt(typed, field.path))) typed.exact[field.path] = value;
    }
  };
  const fillObject = (inner: Field[], object: Json, path: string): void => {
    const others = Object.entries(object).filter(([key]) => !inner.some(({ name }) => name === key));
    if (others.length > 0 || Object.keys(object).length === 0) typed.exact[path] = Object.fromEntries(others);
    for (const field of inner) if (Object.hasOwn(object, field.name)) fillField(field, object[field.name]);
  };
  fillObject(fields, args, '');
  return typed;
}
