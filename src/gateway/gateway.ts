import { join } from 'node:path';
import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import type { Registry, ToolSource } from '../core/registry.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult } from '../core/result.ts';
import type { Tool } from '../core/tool.ts';
import { RecordFolder } from '../store/record-folder.ts';
import { CatalogCache } from './catalog.ts';
import { Child, type ChildHost } from './child.ts';
import { readServer, type ServerConfig } from './format.ts';
import { isOffered, publicNames, usualPrefix } from './names.ts';
import { relayTool } from './relay-tool.ts';
import { ResourceRouter } from './resource-router.ts';

/** How long a command waits for a server's tools. */
export const PATIENCE_MS = 8000;

/** Keeps the children in step with the stored servers, and the registry in step with the children. */
export class Gateway implements ToolSource, ChildHost {
  readonly store: RecordFolder<ServerConfig>;
  readonly cache: CatalogCache;
  readonly shelves: ResourceRouter = new ResourceRouter(() => this.refresh());
  readonly maxMessageBytes: number;
  readonly #registry: Registry;
  readonly #children: Map<string, Child> = new Map();
  /** Each published tool, with the child and the catalog entry that it was made from. */
  #published: Map<string, { child: Child; json: string }> = new Map();
  #serving = false;

  constructor(registry: Registry, dataDir: string, maxMessageBytes: number) {
    this.#registry = registry;
    this.maxMessageBytes = maxMessageBytes;
    this.cache = new CatalogCache(dataDir);
    this.store = new RecordFolder(join(dataDir, 'servers'), readServer, (ids) => this.#changed(ids));
  }

  /** By id, which settles who gets a name that two want. */
  get children(): Child[] {
    this.refresh();
    return this.#sorted();
  }

  refresh(): void {
    this.store.refresh();
  }

  serve(): void {
    this.store.watch();
    this.#serving = true;
    for (const child of this.children) child.begin();
  }

  /** For a command, which has no later moment at which to hear of the tools of a server that has never run. */
  async learnCatalogs(): Promise<void> {
    const unknown = this.children.filter(({ catalog, config }) => !catalog && config.auto_start);
    await Promise.race([
      Promise.allSettled(unknown.map((child) => child.use())),
      new Promise((resolve) => setTimeout(resolve, PATIENCE_MS)),
    ]);
  }

  async stop(): Promise<void> {
    this.#serving = false;
    await Promise.all(this.#sorted().map((child) => child.stop('held')));
  }

  whyMissing(name: string): string | undefined {
    return [...this.store.damaged].find(([id]) => name.startsWith(usualPrefix(id)))?.[1];
  }

  provisional(name: string): Tool | undefined {
    const child = this.#sorted().find(
      ({ catalog, config }) => !catalog && name.startsWith(config.prefix || usualPrefix(config.id)),
    );
    if (!child) return undefined;
    const handler = async (args: JsonObject, context: CallContext): Promise<ToolResult> => {
      await child
        .use()
        .catch((error: Error) =>
          Promise.reject(new Error(`The server ${child.config.id} failed: ${child.stderrLog.explain(error)}`)),
        );
      const tool = this.#registry.find(name) as Tool<JsonObject> | undefined;
      return (
        tool?.handler(args, context) ??
        errorResult(`Unknown tool: ${name}. bin__search_tools finds the tools there are.`)
      );
    };
    return {
      name: `${child.config.prefix || usualPrefix(child.config.id)}*`,
      description: '',
      inputSchema: { type: 'object' },
      right: 'gateway',
      check: (): undefined => undefined,
      handler,
    };
  }

  catalogChanged(): void {
    const before = this.#published;
    const now: typeof before = new Map();
    const added: Tool[] = [];
    const isTaken = (name: string): boolean => now.has(name) || (this.#registry.has(name) && !before.has(name));
    for (const child of this.#sorted()) {
      const offered = (child.catalog?.tools ?? []).filter(({ name }) => isOffered(name, child.config));
      for (const [name, tool] of publicNames(child.config, offered, isTaken)) {
        const json = JSON.stringify(tool);
        now.set(name, { child, json });
        if (before.get(name)?.child !== child || before.get(name)?.json !== json)
          added.push(relayTool(child, name, tool));
      }
    }
    this.#published = now;
    this.#registry.update(
      added,
      [...before.keys()].filter((name) => !now.has(name)),
    );
    this.shelves.arrange(this.#sorted());
  }

  #sorted(): Child[] {
    return [...this.#children.values()].sort((one, other) => (one.config.id < other.config.id ? -1 : 1));
  }

  #changed(ids: string[]): void {
    for (const id of ids) {
      const config = this.store.records.get(id);
      void this.#children.get(id)?.stop('held');
      if (config) this.#children.set(id, new Child(config, this));
      else this.#children.delete(id);
      if (this.#serving) this.#children.get(id)?.begin();
    }
    this.catalogChanged();
  }
}
