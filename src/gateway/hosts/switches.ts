// Hosts also switch a server off from outside its entry: elsewhere in its file, or in another file.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { entriesOf, fieldOf } from './fields.ts';
import { type HostEntry, type HostFile, readSettings } from './host-file.ts';

const CLAUDE_LISTS = ['disabledMcpServers', 'disabledMcpjsonServers'];

const readIfThere = (path: string): unknown => (existsSync(path) ? readSettings(path) : undefined);
const lists = (list: unknown, name: string): boolean => Array.isArray(list) && list.includes(name);

/** Claude Code keeps the switches of a project's `.mcp.json` in the project's settings and the user's. */
function claudeSettings({ path, workspace }: HostFile): unknown[] {
  if (basename(path) !== '.mcp.json') return [];
  const projects = entriesOf(fieldOf(readIfThere(join(homedir(), '.claude.json')), 'projects'));
  return [
    readIfThere(join(workspace, '.claude/settings.json')),
    readIfThere(join(workspace, '.claude/settings.local.json')),
    readIfThere(join(homedir(), '.claude/settings.json')),
    projects.find(([folder]) => folder === workspace)?.[1],
  ];
}

/** What `gemini mcp disable` writes. */
function geminiEnablement({ path, host }: HostFile): unknown[] {
  const folders = host === 'gemini' ? [dirname(path), join(homedir(), '.gemini')] : [];
  return folders.map((folder) => readIfThere(join(folder, 'mcp-server-enablement.json')));
}

/** Gives a function that names the setting which switches a server off, if there is one. */
export function switchesOf(file: HostFile): (entry: HostEntry) => string | undefined {
  const { json, workspace } = file;
  const elsewhere = claudeSettings(file);
  const enablement = geminiEnablement(file);
  const mcp = fieldOf(json, 'mcp');
  const allowed = fieldOf(mcp, 'allowed') ?? fieldOf(json, 'allowMCPServers');
  const excluded = fieldOf(mcp, 'excluded') ?? fieldOf(json, 'excludeMCPServers');
  return ({ name, origin }: HostEntry): string | undefined => {
    // Pinion has no projects, so a user's server that is off in any of them stays off.
    const projects = entriesOf(fieldOf(json, 'projects'))
      .filter(([folder]) => origin.workspace === workspace || origin.workspace === folder)
      .map(([, project]) => project);
    const isListedIn = (key: string): boolean =>
      [json, ...projects, ...elsewhere].some((settings) => lists(fieldOf(settings, key), name));
    if (lists(excluded, name)) return 'mcp.excluded';
    if (Array.isArray(allowed) && !lists(allowed, name)) return 'mcp.allowed';
    if (enablement.some((all) => fieldOf(fieldOf(all, name), 'enabled') === false)) return 'mcp-server-enablement.json';
    return CLAUDE_LISTS.find(isListedIn);
  };
}

/** The file's own settings that may hold back tools, and that an import does not follow. */
export function unfollowedSettings({ json }: HostFile): string[] {
  const paths = ['excludeTools', 'tools.exclude', 'permissions.deny', 'agent.profiles', 'context_server_timeout'];
  return paths.filter((path) => path.split('.').reduce(fieldOf, json) !== undefined);
}
