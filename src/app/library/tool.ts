// Turns a tool that a program has defined into one of the registry's. The program may be plain JavaScript.

import { stringifyExact } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { CallContext } from '../../core/context.ts';
import { MAX_NAME_LENGTH } from '../../core/names.ts';
import { isBlock, type ToolResult, textResult } from '../../core/result.ts';
import { TOOL_RIGHTS, type ToolRight } from '../../core/rights.ts';
import { jsonTypeOf, objectOf } from '../../core/schema.ts';
import type { Check, Tool } from '../../core/tool.ts';
import { compileCheck } from '../../core/validation.ts';
import type { ToolDefinition } from '../api.ts';
import { withBigInts, withoutBigInts } from './big-integers.ts';
import type { HandlerCalls } from './handler-calls.ts';

const KEYS: readonly string[] = [
  'name',
  'title',
  'description',
  'inputSchema',
  'outputSchema',
  'annotations',
  'right',
  'handler',
];

/** Says what is wrong with a definition, if anything. */
function problemOf(definition: JsonObject): string | undefined {
  const { name, description, handler, right = 'basic', inputSchema, outputSchema } = definition;
  const unknownKey = Object.keys(definition).find((key) => !KEYS.includes(key));
  const isObjectSchema = (schema: unknown): boolean => isObject(schema) && schema.type === 'object';
  if (unknownKey) return `"${unknownKey}" is not one of ${KEYS.join(', ')}`;
  if (typeof name !== 'string' || !/^[\w.-]+$/.test(name) || name.length > MAX_NAME_LENGTH) {
    return `its name must be 1 to ${MAX_NAME_LENGTH} letters, digits, _, - and dots`;
  }
  if (/^(user|mcp)__/.test(name)) return 'names that begin with user__ or mcp__ are for saved tools and other servers';
  if (typeof description !== 'string') return 'it needs a description';
  if (typeof handler !== 'function') return 'it needs a handler, which is a function';
  if (!TOOL_RIGHTS.includes(right as ToolRight)) return `its right must be one of ${TOOL_RIGHTS.join(', ')}`;
  if (inputSchema !== undefined && !isObjectSchema(inputSchema)) {
    return 'its inputSchema must be a JSON Schema with "type": "object"';
  }
  if (outputSchema !== undefined && !isObject(outputSchema)) return 'its outputSchema must be a JSON Schema';
  return undefined;
}

/** Found out here, the cause can reach the caller, and the call is audited as the failure that it is. */
function orUnwritable<Value>(write: () => Value): Value {
  try {
    return write();
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    throw new Error(
      `The tool's handler returned a result that cannot be written as JSON: ${cause}. Return plain data.`,
    );
  }
}

function jsonOf(value: unknown): string {
  const json = stringifyExact(value) as string | undefined;
  if (json === undefined) throw new Error(`it is a ${typeof value}`);
  return json;
}

function toResult(given: unknown): ToolResult {
  if (typeof given === 'string') return textResult(given);
  const output = orUnwritable(() => withoutBigInts(given));
  if (isObject(output) && output.content === undefined && output.structuredContent !== undefined) {
    return { ...output, ...textResult(orUnwritable(() => jsonOf(output.structuredContent))) };
  }
  if (isObject(output) && Array.isArray(output.content) && output.content.every(isBlock)) {
    return output as unknown as ToolResult;
  }
  const expected = 'text, or a result such as { content: [{ type: "text", text }] } or { structuredContent }';
  throw new Error(`The tool's handler must return ${expected}, but it returned ${jsonTypeOf(output)}.`);
}

/** Throws a `UserError` for a definition that cannot work, so that a mistake shows at the start and not in a call. */
export function libraryTool(definition: ToolDefinition<never>, calls: HandlerCalls): Tool {
  const invalid = (problem: string): UserError =>
    new UserError(`The tool ${JSON.stringify(definition?.name ?? '')} cannot be added: ${problem}.`);
  const problem = isObject(definition) ? problemOf(definition) : 'it is not an object';
  if (problem) throw invalid(problem);
  const inputSchema = (definition.inputSchema ?? objectOf({})) as JsonObject;
  let check: Check;
  try {
    check = compileCheck(inputSchema);
  } catch (error) {
    throw invalid(`its inputSchema is not valid: ${(error as Error).message}`);
  }
  return {
    ...definition,
    inputSchema,
    outputSchema: definition.outputSchema as JsonObject | undefined,
    right: definition.right ?? (definition.name.startsWith('sbin__') ? 'admin' : 'basic'),
    check,
    mayCallTools: true,
    handler: (args: never, context: CallContext): MaybePromise<ToolResult> =>
      calls.run(context, (toolContext) => {
        const output = definition.handler(withBigInts(args, inputSchema) as never, toolContext);
        const isLater = typeof (output as PromiseLike<unknown> | undefined)?.then === 'function';
        return isLater ? Promise.resolve(output).then(toResult) : toResult(output);
      }),
  };
}
