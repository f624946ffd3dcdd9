// The earlier revisions of saved tools. Every later release must read every format that was ever written.
import { UserError } from '../../base/user-error.ts';
import { MAX_NAME_LENGTH, plainName } from '../../core/names.ts';
import { checkFormat } from '../../store/format.ts';
import { StoreFailure, type Table } from '../../store/store.ts';
import { readSavedTool, type SavedTool } from './format.ts';
import type { UserTools } from './user-tools.ts';

/** Of each tool. The oldest makes way. */
export const MAX_REVISIONS = 50;
const LOCK_WAIT_MS = 10_000;

/** A tool as it was until someone replaced or removed it. Its record's name is its number. */
export interface Revision {
  format: 1;
  ended: 'replaced' | 'removed';
  ended_by: string;
  ended_at: string;
  tool: SavedTool;
}

export type Numbered = [number: number, revision: Revision | StoreFailure];

/** The revisions of one tool. */
export class Revisions {
  /** The tool's full name. */
  readonly name: string;
  readonly #userTools: UserTools;
  readonly #collection: string;
  readonly #table: Table<Revision>;

  constructor(userTools: UserTools, name: string) {
    this.name = name;
    this.#userTools = userTools;
    this.#collection = `tool-revisions/${name}`;
    this.#table = userTools.storage.table(this.#collection, (json): Revision => {
      checkFormat(json, 1, "a tool's revision");
      return { ...(json as unknown as Revision), tool: readSavedTool(json.tool, name) };
    });
  }

  /** Newest first. */
  async list(): Promise<Numbered[]> {
    const found: Numbered[] = [];
    for await (const [name, revision] of this.#table.scan()) {
      if (/^\d+$/.test(name)) found.push([Number(name), revision]);
    }
    return found.sort(([one], [other]) => other - one);
  }

  /** Without a number, the newest. */
  async find(number: number | undefined): Promise<[number: number, revision: Revision]> {
    const all = await this.list();
    if (all.length === 0) throw this.noneFound();
    const found = all.find(([each]) => number === undefined || each === number);
    if (found === undefined) {
      throw new UserError(`${this.name} has no revision ${number}. It has ${all.map(([each]) => each).join(', ')}.`);
    }
    if (found[1] instanceof StoreFailure) throw found[1];
    return [found[0], found[1]];
  }

  noneFound(): UserError {
    return new UserError(`No earlier revision of '${this.name}' is kept. If it had a version, give that too.`);
  }

  /**
   * Keeps the tool as it is, and then makes the change that ends it. No other change comes between the two, so
   * none goes unkept. Gives what was kept, with its number.
   */
  keepBefore(
    change: () => Promise<unknown>,
    ending: Pick<Revision, 'ended' | 'ended_by'>,
  ): Promise<[number: number, tool: SavedTool] | undefined> {
    return this.#table.withLock('changes', LOCK_WAIT_MS, async () => {
      const [tool, earlier] = await Promise.all([this.#userTools.store.get(this.name), this.list()]);
      const number = (earlier[0]?.[0] ?? 0) + 1;
      if (tool) await this.#table.replace(String(number), { format: 1, ...ending, ended_at: new Date(), tool });
      await change();
      for (const [old] of earlier.slice(MAX_REVISIONS - 1)) await this.#table.remove(String(old));
      return tool && [number, tool];
    });
  }

  /** Returns false if there were none. */
  forget(): Promise<boolean> {
    return this.#userTools.storage.drop(this.#collection);
  }
}

/** Takes a name as a caller wrote it. The tool need not exist any more. */
export function revisionsAt(path: string, userTools: UserTools): Revisions {
  userTools.refresh();
  const name = userTools.resolve(plainName(path));
  if (name.length <= MAX_NAME_LENGTH && /^user__[\w-]+$/.test(name)) return new Revisions(userTools, name);
  throw new UserError(
    `'${name.slice(0, 200)}' is not the name of a saved tool, which is like user__USER__PACKAGE__NAME.`,
  );
}
