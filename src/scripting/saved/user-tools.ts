import { Listeners } from '../../base/listeners.ts';
import type { Hold } from '../../core/budget.ts';
import { withoutVersion } from '../../core/names.ts';
import type { Right } from '../../core/rights.ts';
import type { Tool } from '../../core/tool.ts';
import type { ToolChange, ToolSource } from '../../core/tool-source.ts';
import type { Mirror, Store } from '../../store/store.ts';
import type { RunScript } from '../engine/runner.ts';
import { readSavedTool, type SavedTool } from './format.ts';
import { savedTool } from './saved-tool.ts';
import { compareVersions } from './versions.ts';

/** One version of a tool. */
export interface ToolVersion {
  tool: Tool;
  version: string;
}

/**
 * Offers the saved tools, and those discovered in files, to the registry. The versions of one tool are a family,
 * which is named without a version. A family is all saved or all discovered, and a saved one wins.
 */
export class UserTools implements ToolSource {
  readonly changes: Listeners<[ToolChange]> = new Listeners();
  readonly store: Mirror<SavedTool>;
  /** The whole store, which also has the tools' earlier revisions. */
  readonly storage: Store;
  readonly #run: RunScript;
  readonly #rightsOn: ReadonlySet<Right>;
  /** Saved and discovered tools are both kept by family, and then by full name. */
  readonly #saved: Map<string, Map<string, ToolVersion>> = new Map();
  #discovered: Map<string, Map<string, ToolVersion>> = new Map();
  #discoveredHold: Hold | undefined;

  constructor(run: RunScript, store: Store, rightsOn: ReadonlySet<Right>) {
    this.#rightsOn = rightsOn;
    this.#run = run;
    this.storage = store;
    this.store = store.mirror('tools', readSavedTool, (names, isFirstRead) => this.#savedChanged(names, isFirstRead));
  }

  get shortage(): Error | undefined {
    return this.store.shortage;
  }

  refresh(): void {
    this.store.refresh();
  }

  watch(): void {
    this.store.watch();
  }

  peek(name: string): void {
    if (name.startsWith('user__')) this.store.peek(withoutVersion(name));
  }

  whyMissing(name: string): string | undefined {
    return [...this.store.damaged].find(([stored]) => stored === name || withoutVersion(stored) === name)?.[1];
  }

  /** The full name of the version that a name calls. */
  resolve(name: string): string {
    return this.#versionsOf(name).at(-1)?.tool.name ?? name;
  }

  /** Whether any version of this tool is saved, even in a file that is damaged. */
  isSaved(name: string): boolean {
    const family = withoutVersion(name);
    return this.#saved.has(family) || this.whyMissing(family) !== undefined;
  }

  isDiscovered(name: string): boolean {
    return this.#discovered.get(withoutVersion(name))?.has(name) ?? false;
  }

  /** `hold` is the memory of the tools. */
  setDiscovered(found: ToolVersion[], hold: Hold): void {
    this.#discoveredHold?.release();
    this.#discoveredHold = hold;
    const families = [...this.#discovered.keys()];
    const removed = families.flatMap((family) => this.#discoveredNames(family));
    this.#discovered = new Map();
    for (const each of found) {
      // The tool may have been saved while the other files were being read.
      if (!this.isSaved(each.tool.name)) addVersion(this.#discovered, each);
    }
    const added = [...this.#discovered.keys()].flatMap((family) => this.#toolsOf(family));
    this.changes.emit({ added, removed, isFirstRead: false });
  }

  #discoveredNames(family: string): string[] {
    return [...(this.#discovered.get(family)?.keys() ?? [])];
  }

  /** Oldest first. */
  #versionsOf(family: string): ToolVersion[] {
    const versions = this.#saved.get(family) ?? this.#discovered.get(family);
    return [...(versions?.values() ?? [])].sort((one, other) => compareVersions(one.version, other.version));
  }

  /** The newest version also answers to the family's name. */
  #toolsOf(family: string): Tool[] {
    const tools = this.#versionsOf(family).map(({ tool }) => tool);
    const newest = tools.at(-1);
    return tools.map((tool) => (tool === newest && tool.name !== family ? { ...tool, alias: family } : tool));
  }

  #savedChanged(names: string[], isFirstRead: boolean): void {
    const families = [...new Set(names.map(withoutVersion))];
    const removed = [...names, ...families.flatMap((family) => this.#discoveredNames(family))];
    for (const name of names) {
      const saved = this.store.records.get(name);
      if (saved) addVersion(this.#saved, { tool: savedTool(this.#run, saved, this.#rightsOn), version: saved.version });
      else this.#saved.get(withoutVersion(name))?.delete(name);
    }
    for (const family of families) {
      this.#discovered.delete(family);
      if (this.#saved.get(family)?.size === 0) this.#saved.delete(family);
    }
    this.changes.emit({ added: families.flatMap((family) => this.#toolsOf(family)), removed, isFirstRead });
  }
}

function addVersion(families: Map<string, Map<string, ToolVersion>>, version: ToolVersion): void {
  const { name } = version.tool;
  const family = withoutVersion(name);
  families.set(family, (families.get(family) ?? new Map()).set(name, version));
}
