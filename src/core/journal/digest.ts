import { longDigitsAt } from '../../base/exact-json.ts';
import { isObject } from '../../base/json.ts';

export function digestOf(text: string): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', text, 'base64url').slice(0, 22);
}

/** A text that is the same for equal values. The order of an object's keys does not count, and every digit does. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((each, index) => longDigitsAt(value, index) ?? canonical(each))}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${longDigitsAt(value, name) ?? canonical(value[name])}`)}}`;
}
