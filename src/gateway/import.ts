// Reads other programs' lists of servers. Their files are never written.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the references of those programs.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { getNodeValue } from 'jsonc-parser';
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { type Imported, standInFor } from '../store/imported.ts';
import { parseJsonc } from '../store/jsonc.ts';
import type { RecordFolder } from '../store/record-folder.ts';
import type { ServerConfig } from './format.ts';
import { validateServer } from './management.ts';

type Store = RecordFolder<ServerConfig>;

/** A key in any case. */
export function fieldOf(holder: unknown, key: string): unknown {
  return (
    Object.entries(isObject(holder) ? holder : {}).find(([each]) => each.toLowerCase() === key.toLowerCase())?.[1] ??
    undefined
  );
}

export const entriesOf = (holder: unknown): [string, unknown][] => Object.entries(isObject(holder) ? holder : {});

/** Saves each server that can be read, under an id made from its name. None replaces a server that is there. */
export async function saveServers(
  servers: [name: string, read: () => JsonObject][],
  store: Store,
  result: Imported,
): Promise<Imported> {
  store.refresh();
  for (const [name, read] of servers) {
    const id =
      name
        .replace(/[^A-Za-z\d]{2,}|[^\w-]/g, '-')
        .slice(0, 40)
        .replace(/^[_-]|[_-]$/g, '') || standInFor(name);
    try {
      const config = validateServer({ ...read(), id });
      if (await store.create(id, config)) {
        result.count++;
        if (id !== name) result.notes.push(`${JSON.stringify(name)} has the id ${id}.`);
      } else if (JSON.stringify(store.records.get(id)) !== JSON.stringify(config)) {
        result.notes.push(`${JSON.stringify(name)} was left out, since another server has the id ${id}.`);
      }
    } catch (error) {
      result.problems.push(`${JSON.stringify(name)} was not imported: ${(error as Error).message}`);
    }
  }
  return result;
}

function fromHost(name: string, entry: unknown, workspace: string, notes: string[]): JsonObject {
  const text = (value: unknown): string =>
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
  const [command, args, cwd, envFile, url = fieldOf(entry, 'serverUrl')] = [
    'command',
    'args',
    'cwd',
    'envFile',
    'url',
  ].map((key) => fieldOf(entry, key));
  const record = (key: string): JsonObject =>
    Object.fromEntries(
      entriesOf(fieldOf(entry, key)).flatMap(([each, value]) => (value === null ? [] : [[each, text(value)]])),
    );
  const common = {
    name,
    references: 'everywhere',
    auto_start: fieldOf(entry, 'disabled') === true ? false : undefined,
  };
  if (command === undefined) return { ...common, url: url && text(url), headers: record('headers') };
  const fromFile = envFile ? parseEnv(new TextDecoder().decode(readFileSync(resolve(workspace, text(envFile))))) : {};
  const folder = cwd === undefined ? workspace : text(cwd);
  return {
    ...common,
    command: text(command),
    args: Array.isArray(args) ? args.map(text) : args,
    env: { ...fromFile, ...record('env') },
    cwd: folder.startsWith('$') ? folder : resolve(workspace, folder),
  };
}

/** The files of Claude Desktop, Claude Code, Cursor and VS Code. */
export function importHostConfig(path: string, store: Store): Promise<Imported> {
  if (!existsSync(path)) throw new UserError(`There is no file ${path}.`);
  const { root } = parseJsonc(readFileSync(path), path);
  const json: unknown = root && getNodeValue(root);
  const folder = dirname(resolve(path));
  const workspace = /^\.(vscode|cursor)$/.test(basename(folder)) ? dirname(folder) : folder;
  const places: [unknown, string][] = [
    [json, workspace],
    [fieldOf(json, 'mcp'), workspace],
  ];
  for (const [project, settings] of entriesOf(fieldOf(json, 'projects'))) places.push([settings, project]);

  const result: Imported = { count: 0, notes: [], problems: [] };
  const servers = places.flatMap(([holder, where]) =>
    ['mcpServers', 'servers', 'mcp.servers']
      .flatMap((key) => entriesOf(fieldOf(holder, key)))
      .flatMap(([name, entry]): [string, () => JsonObject][] => {
        const isPinion = /^(pinion(-mcp|\.cjs)?|tcl-mcp-server.*)$/.test(
          basename(
            String(
              [fieldOf(entry, 'command'), fieldOf(entry, 'args')]
                .flat()
                .find((word) => /pinion|tcl-mcp-server/.test(String(word))),
            ),
          ),
        );
        if (isPinion) result.notes.push(`${JSON.stringify(name)} was left out, since it is Pinion itself.`);
        return isPinion ? [] : [[name, (): JsonObject => fromHost(name, entry, where, result.notes)]];
      }),
  );
  if (servers.length + result.notes.length === 0)
    throw new UserError(`${path} has no "mcpServers" or "servers". Name a host's MCP settings.`);
  return saveServers(servers, store, result);
}
