import { stringifyExact } from '../base/exact-json.ts';

/** An event holds about this much of a list. The rest follows in the next. */
const BATCH_LENGTH = 512 * 1024;

export interface FeedEntry {
  id: string;
  /** Differs whenever the item does. */
  stamp: unknown;
  view(): { id: string };
}

/** A list that a page shows. */
export interface List {
  /** Differs whenever the entries may. Each tick reads the version, so it must be cheap. */
  version(): unknown;
  entries(): FeedEntry[];
}

/** Keeps one page's copy of a list up to date, by telling it only what has changed. */
export class Feed {
  readonly #list: List;
  readonly #sent: Map<string, unknown> = new Map();
  /** The version that the page has whole. */
  #caughtUpTo: { version: unknown } | undefined;

  constructor(list: List) {
    this.#list = list;
  }

  get size(): number {
    return this.#sent.size;
  }

  /** Whether the last batch left some of the list unsent. */
  get isBehind(): boolean {
    return this.#caughtUpTo === undefined;
  }

  /** The next `Changes` as JSON, or `undefined` if there are none. */
  next(): string | undefined {
    const version = this.#list.version();
    if (this.#caughtUpTo && this.#caughtUpTo.version === version) return undefined;
    const entries = this.#list.entries();
    const removed = this.#takeRemoved(entries);
    const changed = entries.filter(({ id, stamp }) => this.#sent.get(id) !== stamp);
    const put = this.#takeBatch(changed);
    this.#caughtUpTo = put.length === changed.length ? { version } : undefined;
    if (put.length === 0 && removed.length === 0) return undefined;
    return `{"put":[${put.join(',')}],"removed":${JSON.stringify(removed)},"left":${changed.length - put.length}}`;
  }

  #takeRemoved(entries: FeedEntry[]): string[] {
    const present = new Set(entries.map(({ id }) => id));
    const removed = [...this.#sent.keys()].filter((id) => !present.has(id));
    for (const id of removed) this.#sent.delete(id);
    return removed;
  }

  #takeBatch(changed: FeedEntry[]): string[] {
    const batch: string[] = [];
    let length = 0;
    for (const { id, stamp, view } of changed) {
      const json = stringifyExact(view());
      batch.push(json);
      this.#sent.set(id, stamp);
      length += json.length;
      if (length > BATCH_LENGTH) break;
    }
    return batch;
  }
}
