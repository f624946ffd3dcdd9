// Tcl's values are text. An image, a sound or a resource leaves a script as the JSON of its block, or as a call's text.
import { parseExact, stringifyExact } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import { parsedSize } from '../../../base/json-limits.ts';
import { binaryOf, type ContentBlock, isBlock } from '../../../core/result.ts';
import type { ScriptCalls } from '../../engine/calls.ts';
import type { Evaluation } from '../../engine/job.ts';

const MAY_HAVE_MEDIA = /"type"\s*:\s*"(?:image|audio|resource)/;

function isMedia({ type, data, mimeType, resource, uri }: ContentBlock): boolean {
  if (type === 'image' || type === 'audio') return typeof data === 'string' && typeof mimeType === 'string';
  if (type === 'resource') return isObject(resource) && typeof resource.uri === 'string';
  return type === 'resource_link' && typeof uri === 'string';
}

/** The blocks of a block, of a whole result, or of an array of either. */
function blocksIn(json: string): unknown[] {
  try {
    const parts = [parsedSize(json) < Infinity && parseExact(json)].flat();
    return parts.flatMap((part) => (isObject(part) && Array.isArray(part.content) ? part.content : [part]));
  } catch {
    return [];
  }
}

/** A script's value. `reserve` is given the memory that parsing it takes. */
export function scriptValue(text: string, reserve?: (bytes: number) => void): Evaluation & { kind: 'value' } {
  if ((text[0] !== '{' && text[0] !== '[') || !MAY_HAVE_MEDIA.test(text)) return { kind: 'value', value: text };
  reserve?.(parsedSize(text));
  const blocks = blocksIn(text);
  const isContent = blocks.every(isBlock) && blocks.some(isMedia);
  return isContent ? { kind: 'value', value: '', content: stringifyExact(blocks) } : { kind: 'value', value: text };
}

/** The latest result with media of each script, and how many have had that text. */
const latestMedia: WeakMap<ScriptCalls, { text: string; content: ContentBlock[]; count: number }> = new WeakMap();

export function noteMedia(calls: ScriptCalls, text: string, content: ContentBlock[]): void {
  if (!content.some(isMedia)) return;
  const before = latestMedia.get(calls);
  latestMedia.set(calls, { text, content, count: before?.text === text ? before.count + 1 : 1 });
}

/** The text of a result that has only bytes just names them, and must not be written in their place. */
export function withoutStandIn(args: JsonObject, calls: ScriptCalls): JsonObject {
  const latest = latestMedia.get(calls);
  if (!latest?.content.every(binaryOf) || !Object.values(args).includes(latest.text)) return args;
  throw new Error(
    'An argument is a result with bytes, which its text does not hold. ' +
      'For their base64, use [json get [mcp::call -json …] content 0 data]; write_file takes that with encoding base64.',
  );
}

export function mediaOf(value: string, calls: ScriptCalls): ContentBlock[] | undefined {
  const latest = latestMedia.get(calls);
  if (latest?.text !== value) return undefined;
  if (latest.count > 1) {
    const advice = 'To choose, return the JSON that mcp::call -json gives.';
    calls.remark(`${latest.count} calls gave this text, and these blocks are the last one's. ${advice}`);
  }
  return latest.content;
}
