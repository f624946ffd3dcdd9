import { isUtf8 } from 'node:buffer';
import type { Node, ParseError } from 'jsonc-parser';
import { noteDigits } from '../base/exact-json.ts';
import { loadPackage } from '../base/product.ts';
import { UserError } from '../base/user-error.ts';

export interface Jsonc {
  /** `undefined` for an empty file. */
  root: Node | undefined;
  /** The file and line of an offset. */
  at(offset: number): string;
}

/** By root. */
const texts: WeakMap<Node, string> = new WeakMap();

function garbledStrings(node: Node): Node[] {
  if (node.type === 'string') return node.value.includes('\ufffd') ? [node] : [];
  return (node.children ?? []).flatMap(garbledStrings);
}

/** Reads JSON as people save it: with comments, trailing commas or a byte-order mark. */
export function parseJsonc(bytes: Uint8Array, path: string): Jsonc {
  const { parseTree, printParseErrorCode } = loadPackage<typeof import('jsonc-parser')>('jsonc-parser');
  const text = new TextDecoder().decode(bytes);
  const at = (offset: number): string => {
    // Unlike `lineAt`, this counts a lone carriage return as a line break, as the parser does.
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    return `${path}, line ${line}`;
  };
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    throw new UserError(`${at(error.offset)}: this is not JSON in UTF-8 (${printParseErrorCode(error.error)}).`);
  }
  // In a comment, another encoding does no harm.
  const [garbled] = root && !isUtf8(bytes) ? garbledStrings(root) : [];
  if (garbled) throw new UserError(`${at(garbled.offset)}: this is not UTF-8. Save the file in that encoding.`);
  if (root) texts.set(root, text);
  return { root, at };
}

/** A number that stands for a text, as in a command's arguments, must be able to keep its digits. */
function valueWithDigits(node: Node, text: string): unknown {
  if (node.type !== 'array' && node.type !== 'object') return node.value;
  const holder: Record<string | number, unknown> = node.type === 'array' ? [] : Object.create(null);
  for (const [index, child] of (node.children ?? []).entries()) {
    const [key, value] =
      node.type === 'array' ? [index, child] : [child.children?.[0]?.value, child.children?.[1] as Node];
    holder[key] = valueWithDigits(value, text);
    const written = value.type === 'number' ? text.slice(value.offset, value.offset + value.length) : undefined;
    if (written !== undefined && written !== String(value.value)) noteDigits(holder, key, written);
  }
  return holder;
}

/** The plain value of a node. Of a key that is set twice, the last counts. */
export function jsonValueOf(node: Node): unknown {
  let root = node;
  while (root.parent) root = root.parent;
  return valueWithDigits(node, texts.get(root) as string);
}
