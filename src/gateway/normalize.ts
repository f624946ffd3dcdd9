// One odd schema makes a host refuse the whole list, so each tool is put into a form that all accept. The server still
// checks its own arguments.

import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { Tool } from '../core/tool.ts';

export type ChildTool = Pick<Tool, 'name' | 'title' | 'description' | 'inputSchema' | 'outputSchema' | 'annotations'>;

const MAX_DEPTH = 64;
const MAX_LENGTH = 256 * 1024;
const HINTS: readonly string[] = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint'];
/** Keywords whose values are data, not schemas. */
const LITERALS: readonly string[] = ['const', 'default', 'enum', 'examples'];

/** A deep copy in which every array schema has `items`, as some hosts require. Throws if it is nested too deeply. */
function withArrayItems(node: unknown, depth: number, isSchema: boolean): unknown {
  if (depth > MAX_DEPTH) throw new RangeError();
  if (Array.isArray(node)) return node.map((each) => withArrayItems(each, depth + 1, isSchema));
  if (!isObject(node)) return node;
  const copy = Object.fromEntries(
    Object.entries(node).map(([key, value]) => [
      key,
      withArrayItems(value, depth + 1, isSchema && !LITERALS.includes(key)),
    ]),
  );
  return isSchema && copy.type === 'array' ? { ...copy, items: copy.items ?? {} } : copy;
}

/** Makes a plain object schema, merging in the properties of any top-level oneOf, anyOf and allOf. */
function normalizeSchema(given: unknown): JsonObject {
  const { oneOf, anyOf, allOf, required, ...schema } = withArrayItems(
    isObject(given) ? given : {},
    0,
    true,
  ) as JsonObject;
  const branches = [oneOf, anyOf, allOf, schema].flat().filter(isObject);
  const properties = branches.flatMap((branch) => Object.entries(isObject(branch.properties) ? branch.properties : {}));
  return {
    ...schema,
    type: 'object',
    properties: Object.fromEntries(properties.map(([name, each]) => [name, isObject(each) ? each : {}])),
    required: Array.isArray(required) ? required.filter((name) => typeof name === 'string') : undefined,
  };
}

/** Returns `undefined` if the tool's schema is too deep or too large. */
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
    const output = withArrayItems(outputSchema, 0, false);
    // A client compiles the output schema, and would have to fetch an external $ref.
    const isSelfContained = isObject(output) && !/"\$ref":"[^#]/.test(JSON.stringify(output));
    const tool = {
      name: name as string,
      title: typeof title === 'string' ? title : undefined,
      description: typeof description === 'string' ? description : '',
      inputSchema: normalizeSchema(inputSchema),
      outputSchema: isSelfContained ? output : undefined,
      annotations: hints.length > 0 ? Object.fromEntries(hints) : undefined,
    };
    return JSON.stringify(tool).length <= MAX_LENGTH ? tool : undefined;
  } catch {
    return undefined;
  }
}
