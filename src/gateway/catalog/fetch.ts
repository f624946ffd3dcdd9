// Asks an MCP server for all its lists.
import { isObject, type JsonObject, scalarText } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import type { Upstream } from '../../client/upstream.ts';
import { McpError } from '../../core/errors.ts';
import { CODE } from '../../protocol/jsonrpc.ts';
import { MODERN } from '../../protocol/revisions.ts';
import type { Catalog, ListName } from './catalog.ts';
import { normalizeTool } from './normalize.ts';

const MAX_PAGES = 1000;
const MAX_ITEMS = 10_000;
const LISTS: Record<ListName, [method: string, key: string]> = {
  tools: ['tools/list', 'name'],
  prompts: ['prompts/list', 'name'],
  resources: ['resources/list', 'uri'],
  resourceTemplates: ['resources/templates/list', 'uriTemplate'],
};

/** Some servers with tools declare no capabilities. */
export const offersTools = (has: JsonObject): boolean => Boolean(has.tools) || !(has.prompts || has.resources);

interface Fetched {
  catalog: Catalog;
  /** Why each list that failed did so. */
  problems: string[];
  /** The `ttlMs` of each page that had one. */
  ttls: number[];
}

/** Collects a paged list, without repeats of `key`. Stops at a repeated cursor, a page of repeats or an error. */
async function listAll(upstream: Upstream, field: ListName, serverId: string, fetched: Fetched): Promise<JsonObject[]> {
  const [method, key] = LISTS[field];
  const { catalog, problems, ttls } = fetched;
  const items = new Map<string, JsonObject>();
  const seenCursors = new Set<unknown>();
  let cursor: unknown;
  try {
    do {
      seenCursors.add(cursor);
      const page = await upstream.listPage(method, cursor);
      if (typeof page.ttlMs === 'number') ttls.push(page.ttlMs);
      const listed = (Array.isArray(page[field]) ? page[field] : []).filter(isObject);
      const before = items.size;
      for (const item of listed) {
        const id = item[key];
        if (typeof id === 'string' && !items.has(id)) items.set(id, item);
      }
      const onlyRepeats = listed.length > 0 && items.size === before;
      if (onlyRepeats) break;
      cursor = page.nextCursor ?? undefined;
    } while (!seenCursors.has(cursor) && seenCursors.size < MAX_PAGES && items.size < MAX_ITEMS);
  } catch (error) {
    if (!(error instanceof McpError)) throw error;
    if (error.code !== CODE.unknownMethod) {
      catalog.failedLists = [...(catalog.failedLists ?? []), field].sort();
      problems.push(`${method} failed with ${error.code}: ${error.message.replace(/\.$/, '')}`);
    }
  }
  const isFull = seenCursors.size >= MAX_PAGES || items.size >= MAX_ITEMS;
  if (items.size > MAX_ITEMS || (isFull && !seenCursors.has(cursor))) {
    const limits = `${MAX_ITEMS} items or ${MAX_PAGES} pages`;
    log('warning', `the server ${serverId} has more than ${limits} in ${method}. The rest is left out.`);
  }
  return [...items.values()].slice(0, MAX_ITEMS);
}

/** A list that the server answers with an error stays as it is in `old`. */
export async function fetchCatalog(upstream: Upstream, old: Catalog | undefined, serverId: string): Promise<Fetched> {
  const { capabilities: has, instructions } = upstream;
  const lists = { tools: [], prompts: [], resources: [], resourceTemplates: [] };
  const catalog: Catalog = { isLegacy: upstream.revision !== MODERN, ...lists, isWhole: true, instructions };
  const fetched: Fetched = { catalog, problems: [], ttls: [] };
  const list = async (field: ListName, isOffered: unknown): Promise<JsonObject[]> =>
    isOffered ? listAll(upstream, field, serverId, fetched) : [];
  const withNames = (items: JsonObject[]): JsonObject[] =>
    items.map((item) => ({ ...item, name: scalarText(item.name ?? item.uri ?? item.uriTemplate) }));
  const [listed, prompts, resources, resourceTemplates] = await Promise.all([
    list('tools', offersTools(has)),
    list('prompts', has.prompts),
    list('resources', has.resources).then(withNames),
    list('resourceTemplates', has.resources).then(withNames),
  ]);
  const tools = listed.flatMap((tool) => normalizeTool(tool) ?? []).filter((tool) => upstream.canCall(tool));
  const kept = (catalog.failedLists ?? []).filter((name) => old?.[name].length).map((name) => [name, old?.[name]]);
  Object.assign(catalog, { tools, prompts, resources, resourceTemplates }, Object.fromEntries(kept));
  return fetched;
}
