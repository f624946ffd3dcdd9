// JSON.parse would round long numbers and reorder keys that look like numbers, so values are read from the text.
import { formatList } from './lists.ts';
import { MAX_NESTING, tooDeep } from './values.ts';

export interface JsonNode {
  /** Its JSON, as it was written. */
  text: string;
  items?: JsonNode[];
  fields?: Map<string, JsonNode>;
}

const TYPES: Record<string, string> = {
  '{': 'object',
  '[': 'array',
  '"': 'string',
  t: 'boolean',
  f: 'boolean',
  n: 'null',
};

export function checkJson(text: string): void {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`invalid JSON: ${(error as Error).message}`);
  }
}

export function parseTree(written: string): JsonNode {
  const source = written.replace(/^\ufeff/, '');
  checkJson(source);
  let at = 0;
  const skipTo = (pattern: RegExp): void => {
    pattern.lastIndex = at;
    at = pattern.exec(source)?.index ?? source.length;
  };
  const [TOKEN, SCALAR_END, STRING_STOP] = [/[^\s,:]/g, /[\s,\]}]/g, /["\\]/g];

  const read = (depth: number): JsonNode | undefined => {
    skipTo(TOKEN);
    const start = at;
    const first = source[at++];
    if (first === ']' || first === '}') return undefined;
    if (first === '"') {
      for (skipTo(STRING_STOP); source[at++] === '\\'; skipTo(STRING_STOP)) at++;
    } else if (first !== '[' && first !== '{') skipTo(SCALAR_END);
    else if (depth >= MAX_NESTING) throw tooDeep();
    else {
      const node: JsonNode = first === '[' ? { text: '', items: [] } : { text: '', fields: new Map() };
      for (let next = read(depth + 1); next; next = read(depth + 1)) {
        node.items?.push(next);
        node.fields?.set(JSON.parse(next.text), read(depth + 1) as JsonNode);
      }
      node.text = source.slice(start, at);
      return node;
    }
    return { text: source.slice(start, at) };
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

/** A key of an object, or an index of an array: 0, end, end-1. */
export function childOf({ items, fields }: JsonNode, key: string): JsonNode | undefined {
  const [, index, end, back = 0] = /^(?:(\d+)|(end)(?:-(\d+))?)$/.exec(key) ?? [];
  return fields?.get(key) ?? items?.[end ? items.length - 1 - Number(back) : Number(index)];
}
