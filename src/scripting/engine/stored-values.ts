// A run's value that is past the output limit goes into the run's journal. So any instance can open it, for whoever may
// see the run and for as long as that is kept, and it counts against the run's limits. This file loads on first use.
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import type { Entry, JournalLog } from '../../core/journal/entries.ts';
import { previewOf } from '../../core/kept-results.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { type ToolResult, textResult } from '../../core/result.ts';

/** The digits of the run's id, and then the value's own. The id of a result in memory is shorter. */
const STORED_ID = /^result_([0-9a-f]{24})[0-9a-f]{12}$/;

/** Gives a preview with the id, once the value is stored. */
export async function storeValue(value: string, run: string, log: JournalLog): Promise<string> {
  const id = run.replace('run_', 'result_') + crypto.randomUUID().slice(-12);
  log.append({ type: 'kept', id, value });
  await log.sync();
  return previewOf(textResult(value), id, 'for as long as the run is');
}

/** Opens a result by its id, whether a run has stored it or it is in memory. */
export async function openResult(id: string, pipeline: Pipeline, context: CallContext): Promise<ToolResult> {
  const digits = STORED_ID.exec(id)?.[1];
  if (digits === undefined) {
    const kept = await pipeline.kept();
    return context.inTurn(() => kept.open(id, context));
  }
  const { record, read } = await (await pipeline.runs()).storedOf(`run_${digits}`, context.caller);
  const hold = context.openHold().take(4 * record.bytes);
  try {
    const start = `{"type":"kept","id":"${id}"`;
    const text = (await read()).find((entry) => entry.startsWith(start));
    if (text === undefined) throw new UserError(`run_${digits} has no result ${id}. Check the id.`);
    return await context.inTurn(() => textResult((JSON.parse(text) as Entry & { type: 'kept' }).value));
  } finally {
    hold.release();
  }
}
