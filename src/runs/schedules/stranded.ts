// A declared schedule belongs to every instance with its config file, but a tick's run has the shell root and the rights
// of the instance that fired it. Once no such instance is left, that run must not hold up every later tick.
import { sharedNow } from '../../base/clock.ts';
import type { Caller } from '../../core/caller.ts';
import { CallContext } from '../../core/context.ts';
import type { Tool } from '../../core/tool.ts';
import { hasEnded, OVERDUE_MS, type RunRecord, readJournal } from '../format.ts';
import type { RunService } from '../service.ts';

const NO_ROOT =
  'The run was cancelled, as its next tick was due, and no Pinion with its shell root and rights had taken it up.';

async function isStranded(runs: RunService, id: string, record: RunRecord): Promise<boolean> {
  if (hasEnded(record) || runs.canTake(record)) return false;
  const dueAt = (!runs.approvals.isAnswered(id) && record.wake_at) || record.updated_at;
  return sharedNow() - Date.parse(dueAt) > OVERDUE_MS && !(await runs.tables.journals.isHeld(id));
}

/** Whether the caller has every tool that the run has called, and none of them works in the shell's root. */
async function needsNoRoot(tools: string[], { pipeline }: RunService, caller: Caller): Promise<boolean> {
  for (const name of new Set(tools)) {
    const describe = async (): Promise<Tool> => pipeline.describeTool(name, new CallContext(caller));
    const tool = await describe().catch(() => undefined);
    if (tool === undefined || tool.right === 'shell') return false;
  }
  return true;
}

/** Moves a stranded run to this instance, or cancels it if it has begun to work in its root. Returns whether it did either. */
export async function freeIfStranded(id: string, runs: RunService, caller: Caller): Promise<boolean> {
  const { tables } = runs;
  const record = await tables.records.get(id);
  if (record === undefined || !(await isStranded(runs, id, record))) return false;
  const { entries } = readJournal(await tables.journals.read(id), record);
  const tools = entries.flatMap((entry) => (entry.type === 'call' ? entry.tool : []));
  const rights = record.credential.rights.filter((right) => caller.rights.has(right));
  const moved = { place: runs.place, credential: { ...record.credential, rights } };
  await tables.change(id, record.lives, (await needsNoRoot(tools, runs, caller)) ? moved : { stop: NO_ROOT });
  return true;
}
