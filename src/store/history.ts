// The stored history of failures, refusals and changes. `test/store/history-contract.ts` holds what any store must do.
import type { MaybePromise } from '../base/waiting.ts';

/** A store keeps every field as it is given, also one that it does not know. No text holds NUL or half a surrogate pair. */
export interface HistoryEntry {
  /** Unique, and ASCII. It begins with the time in ISO form, so keys in the order of their bytes are in the order of time. */
  key: string;
  /** `ok` is a change. */
  outcome: 'ok' | 'error' | 'refused';
  caller: string;
  tool: string;
  /** Whose room the entry takes. A credential has two shares: one for its changes, and one for all else. */
  credential: string;
  /** The `Caller.party` that may see the entry without the admin right. */
  party?: string;
}

/** An entry must fit every field that is set. */
export interface HistoryQuery {
  /** Leaves out the changes. */
  failed?: boolean;
  /** The whole `caller`, or its start up to a `#` or a `/`. */
  caller?: string;
  /** The whole `tool`, where `*` stands for any text, and nothing else is special. */
  tool?: string;
  own?: { credential: string; party: string };
  /** Only keys from this text on, such as a time in ISO form. */
  since?: string;
  /** Only keys before this one. The last key of a page gives the next page. */
  before?: string;
  limit: number;
}

export interface HistoryPage {
  /** The newest that fit, newest first. */
  entries: HistoryEntry[];
  /** How many damaged entries were met, and left out. */
  damaged: number;
}

export interface HistoryLimits {
  /** A time in ISO form. Older entries go, at the latest a day after this has passed them. */
  since: string;
  /** Roughly, as JSON. While there is more, the largest share loses its oldest entries. */
  maxBytes: number;
}

export interface HistoryStore {
  /** Once this has ended, the entries outlast the process, and any instance finds them. A key that comes twice is found once. */
  append(entries: readonly HistoryEntry[]): MaybePromise<void>;
  query(query: HistoryQuery): Promise<HistoryPage>;
  /** Instances may prune at the same time. Gives the credentials that lost entries for want of room. */
  prune(limits: HistoryLimits): Promise<string[]>;
  /** Gives every entry, in batches and in no order, without holding them all. */
  scan(): AsyncIterable<HistoryPage>;
}
