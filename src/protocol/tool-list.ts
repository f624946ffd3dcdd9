import { stringifyExactCopies } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Registry } from '../core/registry.ts';
import type { Right } from '../core/rights.ts';
import type { Tool } from '../core/tool.ts';
import { outputSchemaFor } from './content.ts';
import { invalidParams } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { hasAnnotations, hasTitles, MODERN, NEWEST_LEGACY, type Revision } from './revisions.ts';
import { takesBackground } from './task.ts';

/** Large, because some hosts never ask for a second page. */
const PAGE_SIZE = 500;
const CURSOR_PREFIX = 'after:';

function describe(tool: Tool, name: string, revision: Revision, offersTasks: boolean): JsonObject {
  const { title, description, inputSchema, composedSchema = inputSchema, outputSchema, annotations } = tool;
  return {
    name,
    title: hasTitles(revision) ? title : undefined,
    description,
    inputSchema: revision === MODERN ? composedSchema : inputSchema,
    outputSchema: outputSchemaFor(outputSchema, revision),
    annotations: hasAnnotations(revision) ? annotations : undefined,
    execution: offersTasks && takesBackground(tool) ? { taskSupport: 'optional' } : undefined,
    ...tool.otherFields,
  };
}

/** Makes a list once the servers that are starting have theirs. A host that cannot wait hears of those as a change. */
export function listWhenReady<List>(
  registry: Registry,
  { caller, host }: RpcRequest,
  list: () => MaybePromise<List>,
): MaybePromise<List> {
  if (!host?.needsListsAtOnce) return registry.afterArrivals(caller, list);
  // Asking for the arrivals is what starts their servers.
  for (const source of registry.sources) source.arrivals?.(caller);
  return list();
}

/** The pages of `tools/list`, each serialised once for every change of the registry. */
export class ToolList {
  readonly #registry: Registry;
  #pages: WeakMap<ReadonlySet<Right>, Map<string, string>> = new WeakMap();

  constructor(registry: Registry) {
    this.#registry = registry;
    registry.changes.add(() => {
      this.#pages = new WeakMap();
    });
  }

  /** A page's fields, as JSON without the braces. A cursor names a tool, so it holds across changes and restarts. */
  page(request: RpcRequest, cursor: unknown): MaybePromise<string> {
    const after = cursor === undefined || cursor === null ? '' : this.#parseCursor(cursor);
    return listWhenReady(this.#registry, request, () => this.#pageAfter(after, request));
  }

  #pageAfter(after: string, { caller, revision, host }: RpcRequest): string {
    this.#registry.refresh();
    const pages = this.#pages.get(caller.rights) ?? new Map<string, string>();
    const offersTasks = revision === NEWEST_LEGACY && !host?.overusesTasks;
    const key = `${revision} ${offersTasks} ${after}`;
    const cached = pages.get(key);
    if (cached !== undefined) return cached;

    const all = this.#registry.listedFor(caller);
    const rest = all.filter(({ name }) => name > after);
    const tools = rest.slice(0, PAGE_SIZE);
    const nextCursor = rest.length > PAGE_SIZE ? CURSOR_PREFIX + tools.at(-1)?.name : undefined;
    const described = tools.map((tool) => describe(tool, this.#registry.listedName(tool), revision, offersTasks));
    const page = stringifyExactCopies({ tools: described, nextCursor }).slice(1, -1);

    // Only the pages of a walk from the start are kept, so made-up cursors cost no memory.
    const skipped = all.length - rest.length;
    const startsAtPageBoundary = skipped % PAGE_SIZE === 0 && after === (all[skipped - 1]?.name ?? '');
    if (startsAtPageBoundary) {
      pages.set(key, page);
      this.#pages.set(caller.rights, pages);
    }
    return page;
  }

  #parseCursor(cursor: unknown): string {
    if (typeof cursor === 'string' && cursor.startsWith(CURSOR_PREFIX)) return cursor.slice(CURSOR_PREFIX.length);
    throw invalidParams('The cursor is not one that tools/list gave. Leave it out to start from the first page.');
  }
}
