import { parseExact } from '../../../base/exact-json.ts';
import { UserError } from '../../../base/user-error.ts';
import type { Entry } from '../../../core/journal.ts';
import { type RunRecord, readHeader } from '../../../runs/format.ts';
import type { ActivityRequest } from './request.ts';

const ENTRIES_A_TURN = 200;

/** Part of a journal would pass for all that the run has done. */
export function unreadable({ message }: Error): never {
  throw new UserError(`The run's journal cannot be read, so its calls are not known: ${message}`);
}

/** Like `readJournal`, in turns, since a page asks again and again. */
async function entriesIn(texts: string[], record: RunRecord, { context }: ActivityRequest): Promise<Entry[]> {
  if (texts.length < record.entries) throw new Error(`it has ${texts.length} of its ${record.entries} entries`);
  const { earlier } = readHeader(texts[0]);
  const entries: Entry[] = earlier ? [{ type: 'earlier', ...earlier }] : [];
  for (let from = 1; from < texts.length && !context.isCancelled; from += ENTRIES_A_TURN) {
    await context.inTurn(() => {
      for (const text of texts.slice(from, from + ENTRIES_A_TURN)) entries.push(parseExact(text) as Entry);
    });
  }
  return entries;
}

/** Of the run that the request names, if the caller may see it. */
export async function journalOf(request: ActivityRequest): Promise<{ record: RunRecord; entries: Entry[] }> {
  const { runs, caller, context, given } = request;
  const { record, read } = await (await runs.open()).storedOf(given('run'), caller);
  context.hold(3 * record.bytes);
  return { record, entries: await entriesIn(await read(), record, request).catch(unreadable) };
}
