// JSON.parse would round long numbers and reorder keys that look like numbers, so values are read from the text.
import { CLOSE, JsonScanner, OPEN_BRACE, OPEN_BRACKET } from '../../base/json-scanner.ts';
import type { Take } from './allowance.ts';

export interface JsonNode {
  /** The value's JSON, as it was written. */
  text: string;
  /** An object's values by key, or an array's by index. */
  members?: Map<string | number, JsonNode>;
}

/** A value's type, by its first character. Any other character starts a number. */
const TYPES: Record<string, string> = {
  '{': 'object',
  '[': 'array',
  '"': 'string',
  t: 'boolean',
  f: 'boolean',
  n: 'null',
};

export const MAX_NESTING = 200;
export const BYTES_PER_VALUE = 100;

export const tooDeep = (): Error => new Error(`the value is nested more than ${MAX_NESTING} deep`);

/** The JSON must be valid. */
export function parseTree(json: string, take?: Take): JsonNode {
  const scanner = new JsonScanner(json);
  const read = (first: number, depth: number): JsonNode => {
    take?.(BYTES_PER_VALUE);
    if (first !== OPEN_BRACKET && first !== OPEN_BRACE) return { text: scanner.token };
    if (depth >= MAX_NESTING) throw tooDeep();
    const { start } = scanner;
    const members: JsonNode['members'] = new Map();
    for (let code = scanner.next(); code !== CLOSE; code = scanner.next()) {
      if (first === OPEN_BRACE) members.set(scanner.string, read(scanner.next(), depth + 1));
      else members.set(members.size, read(code, depth + 1));
    }
    return { text: json.slice(start, scanner.end), members };
  };
  return read(scanner.next(), 0);
}

export function typeOf({ text }: JsonNode): string {
  return TYPES[text[0] as string] ?? 'number';
}

export const excerpt = (text: string): string => JSON.stringify(text.slice(0, 60));
