// Refuses an argument that a built-in tool does not have. The schemas do not say so, as that would lengthen every list
// of tools, and a host that reads them would refuse the keys that it adds itself.

import { isObject, type JsonObject } from '../base/json.ts';
import { didYouMean } from '../base/suggestions.ts';
import type { Check, Tool } from './tool.ts';
import { checkOfSchema } from './validation.ts';

const MAX_SHOWN_LENGTH = 100;
/** Gemini CLI adds the first to every call, and Cursor the second to a tool without arguments. */
const HOST_KEYS = /^(wait_for_previous|random_string|_.*)$/s;
/** n8n adds these beside its `toolCallId`. Without that key, `sessionId` is a mistake for `session`. */
const N8N_KEYS = /^(toolCallId|tool|sessionId|action|chatInput)$/;

interface UnknownKey {
  path: string[];
  /** That of the object which has the key. */
  schema: JsonObject;
}

function isLetThrough(key: string, args: JsonObject, { unlistedArguments }: Tool): boolean {
  return HOST_KEYS.test(key) || ('toolCallId' in args && N8N_KEYS.test(key)) || !!unlistedArguments?.includes(key);
}

function within(key: string, { path, schema }: UnknownKey): UnknownKey {
  return { path: [key, ...path], schema };
}

/** The search goes only as deep as the schema. `tool` is given at the top level alone. */
function findUnknownKey(value: unknown, schema: JsonObject, tool?: Tool): UnknownKey | undefined {
  const { properties, items } = schema as { properties?: Record<string, JsonObject>; items?: JsonObject };
  if (items && Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      const found = findUnknownKey(item, items);
      if (found) return within(String(index), found);
    }
  }
  if (!properties || !isObject(value)) return undefined;
  for (const key in value) {
    const inner = value[key];
    if (Object.hasOwn(properties, key)) {
      const found = typeof inner === 'object' && findUnknownKey(inner, properties[key] as JsonObject);
      if (found) return within(key, found);
    } else if (inner !== undefined && !schema.additionalProperties && !(tool && isLetThrough(key, value, tool))) {
      return { path: [key], schema };
    }
  }
  return undefined;
}

function explain({ path, schema }: UnknownKey): string {
  const expected = Object.keys(schema.properties as JsonObject);
  const name = JSON.stringify(path.join('.').slice(0, MAX_SHOWN_LENGTH));
  const hint = didYouMean(path.at(-1) as string, expected);
  const known = expected.join(', ') || 'no fields';
  return hint ? `${name} is not known.${hint} Expected ${known}` : `${name} is not known; expected ${known}`;
}

export function refusingUnknownArguments(tool: Tool): Tool {
  let checkSchema: Check | undefined = tool.check;
  const check: Check = (args: JsonObject): string | undefined => {
    checkSchema ??= checkOfSchema(tool.inputSchema);
    const problem = checkSchema(args);
    const unknown = findUnknownKey(args, tool.inputSchema, tool);
    if (unknown === undefined) return problem;
    // A schema that is closed has found the same key.
    const isWorthAdding = problem !== undefined && unknown.schema.additionalProperties !== false;
    return isWorthAdding ? `${problem}, and ${explain(unknown)}` : explain(unknown);
  };
  return { ...tool, check, isForgiving: true };
}
