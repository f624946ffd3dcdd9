// Adding and removing saved tools.

import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import { nestedIn } from '../../core/context.ts';
import { LATEST, plainName, userToolName } from '../../core/names.ts';
import { FORMAT, type SavedTool } from './format.ts';
import { scriptTool } from './script-tool.ts';
import type { SavedToolServices } from './tools.ts';
import { ADD_TOOL } from './tools.ts';
import type { UserTools } from './user-tools.ts';
import { validateDefinition, validateExamples, validatePath, validateSyntax } from './validation.ts';

export type NewTool = Omit<SavedTool, 'format' | 'version'> & { version?: string } & JsonObject;

function toRecord(given: NewTool): SavedTool {
  const { user, name, description, script, schema, examples } = given;
  const misnamed = Object.keys(given).find((key) => key !== 'schema' && /schema/i.test(key));
  if (misnamed) throw new UserError(`A JSON Schema goes in "schema", not ${JSON.stringify(misnamed)}`);
  return {
    format: FORMAT,
    user,
    package: given.package,
    name,
    version: given.version?.replaceAll('_', '.') || LATEST,
    description,
    parameters: given.parameters,
    schema: schema && { type: 'object', ...schema },
    script,
    examples,
    created_at: new Date().toISOString(),
  };
}

/** The examples pass through the pipeline like a script's calls, so each is authorised and audited. */
function runExamples(record: SavedTool, { pipeline, runner }: SavedToolServices, context: CallContext): Promise<void> {
  // Whoever may save a tool may try it, unless a pattern denies its name.
  const draft = { ...scriptTool(runner.run, userToolName(record), 'admin', record), alias: ADD_TOOL };
  return validateExamples(record.examples ?? [], (args) => {
    const nesting = nestedIn(context, context.nesting?.deadline ?? performance.now() + runner.limits.timeoutMs);
    return pipeline.callDraft(draft, args, context.child({ nesting }));
  });
}

export async function addTool(given: NewTool, services: SavedToolServices, context: CallContext): Promise<string> {
  const { store } = services.userTools;
  const taken = (name: string): UserError =>
    new UserError(
      store.damaged.get(name) ??
        `Tool '${name}' already exists. Give this one a new version, or remove that one first.`,
    );
  store.refresh();
  let record: SavedTool;
  try {
    record = toRecord(given);
    validatePath(record);
    if (store.records.has(userToolName(record))) throw taken(userToolName(record));
    validateDefinition(record);
    await validateSyntax(services.runner, record.script, context);
    await runExamples(record, services, context);
    context.signal.throwIfAborted();
  } catch (error) {
    throw new UserError(`The tool was not saved. ${(error as Error).message}`);
  }
  const name = userToolName(record);
  if (!(await store.create(name, record))) throw taken(name);
  return `Tool '${name}' added successfully and persisted`;
}

export async function removeTool(path: string, userTools: UserTools): Promise<string> {
  const { store } = userTools;
  store.refresh();
  const name = userTools.resolve(plainName(path));
  if (store.records.has(name) && (await store.remove(name))) return `Tool '${name}' removed successfully`;
  if (userTools.isDiscovered(name))
    throw new UserError(`Tool '${name}' comes from a .tcl file. Delete the file, then call bin__discover_tools.`);
  throw new UserError(
    userTools.whyMissing(name) ??
      `Tool '${name.slice(0, 200)}' not found among the saved tools, and only those can be removed.`,
  );
}
