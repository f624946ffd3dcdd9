// Gives a script's value its blocks, and holds it to the limits on its size.
import { parseExact } from '../../base/exact-json.ts';
import { parsedSize } from '../../base/json-limits.ts';
import { type ContentBlock, hasSoundBytes, isBlock } from '../../core/result.ts';
import type { Evaluation, JobResult } from './job.ts';
import type { ScriptLimits } from './limits.ts';

/** `media` are the blocks that the value's text stands for, in a language whose values are all text. */
export function checkedValue(
  result: Evaluation & { kind: 'value' },
  media: ContentBlock[] | undefined,
  outputRoom: number,
  { requestBytes }: ScriptLimits,
): JobResult {
  const json = media ? result.value : result.content;
  const value = media ? '' : result.value;
  if (3 * value.length > outputRoom && Buffer.byteLength(value) > outputRoom) {
    return { kind: 'stopped', reason: 'output', value };
  }
  if (json === undefined) return result;
  const refuse = (message: string): JobResult => ({ kind: 'error', message, trace: '', line: 0, image: result.image });
  if (json.length > requestBytes) {
    return refuse(`The result is larger than ${requestBytes / 2 ** 20} MB. Return less, or raise --max-message-mb.`);
  }
  const blocks = media ?? (parsedSize(json) < Infinity && parseExact(json));
  if (!Array.isArray(blocks) || !blocks.every(isBlock)) {
    return refuse("The result's content must be a list of blocks, as in [{type: 'image', data, mimeType}].");
  }
  if (blocks.every(hasSoundBytes)) return { ...result, value, blocks };
  return refuse('The data of an image, a sound or a resource must be base64, with no "data:" before it.');
}
