// Adding and removing saved tools.

import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import { LATEST, plainName, userToolName } from '../../core/names.ts';
import type { Runner } from '../engine/runner.ts';
import { FORMAT, type SavedTool } from './format.ts';
import { scriptTool } from './script-tool.ts';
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

async function validated(
  given: NewTool,
  runner: Runner,
  context: CallContext,
  validateName: (name: string) => void,
): Promise<SavedTool> {
  try {
    const record = toRecord(given);
    validatePath(record);
    validateName(userToolName(record));
    validateDefinition(record);
    await validateSyntax(runner, record.script, context);
    if (record.examples) {
      await validateExamples(scriptTool(runner, userToolName(record), 'basic', record, true), record.examples, context);
    }
    context.signal.throwIfAborted();
    return record;
  } catch (error) {
    throw new UserError(`The tool was not saved. ${(error as Error).message}`);
  }
}

export async function addTool(
  given: NewTool,
  { store }: UserTools,
  runner: Runner,
  context: CallContext,
): Promise<string> {
  const taken = (name: string): UserError =>
    new UserError(
      store.damaged.get(name) ??
        `Tool '${name}' already exists. Give this one a new version, or remove that one first.`,
    );
  store.refresh();
  const record = await validated(given, runner, context, (name) => {
    if (store.records.has(name)) throw taken(name);
  });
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
