// The schedules of a config file, or of a program's options. Their records only keep their state. Config files may
// share a store and ids, so such a record is named `ID@HASH`, where the hash stands for the file.
import { hashOf } from '../../auth/tokens.ts';
import { StoreFailure, type Table } from '../../store/store.ts';
import { realPathOf } from '../real-path.ts';
import type { RunService } from '../service.ts';
import type { Definition } from './definition.ts';
import type { Schedule } from './format.ts';

export const isDeclaredName = (name: string): boolean => name.includes('@');

export class DeclaredSchedules {
  readonly #table: Table<Schedule>;
  readonly #runs: RunService;
  readonly #fresh: (definition: Definition) => Schedule;
  #byId: Map<string, Definition> = new Map();
  /** The definitions that this instance has written to their records. */
  readonly #stored: WeakSet<Definition> = new WeakSet();
  #suffix: string | undefined;

  constructor(table: Table<Schedule>, runs: RunService, fresh: (definition: Definition) => Schedule) {
    this.#table = table;
    this.#runs = runs;
    this.#fresh = fresh;
  }

  set(definitions: Definition[]): void {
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

  /** Whether the record is of a schedule that has been taken out of this config file. */
  async hasLeft(name: string): Promise<boolean> {
    const id = await this.#idOf(name);
    return id !== undefined && !this.has(id);
  }

  /** Makes the record if there is none. Gives `undefined` for a schedule that is not declared here. */
  async find(name: string): Promise<Schedule | undefined> {
    const id = await this.#idOf(name);
    const definition = id === undefined ? undefined : this.#byId.get(id);
    if (definition === undefined) return undefined;
    const record = this.#stored.has(definition) && (await this.#table.get(name));
    if (record) return { ...record, ...definition };
    const stored = await this.#table.update(name, (old) => this.redefined(definition, old));
    this.#stored.add(definition);
    return stored;
  }

  /** A schedule whose times have changed has missed none of its new ticks. */
  redefined(definition: Definition, old: Schedule | undefined): Schedule {
    const fresh = this.#fresh(definition);
    const keepsTimes = old?.cron === definition.cron && old.timezone === definition.timezone;
    return { ...old, ...fresh, declared: true, done_until: keepsTimes ? old.done_until : fresh.done_until };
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
    this.#suffix ??= inUse.sort()[0] ?? `@${hashOf(`${place.program} ${realPathOf(place.config)}`).slice(0, 12)}`;
    return this.#suffix;
  }
}
