// For the tools that pass a call on, and give its whole result as JSON.
import { isObject, scalarText } from '../base/json.ts';
import { Notices } from './notices.ts';
import { binaryOf, type ContentBlock, jsonResult, type ToolResult } from './result.ts';

const MAX_REPEATED_LENGTH = 16 * 1024;
const MOVED = '(in a later block of this result)';

/** Base64 of this length would fill a model's context, so the JSON leaves it to the block that follows. */
function withoutBulk(block: ContentBlock): ContentBlock {
  if (scalarText(binaryOf(block)).length <= MAX_REPEATED_LENGTH) return block;
  const { resource } = block;
  return isObject(resource) ? { ...block, resource: { ...resource, blob: MOVED } } : { ...block, data: MOVED };
}

/**
 * The blocks that are not text follow the JSON as they are. A script or a program would take
 * a resource's text for part of the JSON, so only binary ones follow for those.
 */
export function asJson(result: ToolResult, isForClient: boolean, keepsBulk: boolean): ToolResult {
  const blocks = result.content.filter((block) => (isForClient ? block.type !== 'text' : binaryOf(block)));
  const shown = isForClient && !keepsBulk ? { ...result, content: result.content.map(withoutBulk) } : result;
  const content = [...jsonResult(shown).content, ...blocks];
  return new Notices().collect(result).addTo<ToolResult>({ content, isError: result.isError });
}
