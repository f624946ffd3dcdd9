// What `store import` and `store export` move.
import type { HistoryEntry } from '../history.ts';

/** The collections that last, with those under them. */
export const LASTING: readonly string[] = [
  'journals',
  'oauth',
  'pins',
  'run-approvals',
  'run-results',
  'runs',
  'schedules',
  'servers',
  'sign-ins',
  'tokens',
  'tool-revisions',
  'tools',
];
/** These tell of running instances, and mean nothing elsewhere. */
export const TRANSIENT: readonly string[] = ['activity', 'instances', 'messages', 'sessions'];

/** A record is moved as its text, so that even one in a newer format arrives as it was. */
export interface RecordItem {
  kind: 'record';
  collection: string;
  name: string;
  text: string;
}

export interface LogItem {
  kind: 'log';
  collection: string;
  name: string;
  entries: string[];
}

export type Item = RecordItem | LogItem | { kind: 'history'; entries: HistoryEntry[] };

export class Report {
  /** By the first part of the collection's name. */
  readonly counts: Record<string, number> = {};
  /** What was not moved, because it is no part of a store. */
  readonly left_out: string[] = [];
  /** What could not be read. */
  readonly problems: string[] = [];

  count(item: Item): void {
    const [root = '', count] =
      item.kind === 'history' ? ['history', item.entries.length] : [item.collection.split('/')[0], 1];
    if (count > 0) this.counts[root] = (this.counts[root] ?? 0) + count;
  }
}
