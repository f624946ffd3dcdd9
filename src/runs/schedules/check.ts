// A mistake in a schedule's call should show now, and not at three in the morning. The policy judges each tick's call.
import { parseExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Tool } from '../../core/tool.ts';
import { checkOfSchema, TOO_SLOW } from '../../core/validation.ts';
import type { Definition } from './definition.ts';

export function whyInvalid(tool: Tool, definition: Definition): string | undefined {
  const problem = (tool.check ?? checkOfSchema(tool.inputSchema))(parseExact(definition.arguments) as JsonObject);
  return problem && problem !== TOO_SLOW ? `Invalid arguments for ${tool.name}: ${problem}.` : undefined;
}
