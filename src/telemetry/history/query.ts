import type { Caller } from '../../core/caller.ts';
import type { HistoryEntry, HistoryQuery, HistoryStore } from '../../store/history.ts';
import { type CallRecord, keptSince, timeOf } from './record.ts';

export type CallFilter = Omit<HistoryQuery, 'own'>;

export interface FoundCalls {
  /** Newest first. */
  records: CallRecord[];
  /** Set if older records fit too. As `before`, it gives the next page. */
  next?: string;
  /** How many damaged records were left out. */
  damaged: number;
}

function recordOf({ key, credential: _credential, party: _party, ...fields }: HistoryEntry): CallRecord {
  return { time: timeOf(key), ...fields };
}

/** The one way to read the history. `operator` is whoever can open the store itself. */
export async function findCalls(
  history: HistoryStore,
  filter: CallFilter,
  viewer: Caller | 'operator',
): Promise<FoundCalls> {
  const seesAll = viewer === 'operator' || viewer.rights.has('admin');
  const own = seesAll ? undefined : { credential: viewer.account.name, party: viewer.party };
  const since = [filter.since ?? '', keptSince()].sort()[1];
  const { entries, damaged } = await history.query({ ...filter, own, since, limit: filter.limit + 1 });
  const shown = entries.slice(0, filter.limit);
  return { records: shown.map(recordOf), next: entries.length > shown.length ? shown.at(-1)?.key : undefined, damaged };
}
