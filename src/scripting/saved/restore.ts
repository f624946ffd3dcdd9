// Showing and restoring the earlier revisions of a saved tool.
import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import { StoreFailure } from '../../store/store.ts';
import { saveOver } from './changes.ts';
import type { SavedTool } from './format.ts';
import { validateGrants } from './grant-checks.ts';
import { type Numbered, revisionsAt } from './revisions.ts';
import type { SavedToolServices } from './services.ts';

export interface RevisionArguments {
  path: string;
  revision?: number;
}

const authorship = ({ author, created_at, restored_by }: SavedTool): JsonObject => ({
  author,
  created_at,
  restored_by,
});

function summaryOf([revision, found]: Numbered): JsonObject {
  if (found instanceof StoreFailure) return { revision, damaged: found.message };
  const { tool, ended, ended_by, ended_at } = found;
  return { revision, ...authorship(tool), ended, ended_by, ended_at };
}

export async function showRevisions(
  { path, revision }: RevisionArguments,
  services: SavedToolServices,
): Promise<JsonObject> {
  const revisions = revisionsAt(path, services.userTools);
  const { name } = revisions;
  if (revision !== undefined) {
    const found = await revisions.find(revision);
    return { name, ...summaryOf(found), tool: found[1].tool };
  }
  const [current, earlier] = [services.userTools.store.records.get(name), await revisions.list()];
  if (current === undefined && earlier.length === 0) throw revisions.noneFound();
  return { name, current: current ? authorship(current) : null, revisions: earlier.map(summaryOf) };
}

/** The examples passed when the revision was saved. They are not run again, since they may write. */
export async function restoreRevision(
  { path, revision }: RevisionArguments,
  services: SavedToolServices,
  { caller }: CallContext,
): Promise<string> {
  const revisions = revisionsAt(path, services.userTools);
  const [number, { tool }] = await revisions.find(revision);
  try {
    if (tool.grants) validateGrants(tool.grants, services.pipeline, caller);
  } catch (error) {
    throw new UserError(`The tool was not restored. ${(error as Error).message}`);
  }
  const restored = { ...tool, grantor: tool.grants && caller.authority, restored_by: caller.id };
  const { notes } = await saveOver(restored, services, caller);
  return [`Tool '${revisions.name}' restored from revision ${number}`, ...notes].join('\n');
}
