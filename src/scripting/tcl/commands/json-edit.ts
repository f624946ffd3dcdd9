// `json set` and `json unset`. Whatever is not on the path keeps its text, and so its digits and its nulls.
import { excerpt, indexIn, type JsonNode, missingKey } from './json-tree.ts';
import { MAX_NESTING, tooDeep } from './values.ts';

const emptyObject = (): JsonNode => ({ text: '{}', fields: new Map() });

function withItem(node: JsonNode, items: JsonNode[], [key = '', ...rest]: string[], value: string | undefined): string {
  const index = indexIn(items, key);
  const appends = value !== undefined && index === items.length;
  if (items[index] === undefined && !appends) throw missingKey(node, key);
  const texts = items.map(({ text }) => text);
  const changed = edited(items[index] ?? emptyObject(), rest, value);
  texts.splice(index, 1, ...(changed === undefined ? [] : [changed]));
  return `[${texts.join(',')}]`;
}

function withField(node: JsonNode, [key = '', ...rest]: string[], value: string | undefined): string {
  const fields = node.fields as Map<string, JsonNode>;
  // As in `dict unset`, only the last key may be missing.
  if (value === undefined && rest.length > 0 && !fields.has(key)) throw missingKey(node, key);
  const texts = new Map([...fields].map(([name, { text }]) => [name, text]));
  const changed = edited(fields.get(key) ?? emptyObject(), rest, value);
  if (changed === undefined) texts.delete(key);
  else texts.set(key, changed);
  return `{${[...texts].map(([name, text]) => `${JSON.stringify(name)}:${text}`).join(',')}}`;
}

/** The node's JSON with the value at a path. With no value, what is at the path is removed. */
export function edited(node: JsonNode, path: string[], value: string | undefined): string | undefined {
  if (path.length === 0) return value;
  if (path.length > MAX_NESTING) throw tooDeep();
  if (node.items) return withItem(node, node.items, path, value);
  if (node.fields) return withField(node, path, value);
  throw new Error(
    `${excerpt(node.text)} is neither an object nor an array, so it has no key ${excerpt(path[0] ?? '')}`,
  );
}
