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
import { savedTool } from './saved-tool.ts';
import { ADD_TOOL, type SavedToolServices } from './services.ts';
import type { UserTools } from './user-tools.ts';
import { validateDefinition, validateExamples, validatePath, validateSyntax } from './validation.ts';

export type NewTool = Omit<SavedTool, 'format' | 'version' | 'grantor'> & {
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

export async function addTool(given: NewTool, services: SavedToolServices, context: CallContext): Promise<string> {
  const { userTools, pipeline } = services;
  const { store } = userTools;
  const [record, notes] = await validated(given, services, context);
  const name = userToolName(record);
  // Only the disk can say whether the name is free, as another instance may share the folder.
  const isNew = await store.create(name, record);
  const oldGrants = isNew ? undefined : store.records.get(name)?.grants;
  if (!isNew) {
    if (!given.replace || store.damaged.has(name)) throw taken(name, userTools);
    await store.replace(name, record);
  }
  const lines = [`Tool '${name}' ${isNew ? 'added' : 'replaced'} successfully and persisted`];
  lines.push(...notes, ...notesOnVersion(name, userTools));
  if (given.language === undefined && LOOKS_LIKE_JS.test(record.script)) {
    lines.push('It was saved as Tcl, but looks like JavaScript. If so, replace it, with "language": "js".');
  }
  if (record.grants) lines.push(...notesOnGrants(record.grants, pipeline.registry));
  else if (oldGrants) lines.push(`It no longer has the grants ${oldGrants.join(', ')}. Give them again to keep them.`);
  return lines.join('\n');
}

export async function removeTool(path: string, userTools: UserTools): Promise<string> {
  const { store } = userTools;
  store.refresh();
  const name = userTools.resolve(plainName(path));
  if (store.records.has(name) && (await store.remove(name))) return `Tool '${name}' removed successfully`;
  if (userTools.isDiscovered(name))
    throw new UserError(
      `Tool '${name}' comes from a file under tools/. Delete the file, then call bin__discover_tools.`,
    );
  throw new UserError(
    userTools.whyMissing(name) ??
      `Tool '${name.slice(0, 200)}' not found among the saved tools, and only those can be removed.`,
  );
}
