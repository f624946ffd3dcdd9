// An odd tool makes a host refuse the whole list, so each is put into a form that all accept. Fields that are not
// named here pass as they are. The server still checks its own arguments.

import { withDigitsOf } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import type { Tool } from '../../core/tool.ts';
import { quoted } from '../../protocol/jsonrpc.ts';
import { flatten, isComposed } from './schemas/flatten.ts';
import { fromDraft04, withArrayItems } from './schemas/repair.ts';

type Schemas = Pick<Tool, 'inputSchema' | 'composedSchema'>;

export interface ServerTool
  extends Schemas,
    Pick<Tool, 'name' | 'title' | 'description' | 'outputSchema' | 'annotations' | 'otherFields' | 'listed'> {
  /** The server runs the tool only as a task. */
  needsTask?: boolean;
  /** For an operation of a REST API: changes whenever its packed arguments or request do. */
  version?: string;
}

const MAX_DEPTH = 64;
const MAX_LENGTH = 256 * 1024;
const LIMITS = `larger than ${MAX_LENGTH / 1024} KB, or nested more than ${MAX_DEPTH} deep`;
const HINTS: readonly string[] = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint'];

function isTooDeep(node: unknown, depth: number): boolean {
  if (depth > MAX_DEPTH) return true;
  return typeof node === 'object' && node !== null && Object.values(node).some((each) => isTooDeep(each, depth + 1));
}

/** The fields themselves are at depth 0. */
const exceedsLimits = (fields: JsonObject): boolean =>
  isTooDeep(fields, -1) || JSON.stringify(fields).length > MAX_LENGTH;

const unlessEmpty = (object: JsonObject): JsonObject | undefined =>
  Object.values(object).some((value) => value !== undefined) ? object : undefined;

/** What clients check of every input schema: an object type, properties that are objects, and names in `required`. */
function asObjectSchema(schema: JsonObject): JsonObject {
  const { properties, required } = schema;
  const entries = Object.entries(isObject(properties) ? properties : {});
  return {
    ...schema,
    type: 'object',
    properties: Object.fromEntries(entries.map(([name, each]) => [name, isObject(each) ? each : {}])),
    required: Array.isArray(required) ? required.filter((name) => typeof name === 'string') : undefined,
  };
}

function inputSchemas(given: unknown): Schemas {
  const schema = withArrayItems(fromDraft04(isObject(given) ? given : {}));
  if (!isComposed(schema)) return { inputSchema: asObjectSchema(schema) };
  return { inputSchema: asObjectSchema(flatten(schema)), composedSchema: { ...schema, type: 'object' } };
}

function normalizeOutput(schema: unknown): JsonObject | undefined {
  // A client compiles the output schema, and would have to fetch an external $ref.
  const isSelfContained = isObject(schema) && !/"\$ref":"[^#]/.test(JSON.stringify(schema));
  return isSelfContained ? fromDraft04(schema) : undefined;
}

function normalizeAnnotations(annotations: unknown): JsonObject | undefined {
  const hasRightType = ([key, value]: [string, unknown]): boolean =>
    key === 'title' ? typeof value === 'string' : !HINTS.includes(key) || typeof value === 'boolean';
  if (!isObject(annotations)) return undefined;
  return unlessEmpty(withDigitsOf(annotations, Object.fromEntries(Object.entries(annotations).filter(hasRightType))));
}

function normalizeOthers(name: string, { _meta, icons, execution, ...unknown }: JsonObject): JsonObject | undefined {
  const isIcon = (icon: unknown): boolean => isObject(icon) && typeof icon.src === 'string';
  const fields = {
    ...unknown,
    _meta: isObject(_meta) ? _meta : undefined,
    icons: Array.isArray(icons) ? icons.filter(isIcon) : undefined,
    // Callers make plain calls, and Pinion runs any task for them.
    execution: isObject(execution) ? unlessEmpty({ ...execution, taskSupport: undefined }) : undefined,
  };
  if (!exceedsLimits(fields)) return unlessEmpty(fields);
  log('warning', `the icons and other fields of the tool ${quoted(name)} are left out: they are ${LIMITS}`);
  // Without its `_meta`, a tool that is only for an app would be offered to models.
  return exceedsLimits({ _meta }) ? undefined : unlessEmpty({ _meta: fields._meta });
}

/** Returns `undefined` if the tool is too deep or too large. */
export function normalizeTool(given: JsonObject): ServerTool | undefined {
  const { name: givenName, title, description, inputSchema, outputSchema, annotations, ...others } = given;
  const name = givenName as string;
  if (exceedsLimits({ name, title, description, inputSchema, outputSchema, annotations })) {
    log('warning', `the tool ${quoted(name)} of another server is left out: it is ${LIMITS}`);
    return undefined;
  }
  const needsTask = isObject(others.execution) && others.execution.taskSupport === 'required';
  return {
    name,
    title: typeof title === 'string' ? title : undefined,
    description: typeof description === 'string' ? description : '',
    ...inputSchemas(inputSchema),
    outputSchema: normalizeOutput(outputSchema),
    annotations: normalizeAnnotations(annotations),
    otherFields: normalizeOthers(name, others),
    needsTask: needsTask || undefined,
  };
}
