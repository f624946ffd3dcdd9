import type { Node, ParseError } from 'jsonc-parser';
import { loadPackage } from '../base/product.ts';
import { UserError } from '../base/user-error.ts';

export interface Jsonc {
  /** `undefined` for an empty file. */
  root: Node | undefined;
  /** The file and line of an offset. */
  at(offset: number): string;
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
  return { root, at };
}

/** The plain value of a node. Of a key that is set twice, the last counts. */
export function jsonValueOf(node: Node): unknown {
  return loadPackage<typeof import('jsonc-parser')>('jsonc-parser').getNodeValue(node);
}
