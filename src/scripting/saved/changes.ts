// Adding and removing saved tools.

import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { Caller } from '../../core/caller.ts';
import { type CallContext, nestedIn } from '../../core/context.ts';
import { Grant } from '../../core/grant.ts';
import { LATEST, plainName, userToolName, withoutVersion } from '../../core/names.ts';
import type { Tool } from '../../core/tool.ts';
import { WorkClock } from '../../core/work-clock.ts';
import { DEFAULT_LANGUAGE } from '../languages.ts';
import { formatFor, type SavedTool } from './format.ts';
import { notesOnGrants, validateGrants } from './grant-checks.ts';
import { validateType, withTypeName } from './parameters.ts';
import { Revisions, revisionsAt } from './revisions.ts';
import { savedTool } from './saved-tool.ts';
import { ADD_TOOL, RESTORE_TOOL, type SavedToolServices } from './services.ts';
import type { UserTools } from './user-tools.ts';
import { validateDefinition, validateExamples, validatePath, validateSyntax } from './validation.ts';

export type NewTool = Omit<SavedTool, 'format' | 'version' | 'grantor' | 'author'> & {
  version?: string;
  replace?: boolean;
} & JsonObject;

/** Most JavaScript is well-formed Tcl too, and fails only when it is run. */
const LOOKS_LIKE_JS = /^[ \t]*(?:const|let) |\bawait |(?<![$\w])(?:args|tools)\.\w/m;

function toRecord(given: NewTool, saver: Caller): SavedTool {
  const { user, name, description, script, schema, examples } = given;
  const misnamed = Object.keys(given).find((key) => key !== 'schema' && /schema/i.test(key));
  if (misnamed) throw new UserError(`A JSON Schema goes in "schema", not ${JSON.stringify(misnamed)}`);
  given.parameters?.forEach(validateType);
  const grants = given.grants?.length ? given.grants : undefined;
  const fields = {
    user,
    package: given.package,
    name,
    version: given.version?.replaceAll('_', '.') || LATEST,
    description,
    parameters: given.parameters?.map(withTypeName),
    schema: schema && { type: 'object', ...schema },
    language: given.language === DEFAULT_LANGUAGE ? undefined : given.language,
    json_arguments: given.json_arguments === true || undefined,
    timeout_ms: given.timeout_ms,
    script,
    examples,
    grants,
    grantor: grants && saver.authority,
    author: saver.id,
    created_at: new Date().toISOString(),
  };
  return { format: formatFor(fields), ...fields };
}

/** The examples pass through the pipeline like a script's calls, so each is authorised and audited. */
async function runExamples(record: SavedTool, services: SavedToolServices, context: CallContext): Promise<void> {
  const { pipeline, runner } = services;
  const { timeoutMs, memoryBytes } = runner.limits;
  // Whoever may save a tool may try it, unless a pattern denies its name.
  const draft: Tool = { ...savedTool(runner.run, record, pipeline.rightsOn), right: 'admin', alias: ADD_TOOL };
  // A caller who saves under a grant has not got that grant here, and so is given one for the draft alone.
  const isOwnRight = context.caller.mayCall({ name: ADD_TOOL, right: 'admin' });
  const draftOnly = new Grant(ADD_TOOL, [draft.name], { rights: ['admin'] }, pipeline.rightsOn);
  const caller = isOwnRight ? context.caller : context.caller.withGrant(draftOnly);
  try {
    await validateExamples(record, (args) => {
      const nesting = nestedIn(context, memoryBytes);
      const clock = context.clock ?? new WorkClock(performance.now() + (record.timeout_ms ?? timeoutMs), undefined);
      return pipeline.callDraft(draft, args, context.child({ caller, nesting, clock }));
    });
  } finally {
    if (!isOwnRight) caller.owner.end();
  }
}

function taken(name: string, { store }: UserTools): UserError {
  const advice = 'To change it, save it again with "replace": true.';
  return new UserError(store.damaged.get(name) ?? `Tool '${name}' already exists. ${advice}`);
}

/** Returns the record, once it has passed every check, and the checks' notes. */
async function validated(
  given: NewTool,
  services: SavedToolServices,
  context: CallContext,
): Promise<[SavedTool, string[]]> {
  const { userTools, pipeline, runner } = services;
  userTools.refresh();
  try {
    const record = toRecord(given, context.caller);
    validatePath(record);
    const name = userToolName(record);
    if (!given.replace && userTools.store.records.has(name)) throw taken(name, userTools);
    validateDefinition(record);
    if (record.grants) validateGrants(record.grants, pipeline, context.caller);
    const notes = await validateSyntax(runner, record, context);
    await runExamples(record, services, context);
    context.signal.throwIfAborted();
    return [record, notes];
  } catch (error) {
    throw new UserError(`The tool was not saved. ${(error as Error).message}`);
  }
}

/** Says so if the name without a version calls another version than this one. */
function notesOnVersion(name: string, userTools: UserTools): string[] {
  const family = withoutVersion(name);
  const newest = userTools.resolve(family);
  if (newest === name) return [];
  const other = newest === family ? 'the one saved with no version, which beats every other' : `the newer ${newest}`;
  return [
    `The plain name ${family} does not call it, but ${other}. ` +
      'Call this one by its full name, or replace or remove that one.',
  ];
}

/** Saves a record in place of any that has its name, and keeps that one. */
export async function saveOver(
  record: SavedTool,
  { userTools, pipeline }: SavedToolServices,
  caller: Caller,
  mayReplace: boolean = true,
): Promise<{ isNew: boolean; notes: string[] }> {
  const { store } = userTools;
  const name = userToolName(record);
  // Only the store can say whether the name is free, as another instance may share it.
  const isNew = await store.create(name, record);
  if (!isNew && (!mayReplace || store.damaged.has(name))) throw taken(name, userTools);
  const replace = (): Promise<void> => store.replace(name, record);
  const ending = { ended: 'replaced', ended_by: caller.id } as const;
  const [number, old] = (isNew ? undefined : await new Revisions(userTools, name).keepBefore(replace, ending)) ?? [];
  const notes = notesOnVersion(name, userTools);
  if (old?.author && old.author !== caller.id) {
    notes.push(`The one that ${old.author} saved is kept as revision ${number}, for ${RESTORE_TOOL}.`);
  }
  if (record.grants) notes.push(...notesOnGrants(record.grants, pipeline.registry));
  else if (old?.grants)
    notes.push(`It no longer has the grants ${old.grants.join(', ')}. Give them again to keep them.`);
  return { isNew, notes };
}

export async function addTool(given: NewTool, services: SavedToolServices, context: CallContext): Promise<string> {
  const [record, notesOnSyntax] = await validated(given, services, context);
  const { isNew, notes } = await saveOver(record, services, context.caller, given.replace === true);
  if (given.language === undefined && LOOKS_LIKE_JS.test(record.script)) {
    notes.push('It was saved as Tcl, but looks like JavaScript. If so, replace it, with "language": "js".');
  }
  const outcome = `Tool '${userToolName(record)}' ${isNew ? 'added' : 'replaced'} successfully and persisted`;
  return [outcome, ...notesOnSyntax, ...notes].join('\n');
}

export interface Removal {
  path: string;
  /** Deletes the earlier revisions too, and keeps none. */
  purge?: boolean;
}

export async function removeTool({ path, purge }: Removal, userTools: UserTools, caller: Caller): Promise<string> {
  const { store } = userTools;
  store.refresh();
  const name = userTools.resolve(plainName(path));
  const isSaved = store.records.has(name);
  if (isSaved || purge) {
    const revisions = revisionsAt(name, userTools);
    const remove = async (): Promise<boolean> => isSaved && store.remove(name);
    const outcomes = purge
      ? [await remove(), await revisions.forget()]
      : [await revisions.keepBefore(remove, { ended: 'removed', ended_by: caller.id })];
    if (outcomes.some(Boolean))
      return `Tool '${name}' removed ${purge ? 'for good, with its revisions' : 'successfully'}`;
  }
  if (userTools.isDiscovered(name))
    throw new UserError(
      `Tool '${name}' comes from a file under tools/. Delete the file, then call bin__discover_tools.`,
    );
  throw new UserError(
    userTools.whyMissing(name) ??
      `Tool '${name.slice(0, 200)}' not found among the saved tools, and only those can be removed.`,
  );
}
