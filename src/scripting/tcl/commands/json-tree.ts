// JSON.parse would round long numbers and reorder keys that look like numbers, so values are read from the text.
import { formatList } from './lists.ts';
import { MAX_NESTING, tooDeep } from './values.ts';

export interface JsonNode {
  /** Its JSON, as it was written. */
  text: string;
  items?: JsonNode[];
  fields?: Map<string, JsonNode>;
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

/** The text is known to be valid JSON, so commas and colons are skipped like spaces. */
const TOKEN_START = /[^\s,:]/g;
const SCALAR_END = /[\s,\]}]/g;
const QUOTE_OR_BACKSLASH = /["\\]/g;

const CHECK_EVERY_VALUES = 4096;

export function checkJson(text: string): void {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`invalid JSON: ${(error as Error).message}`);
  }
}

/** `check` is called now and then, and may throw to stop the work. */
export function parseTree(written: string, check?: () => void): JsonNode {
  const source = written.replace(/^\ufeff/, '');
  checkJson(source);
  let at = 0;
  let values = 0;
  const skipTo = (pattern: RegExp): void => {
    pattern.lastIndex = at;
    at = pattern.exec(source)?.index ?? source.length;
  };

  const skipRestOfString = (): void => {
    skipTo(QUOTE_OR_BACKSLASH);
    while (source[at] === '\\') {
      at += 2;
      skipTo(QUOTE_OR_BACKSLASH);
    }
    at++;
  };

  /** Reads the next value. Returns `undefined` at the end of an array or an object. */
  const read = (depth: number): JsonNode | undefined => {
    values++;
    if (values % CHECK_EVERY_VALUES === 0) check?.();
    skipTo(TOKEN_START);
    const start = at;
    const first = source[start];
    at++;
    if (first === ']' || first === '}') return undefined;
    if (first === '[' || first === '{') return readContainer(start, depth);
    if (first === '"') skipRestOfString();
    else skipTo(SCALAR_END);
    return { text: source.slice(start, at) };
  };

  const readContainer = (start: number, depth: number): JsonNode => {
    if (depth >= MAX_NESTING) throw tooDeep();
    const node: JsonNode = source[start] === '[' ? { text: '', items: [] } : { text: '', fields: new Map() };
    let next = read(depth + 1);
    while (next) {
      if (node.fields) {
        const key = JSON.parse(next.text);
        const value = read(depth + 1) as JsonNode;
        node.fields.set(key, value);
      } else {
        node.items?.push(next);
      }
      next = read(depth + 1);
    }
    node.text = source.slice(start, at);
    return node;
  };

  return read(0) as JsonNode;
}

export function typeOf({ text }: JsonNode): string {
  return TYPES[text[0] as string] ?? 'number';
}

export function nodeToTcl({ text, items, fields }: JsonNode): string {
  if (items) return formatList(items.map(nodeToTcl));
  if (fields) return formatList([...fields].flatMap(([key, node]) => [key, nodeToTcl(node)]));
  return text[0] === '"' ? JSON.parse(text) : text;
}

/** Looks up an object's key, or an array's index (0, end, end-1). Returns `undefined` if there is none. */
export function childOf({ items, fields }: JsonNode, key: string): JsonNode | undefined {
  if (!items) return fields?.get(key);
  const [, index, end, back = 0] = /^(?:(\d+)|(end)(?:-(\d+))?)$/.exec(key) ?? [];
  return items[end ? items.length - 1 - Number(back) : Number(index)];
}
