// The file that holds one saved tool. Every later release must read every format that was ever written.

import type { JsonObject } from '../../base/json.ts';
import { type UserToolPath, userToolName } from '../../core/names.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Check } from '../../core/tool.ts';
import { checkFor } from '../../core/validation.ts';
import { checkFormat } from '../../store/format.ts';
import type { Definition } from './script-tool.ts';

export const FORMAT = 1;

export interface Example {
  arguments?: JsonObject;
  expected?: unknown;
}

export interface SavedTool extends UserToolPath, Definition {
  format: typeof FORMAT;
  examples?: Example[];
  created_at?: string;
}

const PARAMETER: JsonObject = objectOf(
  {
    name: field('string', 'Its name, and that of its variable'),
    description: { type: 'string' },
    required: { type: 'boolean' },
    type_name: field('string', 'string (the default), integer, number, boolean, array or object'),
  },
  ['name'],
);

const EXAMPLE: JsonObject = {
  ...objectOf({
    arguments: { type: 'object' },
    expected: { description: "The result's text. Without it, the call need only succeed." },
  }),
  additionalProperties: false,
};

/** What a tool is given when it is added, and what its file holds. */
export const TOOL_FIELDS: Record<string, JsonObject> = {
  user: field('string', 'First part of the name: letters, digits, - and _'),
  package: field('string', 'Second part of the name'),
  name: field('string', 'Last part of the name'),
  version: field('string', 'Such as 1.0. The name without a version calls the newest.'),
  description: field('string', 'What the tool does'),
  script: field(
    'string',
    'Tcl. Each argument is a global variable, unset if omitted; arrays are lists, objects dicts.',
  ),
  parameters: field('array', 'Its arguments', { items: PARAMETER }),
  schema: field('object', 'A JSON Schema of its arguments, in place of parameters'),
  examples: field('array', 'Calls that must pass before it is saved', { items: EXAMPLE }),
};

export const FILE_SCHEMA: JsonObject = objectOf({ ...TOOL_FIELDS, json_arguments: { type: 'boolean' } }, [
  'user',
  'package',
  'name',
  'version',
  'description',
  'script',
]);

let check: Check | undefined;

/** Validates the contents of a tool's file. Throws if they are not valid. */
export function readSavedTool(json: unknown, name: string): SavedTool {
  checkFormat(json, FORMAT, 'a saved tool');
  check ??= checkFor(FILE_SCHEMA);
  const problem = check(json);
  if (problem) throw new Error(problem);
  const tool = json as unknown as SavedTool;
  if (userToolName(tool) !== name) throw new Error(`it holds ${userToolName(tool)}, so that must be its name`);
  if (tool.schema && tool.schema.type !== 'object') throw new Error('its schema must have the type object');
  return tool;
}
