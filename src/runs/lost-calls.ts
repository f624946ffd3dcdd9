// Whoever takes a run up records the changes that its last life left unanswered, since that instance may be gone for good.
import type { CallEntry } from '../core/journal/entries.ts';
import { isChange } from '../core/journal/targets.ts';
import type { Occurrence } from '../core/occurrence.ts';
import type { Standing } from './credentials.ts';
import { type RunRecord, readJournal } from './format.ts';

const CLOSING: readonly string[] = ['result', 'error', 'unsent', 'reported'];

/** The changes that were sent, and have neither an answer nor a record in the history. */
export function lostCallsIn(texts: readonly string[], record: RunRecord): CallEntry[] {
  // A run falls asleep only with no call in flight.
  if (record.status === 'waiting') return [];
  const open = new Map<string, CallEntry>();
  for (const entry of readJournal(texts, record).entries) {
    if (entry.type === 'call' && isChange(entry.effect) && !entry.isRecalled) open.set(entry.key, entry);
    else if ('key' in entry && CLOSING.includes(entry.type)) open.delete(entry.key);
  }
  return [...open.values()];
}

export function lossOf(call: CallEntry, run: string, { credential }: RunRecord, standing: Standing): Occurrence {
  const cause =
    standing === 'revoked'
      ? "The run's credential has been revoked or has expired."
      : 'Its Pinion was killed or stopped, or had to give the run up.';
  const message = `The call was cut off before its answer came, so it may have had its effect. ${cause}`;
  // Only an admin sees the record of a caller that is given as text.
  const caller = call.isPrivate || typeof standing === 'string' ? credential.id : standing;
  return { caller, tool: '(run)', lostCall: call.tool, reason: 'interrupted', run, message };
}
