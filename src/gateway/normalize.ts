// One odd schema makes a host refuse the whole list, so each tool is put into a form that all accept. The server still
// checks its own arguments.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { Tool } from '../core/tool.ts';

export type ChildTool = Pick<Tool, 'name' | 'title' | 'description' | 'inputSchema' | 'outputSchema' | 'annotations'>;

const MAX_DEPTH = 64;
const MAX_LENGTH = 256 * 1024;
const HINTS: readonly string[] = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint'];
/** Under these is data, not a schema. */
const LITERALS: readonly string[] = ['const', 'default', 'enum', 'examples'];

function withItems(node: unknown, depth: number, isSchema: boolean): unknown {
  if (depth > MAX_DEPTH) throw new RangeError();
  if (Array.isArray(node)) return node.map((each) => withItems(each, depth + 1, isSchema));
  if (!isObject(node)) return node;
  const copy = Object.fromEntries(
    Object.entries(node).map(([key, value]) => [key, withItems(value, depth + 1, isSchema && !LITERALS.includes(key))]),
  );
  return isSchema && copy.type === 'array' ? { ...copy, items: copy.items ?? {} } : copy;
}

function normalizeSchema(given: unknown): JsonObject {
  const { oneOf, anyOf, allOf, required, ...schema } = withItems(isObject(given) ? given : {}, 0, true) as JsonObject;
  const branches = [oneOf, anyOf, allOf, schema].flat().filter(isObject);
  const properties = branches.flatMap((branch) => Object.entries(isObject(branch.properties) ? branch.properties : {}));
  return {
    ...schema,
    type: 'object',
    properties: Object.fromEntries(properties.map(([name, each]) => [name, isObject(each) ? each : {}])),
    required: Array.isArray(required) ? required.filter((name) => typeof name === 'string') : undefined,
  };
}

/** Nothing, for a tool whose schema is too deep or too large. */
export function normalizeTool({
  name,
  title,
  description,
  inputSchema,
  outputSchema,
  annotations,
}: JsonObject): ChildTool | undefined {
  try {
    const hints = Object.entries(isObject(annotations) ? annotations : {}).filter(([key, value]) =>
      key === 'title' ? typeof value === 'string' : HINTS.includes(key) && typeof value === 'boolean',
    );
    const output = withItems(outputSchema, 0, false);
    const tool = {
      name: name as string,
      title: typeof title === 'string' ? title : undefined,
      description: typeof description === 'string' ? description : '',
      inputSchema: normalizeSchema(inputSchema),
      // A client compiles this one, and would have to fetch what it refers to.
      outputSchema: isObject(output) && !/"\$ref":"[^#]/.test(JSON.stringify(output)) ? output : undefined,
      annotations: hints.length > 0 ? Object.fromEntries(hints) : undefined,
    };
    return JSON.stringify(tool).length <= MAX_LENGTH ? tool : undefined;
  } catch {
    return undefined;
  }
}
