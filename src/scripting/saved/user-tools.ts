import { join } from 'node:path';
import { LATEST, type UserToolPath, userToolName } from '../../core/names.ts';
import type { Registry, ToolSource } from '../../core/registry.ts';
import type { Tool } from '../../core/tool.ts';
import { RecordFolder } from '../../store/record-folder.ts';
import type { Runner } from '../engine/runner.ts';
import { readSavedTool, type SavedTool } from './format.ts';
import { scriptTool } from './script-tool.ts';
import { compareVersions } from './versions.ts';

/** A tool from a .tcl file. Only those under users/ have a path. */
export interface Discovered {
  tool: Tool;
  path: UserToolPath | undefined;
}

interface Version {
  tool: Tool;
  version: string;
}

/** A name without its version. No part of a name holds `__`. */
const familyOf = (name: string): string => name.split('__', 4).join('__');

/** Keeps the registry in step with the saved and the discovered tools. Of two with one name, the saved one counts. */
export class UserTools implements ToolSource {
  readonly store: RecordFolder<SavedTool>;
  readonly #registry: Registry;
  readonly #runner: Runner;
  readonly #families: Map<string, Map<string, Version>> = new Map();
  #discovered: Map<string, Discovered> = new Map();

  constructor(registry: Registry, runner: Runner, dataDir: string) {
    this.#registry = registry;
    this.#runner = runner;
    this.store = new RecordFolder(join(dataDir, 'tools'), readSavedTool, (names, first) => this.#publish(names, first));
  }

  refresh(): void {
    this.store.refresh();
  }

  peek(name: string): void {
    if (name.startsWith('user__')) this.store.peek(familyOf(name));
  }

  whyMissing(name: string): string | undefined {
    for (const [stored, problem] of this.store.damaged)
      if (stored === name || familyOf(stored) === name) return problem;
    return undefined;
  }

  /** The full name of the version that a name calls. */
  resolve(name: string): string {
    return this.#newest(name)?.tool.name ?? name;
  }

  isDiscovered(name: string): boolean {
    return this.#discovered.has(name);
  }

  setDiscovered(found: Discovered[]): void {
    const before = this.#discovered;
    this.#discovered = new Map(found.map((each) => [each.tool.name, each]));
    this.#publish([...new Set([...before.keys(), ...this.#discovered.keys()])], false);
  }

  #newest(family: string): Version | undefined {
    return [...(this.#families.get(family)?.values() ?? [])]
      .sort((one, other) => compareVersions(one.version, other.version))
      .at(-1);
  }

  #current(name: string): Version | undefined {
    const saved = this.store.records.get(name);
    if (saved) return { tool: scriptTool(this.#runner, userToolName(saved), 'basic', saved), version: saved.version };
    const found = this.#discovered.get(name);
    return found && { tool: found.tool, version: found.path?.version ?? LATEST };
  }

  #publish(names: string[], first: boolean): void {
    const tools = new Map<string, Tool | undefined>();
    for (const name of names) {
      const current = this.#current(name);
      const versions = this.#families.get(familyOf(name)) ?? new Map<string, Version>();
      if (current) versions.set(name, current);
      else versions.delete(name);
      this.#families.set(familyOf(name), versions);
      tools.set(name, current?.tool);
    }
    for (const family of new Set(names.map(familyOf))) {
      const newest = this.#newest(family)?.tool;
      if (newest === undefined) this.#families.delete(family);
      tools.set(family, newest && (newest.name === family ? newest : { ...newest, name: family, listed: 'alias' }));
    }
    const added = [...tools.values()].filter((tool) => tool !== undefined);
    if (first) this.#registry.load(added);
    else
      this.#registry.update(
        added,
        [...tools.keys()].filter((name) => tools.get(name) === undefined),
      );
  }
}
