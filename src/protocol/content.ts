// Converts a tool's results to the forms that the caller's protocol revision knows.

import { exactAt, parseExact, stringifyExact, withDigitsOf } from '../base/exact-json.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { JsonBytes } from '../base/json-bytes.ts';
import type { ContentBlock, ToolResult } from '../core/result.ts';
import { MODERN, type Revision } from './revisions.ts';

const BLOCKS_SINCE: ReadonlyMap<string, Revision> = new Map([
  ['text', '2024-11-05'],
  ['image', '2024-11-05'],
  ['resource', '2024-11-05'],
  ['audio', '2025-03-26'],
  ['resource_link', '2025-06-18'],
]);

/** A kind of block that the revision lacks becomes JSON text, without its data. */
export function blockFor(block: ContentBlock, revision: Revision): ContentBlock {
  const since = BLOCKS_SINCE.get(block.type);
  if (since !== undefined && revision >= since) return block;
  return { type: 'text', text: stringifyExact({ ...block, data: undefined }) };
}

export function outputSchemaFor(schema: JsonObject | undefined, revision: Revision): JsonObject | undefined {
  return revision === MODERN || (revision >= '2025-06-18' && schema?.type === 'object') ? schema : undefined;
}

/**
 * A structured object goes to every revision: a caller that names none is assumed to be old but may not be, and old
 * clients ignore the field.
 */
export function resultFor(result: ToolResult, revision: Revision): ToolResult {
  const { structuredContent } = result;
  const content = result.content.map((block) => blockFor(block, revision));
  if (structuredContent === undefined || revision === MODERN) return { ...result, content };
  if (content.length === 0) content.push({ type: 'text', text: stringifyExact(exactAt(result, 'structuredContent')) });
  return { ...result, content, structuredContent: isObject(structuredContent) ? structuredContent : undefined };
}

function isJsonButNoObject(text: string): boolean {
  try {
    return !/^\s*\{/.test(text) && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

/** For a host that would otherwise make a `structuredContent` of its own, and reject it. */
export function withObjectForJson(result: ToolResult): ToolResult {
  const text = result.content[0]?.text;
  const needsObject = result.structuredContent === undefined && text !== undefined && isJsonButNoObject(text);
  return needsObject ? { ...result, structuredContent: { text } } : result;
}

/** Holds the members of a result that nothing has read yet. The key is not enumerable, so a copy lacks it. */
const UNREAD: unique symbol = Symbol('unread members');

type LazyResult = ToolResult & { [UNREAD]?: Map<string, JsonBytes> };

/** Makes an ordinary result of one whose bulk is `JsonBytes`: the first use of such a member parses them all. */
export function parsedOnUse(result: JsonObject): ToolResult {
  const unread = new Map<string, JsonBytes>();
  const parse = (): JsonObject => {
    for (const [key, bytes] of unread) {
      Object.defineProperty(result, key, { value: parseExact(bytes.toString()), writable: true });
    }
    unread.clear();
    return result;
  };
  for (const [key, value] of Object.entries(result)) {
    if (!(value instanceof JsonBytes)) continue;
    unread.set(key, value);
    Object.defineProperty(result, key, { get: () => parse()[key], set: (next) => Reflect.set(parse(), key, next) });
  }
  return Object.defineProperty(result, UNREAD, { value: unread }) as unknown as ToolResult;
}

/** The JSON of a result whose bulk is unread, which suits every revision. `end` closes it, and writes its `_meta`. */
export function resultAsBytes(result: LazyResult, end: (meta?: JsonObject) => string): JsonBytes | undefined {
  const unread = result[UNREAD];
  if (!unread?.size) return undefined;
  const bulk = [...unread].flatMap(([key, bytes], index) => [`${index === 0 ? '{' : ','}"${key}":`, bytes]);
  const keys = Object.keys(result).filter((key) => key !== '_meta' && !unread.has(key));
  const others = Object.fromEntries(keys.map((key) => [key, result[key as keyof ToolResult]]));
  const members = stringifyExact(withDigitsOf(result, others)).slice(1, -1);
  return JsonBytes.join([...bulk, members && `,${members}`, end(result._meta)]);
}
