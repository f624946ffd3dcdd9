import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';

/** Text, an image, or whatever another server sent. */
export type Block = { type: string; text?: string } & JsonObject;

export interface ToolResult {
  content: Block[];
  structuredContent?: unknown;
  _meta?: JsonObject;
  isError?: boolean;
}

export function isBlock(block: unknown): block is Block {
  return isObject(block) && typeof block.type === 'string' && (block.type !== 'text' || typeof block.text === 'string');
}

export function textResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }] };
}

export function jsonResult(value: unknown): ToolResult {
  return textResult(JSON.stringify(value, undefined, 2));
}

export function errorResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }], isError: true };
}

export function textOf({ content }: ToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}
