import { Listeners } from '../base/listeners.ts';
import type { Caller } from './caller.ts';
import type { Listing, Tool } from './tool.ts';
import { LISTINGS } from './tool.ts';
import type { ToolChange, ToolSource } from './tool-source.ts';

/** All the tools, by name. */
export class Registry {
  /** Gets the tools that were added, replaced or removed. */
  readonly changes: Listeners<[Tool[]]> = new Listeners();
  /** The same, and also the tools that are read for the first time, of which clients are not told. */
  readonly updates: Listeners<[Tool[]]> = new Listeners();
  readonly sources: ToolSource[] = [];
  readonly #listings: readonly Listing[];
  /** Under their names and their aliases. */
  readonly #byName: Map<string, Tool> = new Map();
  #sorted: Tool[] | undefined;

  constructor(listing: Listing) {
    this.#listings = LISTINGS.slice(0, LISTINGS.indexOf(listing) + 1);
  }

  add(tools: Tool[]): void {
    this.#apply({ added: tools, removed: [], isFirstRead: false });
  }

  addSource(source: ToolSource): void {
    this.sources.push(source);
    source.changes.add((change) => this.#apply(change));
  }

  /** Looks only at what has been read. It reads no file and starts nothing. */
  find(name: string): Tool | undefined {
    return this.#byName.get(name);
  }

  /** Every tool that has been read, in no order. One with an alias comes twice. */
  known(): Iterable<Tool> {
    return this.#byName.values();
  }

  /** Has every source read what has changed. */
  refresh(): void {
    for (const source of this.sources) source.refresh();
  }

  /** Every tool, sorted by name. */
  all(): readonly Tool[] {
    this.refresh();
    this.#sorted ??= [...new Set(this.#byName.values())].sort((one, other) => (one.name < other.name ? -1 : 1));
    return this.#sorted;
  }

  /** The tools that a caller may call, sorted by name. */
  visibleTo(caller: Caller): Tool[] {
    return this.all().filter((tool) => caller.mayCall(tool));
  }

  /** Those of them that `tools/list` shows. */
  listedFor(caller: Caller): Tool[] {
    return this.visibleTo(caller).filter(({ listed = 'default' }) => this.#listings.includes(listed));
  }

  #apply({ added, removed, isFirstRead }: ToolChange): void {
    const names = [...removed, ...added.map(({ name }) => name)];
    const old = names.flatMap((name) => this.#remove(name) ?? []);
    for (const tool of added) {
      this.#byName.set(tool.name, tool);
      if (tool.alias !== undefined) this.#byName.set(tool.alias, tool);
    }
    this.#sorted = undefined;
    const changed = [...old, ...added];
    if (changed.length === 0) return;
    this.updates.emit(changed);
    if (!isFirstRead) this.changes.emit(changed);
  }

  #remove(name: string): Tool | undefined {
    const tool = this.#byName.get(name);
    if (tool?.name !== name) return undefined;
    this.#byName.delete(name);
    if (tool.alias !== undefined) this.#byName.delete(tool.alias);
    return tool;
  }
}
