// Reads tcl-mcp-server's saved tools. Its folder is never written to.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isObject, type JsonObject } from '../../base/json.ts';
import { LATEST, userToolName } from '../../core/names.ts';
import { readSavedTool, type SavedTool } from '../../scripting/saved/format.ts';
import { validatePath } from '../../scripting/saved/validation.ts';
import { type Imported, standInFor } from '../../store/imported.ts';
import type { Mirror } from '../../store/store.ts';
import { readJsonFile } from '../../store/text-file.ts';

const objectAt = (value: unknown, key: string): JsonObject =>
  isObject(value) && isObject(value[key]) ? value[key] : {};

function oldPath(holder: unknown): { user: string; package: string; name: string; version: string } {
  const path = objectAt(holder, 'path');
  const user = objectAt(path, 'namespace').User;
  if (typeof user !== 'string' || typeof path.name !== 'string') throw new Error("it is not a user's tool");
  return { user, package: String(path.package ?? 'default'), name: path.name, version: String(path.version ?? LATEST) };
}

function convert(json: unknown): SavedTool {
  const old = objectAt(json, 'tool');
  const path = oldPath(old);
  // tcl-mcp-server took any text for a name.
  const sanitize = (part: string): string =>
    part.replace(/[^A-Za-z\d-]+/g, '_').replace(/^[_-]+|_$/g, '') || standInFor(part);
  const tool = {
    format: 1,
    user: sanitize(path.user),
    package: sanitize(path.package),
    name: sanitize(path.name),
    version: sanitize(path.version).replaceAll('_', '.') || LATEST,
    description: old.description,
    parameters: old.parameters,
    script: old.script,
    json_arguments: true,
    created_at: objectAt(json, 'metadata').created_at,
  };
  validatePath(tool);
  return readSavedTool(tool, userToolName(tool));
}

/** The names of the tools that tcl-mcp-server would load. Returns `undefined` if its index is missing or damaged. */
function indexedNames(tools: string, result: Imported): Set<string> | undefined {
  const index = join(tools, 'index.json');
  if (!existsSync(index)) return undefined;
  try {
    const entries = Object.values(objectAt(readJsonFile(index), 'tools'));
    return new Set(entries.map((entry) => userToolName(oldPath(entry))));
  } catch (error) {
    result.notes.push(`${index} was passed over, and every tool's file was read: ${(error as Error).message}.`);
    return undefined;
  }
}

/** Files are found by walking the folder, because the index's absolute paths are wrong once it has been moved. */
export async function importTools(folder: string, store: Mirror<SavedTool>): Promise<Imported> {
  const result: Imported = { count: 0, notes: [], problems: [] };
  const users = join(folder, 'tools/users');
  const indexed = indexedNames(join(folder, 'tools'), result);
  const unseen = new Set(indexed);
  const paths = existsSync(users) ? readdirSync(users, { recursive: true, encoding: 'utf8' }) : [];
  const files = paths
    .filter((name) => name.endsWith('.json'))
    .sort()
    .map((name) => join(users, name));
  store.refresh();

  for (const file of files) {
    let tool: SavedTool;
    let oldName: string;
    try {
      const json = readJsonFile(file);
      oldName = userToolName(oldPath(objectAt(json, 'tool')));
      unseen.delete(oldName);
      tool = convert(json);
    } catch (error) {
      result.problems.push(`${file} was not imported: ${(error as Error).message}.`);
      continue;
    }
    const name = userToolName(tool);
    if (indexed && !indexed.has(oldName)) {
      result.notes.push(`${file} was left out, since index.json does not name it.`);
      continue;
    }
    const created = store.records.has(name) ? false : await store.create(name, tool);
    if (created) {
      result.count++;
      if (name !== oldName) result.notes.push(`${JSON.stringify(oldName)} is now ${name}.`);
    } else if (store.records.get(name)?.script !== tool.script) {
      result.notes.push(`${file} was left out, since another tool is saved as ${name}.`);
    }
  }
  for (const name of unseen) {
    result.problems.push(`index.json names ${JSON.stringify(name)}, but no readable file holds it.`);
  }
  return result;
}
