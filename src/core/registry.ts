import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Caller } from './caller.ts';
import { shortName } from './short-names.ts';
import { asShownTo, LISTINGS, type Listing, type Tool } from './tool.ts';
import type { ToolChange, ToolSource } from './tool-source.ts';

/** All the tools, by name. */
export class Registry {
  /** Gets the tools that were added, replaced or removed. */
  readonly changes: Listeners<[Tool[]]> = new Listeners();
  /** Like `changes`, but also gets the tools that are read for the first time, of which clients are not told. */
  readonly updates: Listeners<[Tool[]]> = new Listeners();
  readonly sources: ToolSource[] = [];
  readonly #listings: readonly Listing[];
  /** Under their names and their aliases. */
  readonly #byName: Map<string, Tool> = new Map();
  /** Only those whose names are too long to list. */
  readonly #byShortName: Map<string, Tool> = new Map();
  readonly #maxNameLength: number;
  readonly #listsOutputSchemas: boolean;
  #sorted: Tool[] | undefined;

  /** A client refuses a result that does not fit a listed `outputSchema`, so none is listed where previews are given. */
  constructor(listing: Listing, maxNameLength: number = Infinity, listsOutputSchemas: boolean = true) {
    this.#listsOutputSchemas = listsOutputSchemas;
    this.#maxNameLength = maxNameLength;
    this.#listings = LISTINGS.slice(0, LISTINGS.indexOf(listing) + 1);
  }

  add(tools: Tool[]): void {
    this.#apply({ added: tools, removed: [], isFirstRead: false });
  }

  addSource(source: ToolSource): void {
    this.sources.push(source);
    source.changes.add((change) => this.#apply(change));
  }

  /** Looks only at what has been read, so it reads no file and starts nothing. */
  find(name: string): Tool | undefined {
    return this.#byName.get(name) ?? this.#byShortName.get(name);
  }

  /** The name that `tools/list` shows: the short one, unless that would call another tool. */
  listedName(tool: Tool): string {
    const short = shortName(tool.name, this.#maxNameLength);
    return this.find(short)?.name === tool.name ? short : tool.name;
  }

  /** Every tool that has been read, in no order. A tool with an alias comes twice. */
  known(): Iterable<Tool> {
    return this.#byName.values();
  }

  /** Has every source read what has changed. */
  refresh(): void {
    for (const source of this.sources) source.refresh();
  }

  /** Makes a list once the tools that are on their way have come. Nearly always, that is at once. */
  afterArrivals<List>(caller: Caller, list: () => MaybePromise<List>): MaybePromise<List> {
    const arrivals = this.sources.flatMap((source) => source.arrivals?.(caller) ?? []);
    if (arrivals.length === 0) return list();
    // A server may be replaced meanwhile, so the sources are asked again.
    return Promise.all(arrivals).then(() => caller.account.time.inTurn(() => this.afterArrivals(caller, list)));
  }

  /** Every tool, sorted by name. */
  all(): readonly Tool[] {
    this.refresh();
    this.#sorted ??= [...new Set(this.#byName.values())].sort((one, other) => (one.name < other.name ? -1 : 1));
    return this.#sorted;
  }

  /** The tools that a caller may call, sorted by name, but for the hidden ones. */
  visibleTo(caller: Caller): Tool[] {
    return this.#callableBy(caller).filter((tool) => !tool.whyHidden);
  }

  /** The tools that `tools/list` shows. A host needs the hidden ones too. */
  listedFor(caller: Caller): Tool[] {
    const tools = this.#callableBy(caller, (tool) => this.#listings.includes(tool.listed ?? 'default'));
    return this.#listsOutputSchemas ? tools : tools.map((tool) => ({ ...tool, outputSchema: undefined }));
  }

  #callableBy(caller: Caller, isWanted: (tool: Tool) => boolean = (): boolean => true): Tool[] {
    const tools = this.all().filter((tool) => isWanted(tool) && caller.mayCall(tool));
    return tools.map((tool) => asShownTo(tool, caller));
  }

  #apply({ added, removed, isFirstRead }: ToolChange): void {
    const names = [...removed, ...added.map(({ name }) => name)];
    const old = names.flatMap((name) => this.#remove(name) ?? []);
    for (const tool of added) {
      this.#byName.set(tool.name, tool);
      if (tool.alias !== undefined) this.#byName.set(tool.alias, tool);
      if (tool.name.length > this.#maxNameLength) this.#addShortName(tool);
    }
    this.#sorted = undefined;
    const changed = [...old, ...added];
    if (changed.length === 0) return;
    this.updates.emit(changed);
    if (!isFirstRead) this.changes.emit(changed);
  }

  #addShortName(tool: Tool): void {
    const short = shortName(tool.name, this.#maxNameLength);
    if (this.find(short) === undefined) this.#byShortName.set(short, tool);
    else log('warning', `${tool.name} is listed in full, since another tool has its short name. Rename one of them.`);
  }

  #remove(name: string): Tool | undefined {
    const tool = this.#byName.get(name);
    if (tool?.name !== name) return undefined;
    this.#byName.delete(name);
    const short = shortName(name, this.#maxNameLength);
    if (this.#byShortName.get(short) === tool) this.#byShortName.delete(short);
    if (tool.alias !== undefined) this.#byName.delete(tool.alias);
    return tool;
  }
}
