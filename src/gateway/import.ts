// Reads other programs' lists of servers. Their files are never written.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the references of those programs.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { loadPackage } from '../base/product.ts';
import { UserError } from '../base/user-error.ts';
import { type Imported, standInFor } from '../store/imported.ts';
import { parseJsonc } from '../store/jsonc.ts';
import type { RecordFolder } from '../store/record-folder.ts';
import type { ServerConfig } from './format.ts';
import { validateServer } from './validate.ts';

type Store = RecordFolder<ServerConfig>;

export const entriesOf = (holder: unknown): [string, unknown][] => Object.entries(isObject(holder) ? holder : {});

/** Looks up a key, ignoring case. A `null` value counts as missing. */
export function fieldOf(holder: unknown, key: string): unknown {
  const entry = entriesOf(holder).find(([each]) => each.toLowerCase() === key.toLowerCase());
  return entry?.[1] ?? undefined;
}

function idFromName(name: string): string {
  const id = name
    .replace(/[^A-Za-z\d]{2,}|[^\w-]/g, '-')
    .slice(0, 40)
    .replace(/^[_-]|[_-]$/g, '');
  return id || standInFor(name);
}

/** Saves each server that can be read, under an id made from its name. Existing servers are never replaced. */
export async function saveServers(
  servers: [name: string, read: () => JsonObject][],
  store: Store,
  result: Imported,
): Promise<Imported> {
  store.refresh();
  const added_at = new Date().toISOString();
  for (const [name, read] of servers) {
    const id = idFromName(name);
    try {
      const config = validateServer({ ...read(), id });
      const created = await store.create(id, { ...config, added_at });
      if (created) {
        result.count++;
        if (id !== name) result.notes.push(`${JSON.stringify(name)} has the id ${id}.`);
      } else if (JSON.stringify({ ...store.records.get(id), added_at: undefined }) !== JSON.stringify(config)) {
        result.notes.push(`${JSON.stringify(name)} was left out, since another server has the id ${id}.`);
      }
    } catch (error) {
      result.problems.push(`${JSON.stringify(name)} was not imported: ${(error as Error).message}`);
    }
  }
  return result;
}

/** Turns a host's entry for a server into Pinion's settings, rewriting the host's own `${...}` references. */
function convertEntry(name: string, entry: unknown, workspace: string, notes: string[]): JsonObject {
  const expand = (value: unknown): string =>
    String(value)
      .replaceAll('${workspaceFolder}', () => workspace)
      .replaceAll('${workspaceFolderBasename}', () => basename(workspace))
      .replaceAll('${userHome}', () => '${HOME}')
      .replace(/\$\{(pathSeparator|\/)\}/g, '/')
      .replace(/\$\{input:([^}]*)\}/g, (_, input: string) => {
        const variable = `INPUT_${input.toUpperCase().replace(/\W/g, '_')}`;
        notes.push(`${JSON.stringify(name)} asks for an input. Set it for Pinion as the variable ${variable}.`);
        return `\${${variable}}`;
      });
  const expandRecord = (key: string): JsonObject => {
    const entries = entriesOf(fieldOf(entry, key)).filter(([, value]) => value !== null);
    return Object.fromEntries(entries.map(([each, value]) => [each, expand(value)]));
  };
  const command = fieldOf(entry, 'command');
  const args = fieldOf(entry, 'args');
  const cwd = fieldOf(entry, 'cwd');
  const envFile = fieldOf(entry, 'envFile');
  const url = fieldOf(entry, 'url') ?? fieldOf(entry, 'serverUrl');
  const common = {
    name,
    references: 'everywhere',
    auto_start: fieldOf(entry, 'disabled') === true ? false : undefined,
  };
  if (command === undefined) return { ...common, url: url && expand(url), headers: expandRecord('headers') };
  const fromFile = envFile ? readEnvFile(resolve(workspace, expand(envFile))) : {};
  const folder = cwd === undefined ? workspace : expand(cwd);
  return {
    ...common,
    command: expand(command),
    args: Array.isArray(args) ? args.map(expand) : args,
    env: { ...fromFile, ...expandRecord('env') },
    cwd: folder.startsWith('$') ? folder : resolve(workspace, folder),
  };
}

function readEnvFile(path: string): JsonObject {
  // TextDecoder drops a byte-order mark.
  return parseEnv(new TextDecoder().decode(readFileSync(path)));
}

/** Whether a host's entry runs Pinion, or the tcl-mcp-server that it replaces. */
function runsPinion(entry: unknown): boolean {
  const words = [fieldOf(entry, 'command'), fieldOf(entry, 'args')].flat().map(String);
  const program = words.find((word) => /pinion|tcl-mcp-server/.test(word));
  return program !== undefined && /^(pinion(-mcp|\.cjs)?|tcl-mcp-server.*)$/.test(basename(program));
}

/** Imports the servers in a config file of Claude Desktop, Claude Code, Cursor or VS Code. */
export function importHostConfig(path: string, store: Store): Promise<Imported> {
  if (!existsSync(path)) throw new UserError(`There is no file ${path}.`);
  const { root } = parseJsonc(readFileSync(path), path);
  const json: unknown = root && loadPackage<typeof import('jsonc-parser')>('jsonc-parser').getNodeValue(root);
  const folder = dirname(resolve(path));
  const workspace = /^\.(vscode|cursor)$/.test(basename(folder)) ? dirname(folder) : folder;
  const sections: [section: unknown, workspace: string][] = [
    [json, workspace],
    [fieldOf(json, 'mcp'), workspace],
  ];
  for (const [project, settings] of entriesOf(fieldOf(json, 'projects'))) sections.push([settings, project]);

  const result: Imported = { count: 0, notes: [], problems: [] };
  const servers: [name: string, read: () => JsonObject][] = [];
  for (const [section, sectionWorkspace] of sections) {
    const entries = ['mcpServers', 'servers', 'mcp.servers'].flatMap((key) => entriesOf(fieldOf(section, key)));
    for (const [name, entry] of entries) {
      if (runsPinion(entry)) result.notes.push(`${JSON.stringify(name)} was left out, since it is Pinion itself.`);
      else servers.push([name, (): JsonObject => convertEntry(name, entry, sectionWorkspace, result.notes)]);
    }
  }
  if (servers.length + result.notes.length === 0) {
    throw new UserError(`${path} has no "mcpServers" or "servers". Name a host's MCP settings.`);
  }
  return saveServers(servers, store, result);
}
