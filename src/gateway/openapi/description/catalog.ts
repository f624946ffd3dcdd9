// Makes a tool of each operation of a description.
import { deflateSync } from 'node:zlib';
import { isObject, type JsonObject, scalarText } from '../../../base/json.ts';
import type { ToolAnnotations } from '../../../core/annotations.ts';
import type { Catalog } from '../../catalog/catalog.ts';
import { digest } from '../../catalog/names.ts';
import type { ServerTool } from '../../catalog/normalize.ts';
import { type Operation, SAFE_METHODS } from '../operation.ts';
import { operationKey, withDefinitions } from '../packed.ts';
import { withoutSlash } from './addresses.ts';
import { entriesOf } from './media.ts';
import { type Description, readOperation, type Written } from './operations.ts';

const METHOD = /^(get|put|post|delete|options|head|patch|trace)$/i;
const MAX_OPERATIONS = 20_000;
const MAX_TOOL_LENGTH = 256 * 1024;

const slugOf = ({ method, path }: Written): string =>
  `${method.toLowerCase()}_${path.replace(/[^\w-]+/g, '_')}`.replace(/_+/g, '_').replace(/_$/, '');

function writtenOperations({ root, documents }: Description, problems: string[]): Written[] {
  return entriesOf(root.paths).flatMap(([path, item]) => {
    try {
      const pathItem = path.startsWith('x-') ? {} : { ...documents.resolve(item), ...item };
      const operations = Object.entries(pathItem).filter(([key, value]) => METHOD.test(key) && isObject(value));
      return operations.map(([key, each]) => {
        return { method: key.toUpperCase(), path, pathItem, operation: documents.resolve(each) };
      });
    } catch (error) {
      problems.push(`${path} is left out: ${(error as Error).message}`);
      return [];
    }
  });
}

/** No name depends on the description's order. An `operationId` is served before a name that is made from a path. */
function byName(operations: Written[]): Map<string, Written> {
  const idOf = ({ operation }: Written): string => scalarText(operation.operationId).trim();
  const ranked = operations.map((each) => [`${idOf(each) ? 0 : 1} ${each.path} ${each.method}`, each] as const);
  const named = new Map<string, Written>();
  for (const [rank, each] of ranked.sort(([one], [other]) => (one < other ? -1 : 1))) {
    const slug = slugOf(each);
    const choices = idOf(each) ? [idOf(each), `${idOf(each)}_${slug}`] : [slug];
    named.set(choices.find((name) => !named.has(name)) ?? `${choices.at(-1)}_${digest(rank).slice(0, 8)}`, each);
  }
  return named;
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
  const reply = digest(JSON.stringify(complete(result ?? {})));
  return { inputSchema: complete(input), request, reply };
}

export function catalogOf(description: Description, isPinned: boolean, problems: string[]): Catalog {
  const { documents, schemas, bases } = description;
  const named = [...byName(writtenOperations(description, problems))];
  if (named.length > MAX_OPERATIONS) throw new Error(`its description has more than ${MAX_OPERATIONS} operations`);
  const tools: ServerTool[] = [];
  const lines: string[] = [];
  for (const [name, written] of named) {
    const subject = `${name} (${written.method} ${written.path})`;
    try {
      schemas.problems.clear();
      const operation = readOperation(description, written);
      const tool = toolOf(name, written);
      const length = JSON.stringify([tool, operation.input]).length;
      if (length > MAX_TOOL_LENGTH) throw new Error(`it is larger than ${MAX_TOOL_LENGTH / 1024} KB`);
      lines.push(`${operationKey(name)}\t${JSON.stringify(operation)}\n`);
      const version = digest(JSON.stringify({ ...operation, result: undefined })).slice(0, 12);
      tools.push({ ...tool, ...(isPinned ? pinnedParts(operation, schemas.definitions) : { version }) });
      for (const problem of schemas.problems) problems.push(`${subject} lacks a part of its schemas: ${problem}`);
    } catch (error) {
      problems.push(`${subject} is left out: ${(error as Error).message}`);
    }
  }
  for (const [name, json] of schemas.definitions) lines.push(`${name}\t${json}\n`);
  const packed = deflateSync(lines.join('')).toString('base64');
  const api = { source: '', base: withoutSlash(bases.used), files: documents.files, problems, packed };
  return { isLegacy: false, isWhole: true, tools, prompts: [], resources: [], resourceTemplates: [], api };
}
