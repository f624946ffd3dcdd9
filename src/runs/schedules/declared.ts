// The schedules of a config file, or of a program's options. Their records only keep their state. Config files may
// share a store and ids, so such a record is named `ID@HASH`, where the hash stands for the file. In a database it
// does not, since one file may have another path on each machine, and its ticks must still fire once.

import { isDeepStrictEqual } from 'node:util';
import { hashOf } from '../../auth/tokens.ts';
import { sharedNow } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import type { Caller } from '../../core/caller.ts';
import { StoreFailure, type Table } from '../../store/store.ts';
import { isoTime } from '../format.ts';
import { realPathOf } from '../real-path.ts';
import type { RunService } from '../service.ts';
import type { Definition } from './definition.ts';
import { isFirstChoice } from './first-choice.ts';
import { newSchedule, type Schedule } from './format.ts';

export const isDeclaredName = (name: string): boolean => name.includes('@');

export class DeclaredSchedules {
  readonly #table: Table<Schedule>;
  readonly #runs: RunService;
  readonly #caller: Caller;
  #byId: Map<string, Definition> = new Map();
  /** The definitions that this instance has written to their records. */
  readonly #stored: WeakSet<Definition> = new WeakSet();
  readonly #outdated: WeakSet<Definition> = new WeakSet();
  #readAt = 0;
  #suffix: string | undefined;

  constructor(table: Table<Schedule>, runs: RunService, caller: Caller) {
    this.#table = table;
    this.#runs = runs;
    this.#caller = caller;
  }

  set(definitions: Definition[], readAt: number): void {
    this.#readAt = readAt;
    this.#byId = new Map(definitions.map((definition) => [definition.id, definition]));
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** By the names of their records. */
  async all(): Promise<[name: string, definition: Definition][]> {
    const suffix = await this.#findSuffix();
    return Array.from(this.#byId, ([id, definition]) => [id + suffix, definition]);
  }

  /** Gives the name of a declared schedule's record, which it makes if no server has. It changes no definition. */
  async recordOf(id: string): Promise<string> {
    const name = id + (await this.#findSuffix());
    await this.#table.update(name, (old) => (old ? undefined : this.current(this.#byId.get(id) as Definition, old)));
    return name;
  }

  /** Whether the record is of a schedule that has left this config file. Without a file, it may be another program's. */
  async hasLeft(name: string, record: Schedule | StoreFailure): Promise<boolean> {
    const id = await this.#idOf(name);
    if (id === undefined || this.has(id) || this.#runs.place.config === '') return false;
    if (record instanceof StoreFailure) return true;
    return !this.#isLater(record) && (!this.#spansMachines || this.#runs.isHere({ ...record.place, root: '' }));
  }

  /**
   * Gives `undefined` for a schedule that is not declared here. Each reading of the file is stored once, and the latest
   * has the say. An instance that has read another definition gives no caller, since its policy is as much out of date.
   */
  async find(name: string): Promise<{ schedule: Schedule; caller?: Caller } | undefined> {
    const id = await this.#idOf(name);
    const definition = id === undefined ? undefined : this.#byId.get(id);
    if (definition === undefined) return undefined;
    if (!this.#stored.has(definition)) await this.#table.update(name, (old) => this.current(definition, old));
    this.#stored.add(definition);
    const schedule = await this.#table.get(name);
    if (schedule === undefined) return undefined;
    if (isDeepStrictEqual(schedule, { ...schedule, ...definition })) return { schedule, caller: this.#caller };
    if (!this.#outdated.has(definition)) {
      log(
        'warning',
        `another instance has changed the schedule ${id}, so this one leaves it alone until it is reloaded.`,
      );
    }
    this.#outdated.add(definition);
    return { schedule };
  }

  /** What the record is, or will be once the definition is stored. */
  current(definition: Definition, old: Schedule | undefined): Schedule | undefined {
    if (this.#stored.has(definition) || (old && this.#isLater(old))) return old;
    const fresh = newSchedule(definition, this.#runs, this.#caller);
    // A schedule whose times have changed has missed none of its new ticks.
    const keepsTimes = old?.cron === definition.cron && old.timezone === definition.timezone;
    const merged =
      old && !isFirstChoice(old, this.#runs, this.#caller) ? { ...old, ...definition } : { ...old, ...fresh };
    return {
      ...merged,
      format: old?.format ?? fresh.format,
      declared: true,
      declared_at: isoTime(this.#readAt),
      done_until: keepsTimes ? old.done_until : fresh.done_until,
    };
  }

  get #spansMachines(): boolean {
    return this.#runs.place.digest !== undefined;
  }

  /** A time that has not come yet is from before the clock was set back. */
  #isLater({ declared_at = '' }: Schedule): boolean {
    return Date.parse(declared_at) > this.#readAt && Date.parse(declared_at) <= sharedNow();
  }

  async #idOf(name: string): Promise<string | undefined> {
    const suffix = await this.#findSuffix();
    return name.endsWith(suffix) ? name.slice(0, -suffix.length) : undefined;
  }

  /** The file's records keep their names when a link to it comes to lead elsewhere, as after a deployment. */
  async #findSuffix(): Promise<string> {
    if (this.#suffix) return this.#suffix;
    const { place, isHere } = this.#runs;
    const inUse: string[] = [];
    for await (const [name, record] of this.#table.scan()) {
      const isOwn = !(record instanceof StoreFailure) && record.declared && isHere({ ...record.place, root: '' });
      if (isOwn) inUse.push(name.slice(name.indexOf('@')));
    }
    const file = this.#spansMachines ? '' : realPathOf(place.config);
    this.#suffix ??= inUse.sort()[0] ?? `@${hashOf(`${place.program} ${file}`).slice(0, 12)}`;
    return this.#suffix;
  }
}
