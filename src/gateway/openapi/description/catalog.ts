// Makes a tool of each operation of a description.
import { deflateSync } from 'node:zlib';
import { stringifyExactCopies } from '../../../base/exact-json.ts';
import { isObject, type JsonObject, scalarText } from '../../../base/json.ts';
import type { ToolAnnotations } from '../../../core/annotations.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { digest, sanitize } from '../../catalog/names.ts';
import type { ServerTool } from '../../catalog/normalize.ts';
import { type Operation, SAFE_METHODS } from '../operation.ts';
import { operationKey, withDefinitions } from '../packed.ts';
import { withoutSlash } from './addresses.ts';
import { entriesOf } from './media.ts';
import { type Description, readOperation, type Written } from './operations.ts';

const METHOD = /^(get|put|post|delete|options|head|patch|trace|query)$/i;
const ANY_METHOD = 'x-amazon-apigateway-any-method';
const MAX_OPERATIONS = 20_000;
const MAX_TOOL_LENGTH = 256 * 1024;

const slugOf = ({ method, path }: Written): string =>
  `${method.toLowerCase()}_${path.replace(/[^\w-]+/g, '_')}`.replace(/_+/g, '_').replace(/_$/, '');

function writtenOperations({ root, documents }: Description, problems: string[]): Written[] {
  return [...entriesOf(root.paths), ...entriesOf(root['x-ms-paths'])].flatMap(([path, item]) => {
    try {
      const pathItem = path.startsWith('x-') ? {} : { ...documents.resolve(item), ...item };
      if (pathItem[ANY_METHOD]) problems.push(`${ANY_METHOD} of ${path} is left out: it names no method`);
      const usual = Object.entries(pathItem).filter(([key, value]) => METHOD.test(key) && isObject(value));
      return [...usual, ...entriesOf(pathItem.additionalOperations)].map(([key, each]) => {
        return { method: key.toUpperCase(), path, pathItem, operation: documents.resolve(each) };
      });
    } catch (error) {
      problems.push(`${path} is left out: ${(error as Error).message}`);
      return [];
    }
  });
}

/** From the plainest to one that no other operation has. An id in another script would be all underscores. */
function namesFor(written: Written): string[] {
  const id = scalarText(written.operation.operationId).trim();
  const slug = slugOf(written);
  const names = /[a-z]/i.test(id) ? [id, `${id}_${slug}`] : [slug];
  return [...names, `${names.at(-1)}_${digest(`${written.method} ${written.path}`).slice(0, 8)}`];
}

/** A name that two operations want goes to neither, so that it never passes from one to another. */
function byName(operations: Written[], problems: string[]): [string, Written][] {
  const choices = operations.map(namesFor);
  const wanted = new Map<string, number>();
  for (const name of choices.flat().map(sanitize)) wanted.set(name, (wanted.get(name) ?? 0) + 1);
  const named = operations.map((written, index): [string, Written] => {
    const names = choices[index] as string[];
    const name = names.find((each) => wanted.get(sanitize(each)) === 1) ?? (names.at(-1) as string);
    if (name !== names[0]) problems.push(`${name} is so named since several operations would be ${names[0]}`);
    return [name, written];
  });
  return [...new Map(named)].sort(([one], [other]) => (one < other ? -1 : 1));
}

function keyNamesIn({ root }: Description): string[] {
  const schemes = entriesOf(root.securityDefinitions ?? Object(root.components).securitySchemes);
  return schemes.flatMap(([, { type, name }]) => (type === 'apiKey' ? scalarText(name).toLowerCase() : []));
}

function annotationsOf(method: string): ToolAnnotations {
  if (SAFE_METHODS.includes(method)) return { readOnlyHint: true, idempotentHint: true };
  return { readOnlyHint: false, destructiveHint: true, idempotentHint: method === 'PUT' || method === 'DELETE' };
}

function toolOf(name: string, { method, path, pathItem, operation }: Written): ServerTool {
  const summary = scalarText(operation.summary ?? pathItem.summary).trim();
  const details = scalarText(operation.description ?? pathItem.description).trim();
  const parts = [summary.replace(/(?<=[^.!?:])$/, '.'), details === summary ? '' : details];
  const route = `${method} ${path}${operation.deprecated ? ' (deprecated)' : ''}`;
  const description = [...parts, route].filter(Boolean).join('\n\n');
  return { name, title: summary || undefined, description, inputSchema: {}, annotations: annotationsOf(method) };
}

/** A pin holds a tool to what its entry says, so a pinned tool's entry has all that is otherwise only packed. */
function pinnedParts({ input, result, ...request }: Operation, definitions: Map<string, string>): JsonObject {
  const complete = (schema: JsonObject): JsonObject => withDefinitions(schema, (name) => definitions.get(name));
  const reply = digest(stringifyExactCopies(complete(result ?? {})));
  return { inputSchema: complete(input), request, reply };
}

export function catalogOf(description: Description, isPinned: boolean, problems: string[]): Catalog {
  const { documents, schemas, bases } = description;
  const named = byName(writtenOperations(description, problems), problems);
  if (named.length > MAX_OPERATIONS) throw new Error(`its description has more than ${MAX_OPERATIONS} operations`);
  const tools: ServerTool[] = [];
  const lines: string[] = [];
  for (const [name, written] of named) {
    const subject = `${name} (${written.method} ${written.path})`;
    try {
      schemas.problems.clear();
      const operation = readOperation(description, written);
      const tool = toolOf(name, written);
      const length = stringifyExactCopies([tool, operation.input]).length;
      if (length > MAX_TOOL_LENGTH) throw new Error(`it is larger than ${MAX_TOOL_LENGTH / 1024} KB`);
      lines.push(`${operationKey(name)}\t${stringifyExactCopies(operation)}\n`);
      const version = digest(stringifyExactCopies({ ...operation, result: undefined })).slice(0, 12);
      tools.push({ ...tool, ...(isPinned ? pinnedParts(operation, schemas.definitions) : { version }) });
      for (const problem of schemas.problems) problems.push(`${subject} lacks a part of its schemas: ${problem}`);
    } catch (error) {
      problems.push(`${subject} is left out: ${(error as Error).message}`);
    }
  }
  for (const [name, json] of schemas.definitions) lines.push(`${name}\t${json}\n`);
  const packed = deflateSync(lines.join('')).toString('base64');
  const api = {
    source: '',
    base: withoutSlash(bases.used),
    keyNames: keyNamesIn(description),
    files: documents.files,
    problems: [...description.notes, ...problems],
    packed,
  };
  return { isLegacy: false, isWhole: true, tools, prompts: [], resources: [], resourceTemplates: [], api };
}
