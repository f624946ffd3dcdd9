import { nowMs } from '../../base/clock.ts';
import { Listeners } from '../../base/listeners.ts';
import { CUT_OFF_MS } from '../store.ts';

/** These collections, and those under them, are loaded before the store is ready. */
const MIRRORED: readonly string[] = ['oauth', 'pins', 'run-approvals', 'servers', 'sign-ins', 'tokens', 'tools'];

export interface Row {
  /** The transaction that wrote the record. */
  version: string;
  /** Gives the record's JSON text, and throws if it cannot be decrypted. */
  text(): string;
}

/** A record that was written. It has no row if it was removed, or is not mirrored. */
export type Change = [collection: string, name: string, row: Row | undefined];

export interface Collection {
  rows: Map<string, Row>;
  /** Differs after each change. */
  stamp: object;
}

export const rootOf = (collection: string): string => collection.split('/', 1)[0] as string;

/** What an instance knows of the database without asking. The feed fills it, and the mirrors read it. */
export class Replica {
  /** The roots of the collections that are wanted in memory, and of those that are there. */
  readonly wanted: Set<string> = new Set(MIRRORED);
  loaded: readonly string[] = [];
  /** Counts the answers of the database, with or without changes. */
  updates = 0;
  /** Gets a collection and its changed records, or nothing if any record may have changed. */
  readonly changed: Listeners<[collection?: string, names?: string[]]> = new Listeners();
  #collections: Map<string, Collection> = new Map();
  /** When the latest answer was asked for, by `nowMs`. */
  #currentAt: number = nowMs();

  get isCutOff(): boolean {
    return nowMs() - this.#currentAt > CUT_OFF_MS;
  }

  find(collection: string): Collection | undefined {
    return this.#collections.get(collection);
  }

  collectionsIn(parent: string): string[] {
    const inside = [...this.#collections.keys()].filter((collection) => collection.startsWith(`${parent}/`));
    return [...new Set(inside.map((collection) => rootOf(collection.slice(parent.length + 1))))];
  }

  noteAnswer(askedAt: number): void {
    this.updates++;
    this.#currentAt = askedAt;
  }

  /** Listeners hear of the changes once all are in place, so they see the database as it was at one moment. */
  apply(changes: Change[]): void {
    const names = new Map<string, string[]>();
    for (const change of changes) {
      const [collection, name] = change;
      this.#put(change);
      if (!names.get(collection)?.push(name)) names.set(collection, [name]);
    }
    for (const [collection, changed] of names) this.changed.emit(collection, changed);
  }

  replace(roots: string[], records: Change[]): void {
    this.loaded = roots;
    this.#collections = new Map();
    for (const record of records) this.#put(record);
    this.changed.emit();
  }

  #put([collection, name, row]: Change): void {
    const rows = this.#collections.get(collection)?.rows ?? new Map<string, Row>();
    if (row) rows.set(name, row);
    else rows.delete(name);
    if (rows.size > 0) this.#collections.set(collection, { rows, stamp: {} });
    else this.#collections.delete(collection);
  }
}
