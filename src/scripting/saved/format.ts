// The file that holds one saved tool. Every later release must read every format that was ever written.

import type { JsonObject } from '../../base/json.ts';
import type { Authority } from '../../core/grant.ts';
import { type UserToolPath, userToolName } from '../../core/names.ts';
import { field, objectOf } from '../../core/schema.ts';
import { isToolPattern } from '../../core/tool-patterns.ts';
import { checkOfSchema } from '../../core/validation.ts';
import { checkRecord } from '../../store/format.ts';
import { DEFAULT_LANGUAGE, LANGUAGE_KEYS } from '../languages.ts';
import { withTypeName } from './parameters.ts';
import type { Definition } from './script-tool.ts';

/** Format 2 is format 1 with fields that a release which knows only format 1 would ignore. */
const NEWEST_FORMAT = 2;

export interface Example {
  arguments?: JsonObject;
  expected?: unknown;
}

export interface SavedTool extends UserToolPath, Definition {
  format: 1 | 2;
  examples?: Example[];
  grants?: string[];
  /** What whoever saved the grants could call. A file that was written by hand need not have it. */
  grantor?: Authority;
  created_at?: string;
  /** Set if this was an earlier revision, which that caller brought back. */
  restored_by?: string;
}

/** The oldest format that holds the tool, so that an older release reads all that it can run rightly, and no more. */
export function formatFor({
  grants,
  language = DEFAULT_LANGUAGE,
}: Pick<SavedTool, 'grants' | 'language'>): SavedTool['format'] {
  return grants === undefined && language === DEFAULT_LANGUAGE ? 1 : 2;
}

const PARAMETER_FIELDS: Record<string, JsonObject> = {
  name: field('string', 'Its name, and that of its variable'),
  description: { type: 'string' },
  required: { type: 'boolean' },
  type_name: field('string', 'string (the default), integer, number, boolean, array or object'),
};

const parametersWith = (fields: Record<string, JsonObject>): JsonObject =>
  field('array', 'Its arguments', { items: objectOf(fields, ['name']) });

const EXAMPLE: JsonObject = {
  ...objectOf({
    arguments: { type: 'object' },
    expected: { description: "The result's text. Without it, the call need only succeed." },
  }),
  additionalProperties: false,
};

const STRINGS: JsonObject = { type: 'array', items: { type: 'string' } };
const AUTHORITY: JsonObject = objectOf({ rights: STRINGS, tools: STRINGS }, ['rights']);

/** What a tool is given when it is added, and what its file holds. */
export const TOOL_FIELDS: Record<string, JsonObject> = {
  user: field('string', 'First part of the name: letters, digits, - and _'),
  package: field('string', 'Second part of the name'),
  name: field('string', 'Last part of the name'),
  version: field('string', 'Such as 1.0. The name without a version calls the newest.'),
  description: field('string', 'What the tool does'),
  language: field('string', 'tcl (the default), or js for JavaScript and TypeScript', { enum: LANGUAGE_KEYS }),
  script: field(
    'string',
    'In js, the body of an async function that returns the result, with the arguments in `args`. ' +
      'In Tcl each argument is a global variable, unset if omitted; arrays are lists, objects dicts.',
  ),
  parameters: parametersWith({ ...PARAMETER_FIELDS, type: field('string', 'The same as type_name') }),
  schema: field('object', 'A JSON Schema of its arguments, in place of parameters'),
  examples: field('array', 'Calls that must pass before it is saved', { items: EXAMPLE }),
  grants: field('array', 'Tools that its script may call for any caller; * is a wildcard, and ! excludes', {
    ...STRINGS,
    maxItems: 200,
  }),
};

export const FILE_SCHEMA: JsonObject = objectOf(
  // A file's `type` may be anything, since it was once stored unread.
  {
    ...TOOL_FIELDS,
    parameters: parametersWith(PARAMETER_FIELDS),
    json_arguments: { type: 'boolean' },
    grantor: AUTHORITY,
  },
  ['user', 'package', 'name', 'version', 'description', 'script'],
);

/** Validates the contents of a tool's file. Throws if they are not valid. */
export function readSavedTool(json: unknown, name: string): SavedTool {
  checkRecord(json, NEWEST_FORMAT, 'a saved tool', checkOfSchema(FILE_SCHEMA));
  const tool = json as SavedTool;
  if (userToolName(tool) !== name) throw new Error(`it holds ${userToolName(tool)}, so that must be its name`);
  if (tool.schema && tool.schema.type !== 'object') throw new Error('its schema must have the type object');
  if (tool.format < formatFor(tool)) throw new Error(`its fields need "format": ${formatFor(tool)}`);
  if (!(tool.grants ?? []).every(isToolPattern)) throw new Error('its "grants" must be patterns, such as mcp__db__*');
  return tool.parameters ? { ...tool, parameters: tool.parameters.map(withTypeName) } : tool;
}
