// JSON.parse would round long numbers and reorder keys that look like numbers, so values are read from the text.
import { CLOSE, JsonScanner, OPEN_BRACE, OPEN_BRACKET, STRING } from '../../../base/json-scanner.ts';
import { quote } from './lists.ts';
import { MAX_NESTING, tooDeep } from './values.ts';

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

const CHECK_EVERY_VALUES = 4096;
const SHOWN_KEYS = 20;

/** Returns the JSON without a byte-order mark, or throws if it is not valid. */
export function validJson(written: string): string {
  const json = written.replace(/^\ufeff/, '');
  try {
    JSON.parse(json);
    return json;
  } catch (error) {
    const advice = /\n\[exit code [^\n]*$/.test(json.slice(-4096))
      ? ". A command's output alone is: json get [mcp::call -json shell_run JSON] structuredContent output"
      : '';
    throw new Error(`invalid JSON: ${(error as Error).message}${advice}`);
  }
}

/** Gives a function that goes to the next token. `check` is called now and then, and may throw to stop the work. */
function stepping(scanner: JsonScanner, check: (() => void) | undefined): () => number {
  let values = 0;
  return (): number => {
    if (++values % CHECK_EVERY_VALUES === 0) check?.();
    return scanner.next();
  };
}

export function parseTree(written: string, check?: () => void): JsonNode {
  const json = validJson(written);
  const scanner = new JsonScanner(json);
  const next = stepping(scanner, check);
  const read = (first: number, depth: number): JsonNode => {
    if (first !== OPEN_BRACKET && first !== OPEN_BRACE) return { text: scanner.token };
    if (depth >= MAX_NESTING) throw tooDeep();
    const { start } = scanner;
    const members: JsonNode['members'] = new Map();
    for (let code = next(); code !== CLOSE; code = next()) {
      if (first === OPEN_BRACE) members.set(scanner.string, read(next(), depth + 1));
      else members.set(members.size, read(code, depth + 1));
    }
    return { text: json.slice(start, scanner.end), members };
  };
  return read(next(), 0);
}

/** An array is a list, an object is a dict, and anything else is its own text. The JSON must be valid. */
export function jsonToTcl(json: string, check?: () => void): string {
  const scanner = new JsonScanner(json);
  const next = stepping(scanner, check);
  const readElements = (depth: number): string[] => {
    if (depth >= MAX_NESTING) throw tooDeep();
    const elements: string[] = [];
    for (let code = next(); code !== CLOSE; code = next()) {
      if (code === STRING) elements.push(quote(scanner.string));
      else if (code !== OPEN_BRACKET && code !== OPEN_BRACE) elements.push(scanner.token);
      else {
        const inner = readElements(depth + 1);
        // A list of quoted elements can always be put in braces, so a long one need not be searched.
        elements.push(inner.length === 1 ? quote(inner[0] as string) : `{${inner.join(' ')}}`);
      }
    }
    return elements;
  };
  const first = next();
  if (first === OPEN_BRACKET || first === OPEN_BRACE) return readElements(0).join(' ');
  return first === STRING ? scanner.string : scanner.token;
}

export function typeOf({ text }: JsonNode): string {
  return TYPES[text[0] as string] ?? 'number';
}

/** In an array, a key is an index such as 0, end, end-1 or end+1, and any other text is NaN. */
export function keyIn(node: JsonNode, key: string): string | number {
  if (!node.members || typeOf(node) === 'object') return key;
  const [, index, end, offset = 0] = /^(?:(\d+)|(end)([-+]\d+)?)$/.exec(key) ?? [];
  return end ? node.members.size - 1 + Number(offset) : Number(index);
}

export const excerpt = (text: string): string => JSON.stringify(text.slice(0, 60));

export function missingKey(node: JsonNode, key: string): Error {
  const { members } = node;
  if (!members) return new Error(`no key ${excerpt(key)} in a JSON ${typeOf(node)}`);
  if (typeOf(node) === 'array') return new Error(`no index ${excerpt(key)} in a JSON array of ${members.size}`);
  const known = [...members.keys()].slice(0, SHOWN_KEYS).join(', ');
  return new Error(`no key ${excerpt(key)} in a JSON object with the keys: ${known}`);
}

/** The node's JSON with a value at a path, or none. The node is changed; what is off the path keeps its text. */
export function edited(node: JsonNode, [key, ...rest]: string[], value: string | undefined): string | undefined {
  if (key === undefined) return value;
  if (rest.length >= MAX_NESTING) throw tooDeep();
  const { members, text } = node;
  if (!members) throw new Error(`${excerpt(text)} is neither an object nor an array, so it has no key ${excerpt(key)}`);
  const at = keyIn(node, key);
  const isArray = typeOf(node) === 'array';
  // As in `dict unset`, only the last key may be missing.
  const mayBeMissing = value === undefined ? !isArray && rest.length === 0 : !isArray || at === members.size;
  if (!members.has(at) && !mayBeMissing) throw missingKey(node, key);
  const changed = edited(members.get(at) ?? parseTree('{}'), rest, value);
  if (changed === undefined) members.delete(at);
  else members.set(at, { text: changed });
  const texts = [...members].map(([name, { text }]) => (isArray ? text : `${JSON.stringify(name)}:${text}`));
  return isArray ? `[${texts.join(',')}]` : `{${texts.join(',')}}`;
}
