import { stringifyExactCopies } from '../../base/exact-json.ts';
import { memoized } from '../../base/memo.ts';
import type { Registry } from '../../core/registry.ts';
import type { Tool } from '../../core/tool.ts';
import type { ToolChange } from '../../core/tool-source.ts';
import { isOffered, publicNames } from '../catalog/names.ts';
import type { ServerTool } from '../catalog/normalize.ts';
import { MAX_LISTED } from '../openapi/tool.ts';
import type { Server } from '../server.ts';
import { withPublicAppUri } from './apps.ts';
import { borrowedTool, outlineOf } from './borrowed-tools.ts';
import type { ResourceRouter } from './resource-router.ts';
import { relayTool } from './tool.ts';

/** A tool, with the server and the catalog entry that it was made from. */
interface Published {
  tool: Tool;
  server: Server;
  entry: ServerTool;
}

const unlisted = memoized((tool: ServerTool): ServerTool => ({ ...tool, listed: 'all' }));

const isSame = (one: ServerTool, other: ServerTool): boolean =>
  one === other || stringifyExactCopies(one) === stringifyExactCopies(other);

/** The servers' tools, under the names by which callers know them. */
export class PublishedTools {
  readonly #registry: Pick<Registry, 'find'>;
  readonly #router: ResourceRouter;
  #byName: Map<string, Published> = new Map();

  constructor(registry: Pick<Registry, 'find'>, router: ResourceRouter) {
    this.#registry = registry;
    this.#router = router;
  }

  has(name: string): boolean {
    return this.#byName.has(name);
  }

  /** Names every tool afresh, and fills each server's `tools`. A tool that has not changed stays the same object. */
  update(oldestFirst: Server[]): ToolChange {
    const before = this.#byName;
    const now = new Map<string, Published>();
    const added: Tool[] = [];
    // What absent servers keep. A server that has never run may turn out to have any name with its prefix.
    const heldNames = new Set<string>();
    const heldPrefixes = new Set<string>();
    const isTaken = (name: string): boolean =>
      now.has(name) || heldNames.has(name) || (this.#registry.find(name) !== undefined && !before.has(name));
    const enabled = oldestFirst.filter(({ config }) => !config.disabled);
    for (const server of oldestFirst) {
      const { config, lastCatalog } = server;
      const offered = (lastCatalog?.tools ?? []).filter(({ name }) => isOffered(name, config));
      server.tools.clear();
      if (server.isAbsent) {
        for (const name of publicNames(config, offered, isTaken).keys()) heldNames.add(name);
        if (config.prefix && !config.disabled && lastCatalog === undefined) heldPrefixes.add(config.prefix);
        continue;
      }
      const isUnlisted = config.openapi !== undefined && offered.length > MAX_LISTED;
      const entryOf = (own: ServerTool): ServerTool => {
        if (lastCatalog?.isBorrowed) return outlineOf(own);
        return isUnlisted ? unlisted(own) : withPublicAppUri(own, server, enabled);
      };
      const naming = heldPrefixes.has(config.prefix as string) ? { ...config, prefix: undefined } : config;
      for (const [name, own] of publicNames(naming, offered, isTaken)) {
        const entry = entryOf(own);
        const old = before.get(name);
        const isKept = old?.server === server && isSame(old.entry, entry);
        const tool = isKept ? old.tool : this.#toolOf(server, name, entry, enabled);
        if (tool !== old?.tool) added.push(tool);
        now.set(name, { tool, server, entry });
        server.tools.set(entry.name, tool);
      }
    }
    this.#byName = now;
    return { added, removed: [...before.keys()].filter((name) => !now.has(name)), isFirstRead: false };
  }

  #toolOf(server: Server, name: string, entry: ServerTool, enabled: Server[]): Tool {
    if (!server.catalog?.isBorrowed) return relayTool(server, name, entry, this.#router);
    const toolOf = (own: ServerTool): Tool =>
      relayTool(server, name, withPublicAppUri(own, server, enabled), this.#router);
    return borrowedTool(server, entry, toolOf);
  }
}
