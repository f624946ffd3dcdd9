// What a script returns, as text and as the blocks that follow the text.
import type { Block } from '../globals.d.ts';
import { isFlat, replace, toText } from './json.ts';
import { dataOf, isBinary, Media } from './media.ts';
import { contentOf } from './results.ts';

interface Output {
  text: string;
  blocks?: Block[];
}

const RESULT_KEYS = ['content', 'isError', '_meta'];

const isText = (block: Block): boolean => block.type === 'text';

function isBlock(value: unknown): value is Block {
  const { type, text, uri, resource } = (value ?? {}) as Block;
  if (type === 'resource') return typeof resource?.uri === 'string';
  return type === 'text'
    ? typeof text === 'string'
    : type === 'resource_link'
      ? typeof uri === 'string'
      : isBinary(value);
}

/** Returns `undefined` if the value has anything that blocks cannot hold. */
function asBlocks(value: unknown): Block[] | undefined {
  if (typeof value === 'string') return contentOf(value) ?? [{ type: 'text', text: value }];
  if (value instanceof Media) return value.content;
  const { type, content, isError } = (value ?? {}) as Block;
  if (type !== undefined && isBlock(value)) return [value];
  if (!Array.isArray(content) || isError || !content.every(isBlock)) return undefined;
  return Object.keys(value as object).every((key) => RESULT_KEYS.includes(key)) ? content : undefined;
}

/** A list of strings is data, wherever they came from. */
function listAsBlocks(list: unknown[]): Block[] | undefined {
  if (list.every((item) => typeof item === 'string') || !list.every(asBlocks)) return undefined;
  return list.flatMap((item) => asBlocks(item) as Block[]);
}

/** In the JSON, a name such as `[image 1]` takes the place of each block of bytes. */
function withMediaLifted(value: unknown): Output {
  let blocks: Block[] | undefined;
  let names: Map<unknown, string> | undefined;
  const lift = (block: Block): string => {
    blocks ??= [];
    names ??= new Map();
    const key = dataOf(block) ?? block;
    if (!names.has(key)) names.set(key, `[${block.type} ${blocks.push(block)}]`);
    return names.get(key) as string;
  };
  const text = JSON.stringify(value, (key: string, each: Block): unknown => {
    if (typeof each === 'string' || typeof each === 'number') return each;
    if (typeof each !== 'object' || each === null) return replace(key, each);
    if (each.type !== undefined && isBinary(each)) return lift(each);
    if (typeof each.blob === 'string' && typeof each.uri === 'string') {
      return lift({ type: 'resource', resource: each as unknown as Block['resource'] });
    }
    const parts = contentOf(each)?.map((block) => (isText(block) ? block.text : lift(block)));
    return parts && each instanceof Media ? parts.join('\n') : replace(key, each);
  });
  return { text, blocks };
}

export function outputOf(value: unknown): Output {
  if (isFlat(value) && !('type' in value || 'blob' in value || contentOf(value)))
    return { text: JSON.stringify(value) };
  const blocks = Array.isArray(value) ? listAsBlocks(value) : asBlocks(value);
  if (blocks && !blocks.every(isText)) return { text: '', blocks };
  return typeof value === 'object' ? withMediaLifted(value) : { text: value === undefined ? '' : toText(value) };
}
