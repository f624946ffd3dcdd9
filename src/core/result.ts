import { stringifyExact } from '../base/exact-json.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { because, type Reason, reasonOf } from '../base/reasons.ts';
import type { McpError } from './errors.ts';

/** Holds the JSON-RPC error of another server, on the error result that stands for it. */
export const SERVER_ERROR: unique symbol = Symbol('server error');

/** Text, an image, or whatever another server sent. */
export type ContentBlock = { type: string; text?: string } & JsonObject;

export interface ToolResult {
  content: ContentBlock[];
  structuredContent?: unknown;
  _meta?: JsonObject;
  isError?: boolean;
  readonly [SERVER_ERROR]?: McpError;
}

export function isBlock(block: unknown): block is ContentBlock {
  return isObject(block) && typeof block.type === 'string' && (block.type !== 'text' || typeof block.text === 'string');
}

export const isMedia = ({ type }: ContentBlock): boolean => type === 'image' || type === 'audio';

export const binaryOf = ({ data, resource }: ContentBlock): unknown => (isObject(resource) ? resource.blob : data);

/** A client refuses the whole reply for one block that `atob` cannot read. */
export function hasSoundBytes(block: ContentBlock): boolean {
  try {
    atob(String(binaryOf(block) ?? ''));
    return true;
  } catch {
    return false;
  }
}

/** Marks that no client sees. They are on blocks, since a result is often copied. */
const remarks: WeakSet<ContentBlock> = new WeakSet();
const parts: WeakSet<ContentBlock> = new WeakSet();
const gists: WeakMap<ContentBlock, string> = new WeakMap();

export const isRemark = (block: ContentBlock): boolean => remarks.has(block);

/** Whether a tool has shortened the result for a model. */
export const isPart = ({ content }: ToolResult): boolean => content.some((block) => parts.has(block));

export function asPartIf(isShortened: boolean | undefined, result: ToolResult): ToolResult {
  if (isShortened) parts.add(result.content[0] as ContentBlock);
  return result;
}

/** What a model would have to read of a result besides its remarks, in bytes. */
export function readableSize({ content, structuredContent }: ToolResult): number {
  const texts = content.map((block) =>
    isMedia(block) || isRemark(block) ? '' : block.type === 'text' ? (block.text as string) : stringifyExact(block),
  );
  if (structuredContent !== undefined) texts.push(stringifyExact(structuredContent));
  return texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);
}

export function textResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }] };
}

export function jsonResult(value: unknown): ToolResult {
  return textResult(stringifyExact(value, 2));
}

export function errorResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}

/** `gist` is what went wrong, if the text has more than that, such as a script's output. */
export function failedResult(reason: Reason, text: string, gist: string = text): ToolResult {
  const result = errorResult(text);
  gists.set(because(reason, result.content[0] as ContentBlock), gist);
  return result;
}

export const reasonOfResult = ({ content }: ToolResult): Reason | undefined => reasonOf(content[0]);

export const gistOf = (result: ToolResult): string => gists.get(result.content[0] as ContentBlock) ?? textOf(result);

/** A remark is a further block, so that the first stays as it is. */
export function withRemark(result: ToolResult, text: string | undefined): ToolResult {
  if (text === undefined) return result;
  const remark = { type: 'text', text };
  remarks.add(remark);
  return { ...result, content: [...result.content, remark] };
}

/** A text, the text of an embedded resource, or the URI of a link. Returns `undefined` for binary data. */
function textOfBlock({ type, text, resource, uri }: ContentBlock): string | undefined {
  if (type === 'text') return text;
  if (type === 'resource' && isObject(resource) && typeof resource.text === 'string') return resource.text;
  return type === 'resource_link' && typeof uri === 'string' ? uri : undefined;
}

/**
 * A result as one text, for a script or the command line. A text block is taken to say what `structuredContent` does,
 * so that is given only in its absence. Binary data is only named, and only where the text would be empty.
 */
export function textOf({ content, structuredContent }: ToolResult): string {
  const [only] = content;
  if (content.length === 1 && only?.type === 'text' && only.text) return only.text;
  const texts = content.flatMap((block) => textOfBlock(block) ?? []);
  if (structuredContent !== undefined && !content.some(({ type, text }) => type === 'text' && text !== '')) {
    return [stringifyExact(structuredContent), ...texts.filter((text) => text !== '')].join('\n');
  }
  if (texts.length > 0) return texts.join('\n');
  return content.map(({ type }) => `[Binary ${type} content. Ask for the result as JSON to get it.]`).join('\n');
}
