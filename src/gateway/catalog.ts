// What a server offers. It is kept on disk, so that listing it starts no process.
import { join } from 'node:path';
import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import type { Upstream } from '../client/upstream.ts';
import { McpError } from '../core/errors.ts';
import type { ResourceList } from '../core/resources.ts';
import { readJsonFile } from '../store/text-file.ts';
import type { ServerConfig } from './format.ts';
import { digest } from './names.ts';
import { type ChildTool, normalizeTool } from './normalize.ts';

export type Catalog = { isLegacy: boolean; tools: ChildTool[] } & Record<ResourceList, JsonObject[]> & Additions;

/** A catalog that an earlier release stored lacks these, and fields of its tools. It serves until it is fetched again. */
type Additions = { isWhole?: true; instructions?: string; reaches?: string[] };

const MAX_PAGES = 1000;
const MAX_ITEMS = 10_000;

/** Collects a paged list, without repeats of `key`. It stops at a repeated cursor or a page of repeats. */
async function listAllPages(upstream: Upstream, method: string, field: string, key: string): Promise<JsonObject[]> {
  const items = new Map<string, JsonObject>();
  const seenCursors = new Set<unknown>();
  let cursor: unknown;
  try {
    do {
      seenCursors.add(cursor);
      const page = await upstream.request(method, { cursor });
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
  }
  return [...items.values()].slice(0, MAX_ITEMS);
}

export async function fetchCatalog(upstream: Upstream, isLegacy: boolean): Promise<Catalog> {
  const { capabilities: has } = upstream;
  const withNames = (items: JsonObject[]): JsonObject[] =>
    items.map((item) => ({ ...item, name: scalarText(item.name ?? item.uri ?? item.uriTemplate) }));
  const [tools, prompts, resources, resourceTemplates] = await Promise.all([
    // Some servers with tools declare no capabilities.
    has.tools || !(has.prompts || has.resources) ? listAllPages(upstream, 'tools/list', 'tools', 'name') : [],
    has.prompts ? listAllPages(upstream, 'prompts/list', 'prompts', 'name') : [],
    has.resources ? listAllPages(upstream, 'resources/list', 'resources', 'uri').then(withNames) : [],
    has.resources
      ? listAllPages(upstream, 'resources/templates/list', 'resourceTemplates', 'uriTemplate').then(withNames)
      : [],
  ]);
  const usable = tools.flatMap((tool) => normalizeTool(tool) ?? []).filter((tool) => upstream.canCall(tool));
  return {
    isLegacy,
    tools: usable,
    prompts,
    resources,
    resourceTemplates,
    isWhole: true,
    instructions: upstream.instructions,
  };
}

/** Catalogs on disk. One that is missing, damaged or for other settings reads as `undefined`, and is fetched again. */
export class CatalogCache {
  readonly #folder: string;

  constructor(dataDir: string) {
    this.#folder = join(dataDir, 'catalogs');
  }

  read(config: ServerConfig): Catalog | undefined {
    try {
      const { key, catalog } = readJsonFile(this.#pathOf(config.id)) as { key: string; catalog: Catalog };
      const lists = [catalog.tools, catalog.prompts, catalog.resources, catalog.resourceTemplates];
      const isIntact = lists.every((list) => list.every(isObject));
      return isIntact && key === keyOf(config) ? catalog : undefined;
    } catch {
      return undefined;
    }
  }

  async write(config: ServerConfig, catalog: Catalog): Promise<void> {
    const { replaceFile } = await import('../store/durable.ts');
    await replaceFile(this.#pathOf(config.id), JSON.stringify({ key: keyOf(config), catalog })).catch(() => {});
  }

  async remove(id: string): Promise<void> {
    const { removeFile } = await import('../store/durable.ts');
    await removeFile(this.#pathOf(id)).catch(() => {});
  }

  #pathOf(id: string): string {
    return join(this.#folder, `${id}.json`);
  }
}

/** A digest of the settings that decide which server is reached. */
function keyOf({ command, args, env, cwd, url, headers }: ServerConfig): string {
  return digest(JSON.stringify([command, args, env, cwd, url, headers]));
}
