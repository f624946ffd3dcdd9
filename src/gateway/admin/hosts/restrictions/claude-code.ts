import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { fitsWildcard } from '../../../../base/glob.ts';
import { entriesOf, fieldOf } from '../fields.ts';
import type { HostEntry, HostFile } from '../host-file.ts';
import { repositoryFolders } from '../project.ts';
import { agentLayers, filesIn, Layer, layersAt, pathsIn, wordsIn } from './layers.ts';
import { inToolNames, patternsAfter, type Restrictions } from './restrictions.ts';

const SYSTEM_FOLDER = '/etc/claude-code';
const MANAGED_SERVERS = `${SYSTEM_FOLDER}/managed-mcp.json`;
const SETTINGS = ['settings.json', 'settings.local.json', 'remote-settings.json', 'managed-settings.json'];

/** Pinion has no projects, so a user's server gets the restrictions of every one. */
function settingsOf(file: HostFile, { origin }: HostEntry): { folders: string[]; layers: Layer[] } {
  const configured = process.env.CLAUDE_CONFIG_DIR;
  const ownState = join(configured ?? homedir(), '.claude.json');
  const isState = fieldOf(file.json, 'projects') !== undefined || basename(file.path) === '.claude.json';
  const isForAll = isState && origin.workspace === file.workspace;
  const repository = repositoryFolders(origin.workspace);
  const projects = layersAt(file, [isState ? file.path : ownState]).flatMap((state) =>
    entriesOf(state.value('projects')).filter(([folder]) => isForAll || repository.includes(folder)),
  );
  const roots = [file.workspace, ...repository, ...projects.flatMap(([folder]) => repositoryFolders(folder))];
  const own = configured ?? join(homedir(), '.claude');
  const folders = [...pathsIn([...roots, SYSTEM_FOLDER], '.claude'), own, dirname(file.path), SYSTEM_FOLDER];
  const paths = [
    file.path,
    ...pathsIn(folders, ...SETTINGS),
    ...filesIn(`${SYSTEM_FOLDER}/managed-settings.d`, '.json'),
  ];
  const states = projects.map(([folder, project]) => new Layer(`the project ${folder}`, project));
  return { folders, layers: [...layersAt(file, paths), ...states] };
}

/** Whether an item of `allowedMcpServers` or `deniedMcpServers` means this server. */
function means(item: unknown, { name, entry }: HostEntry): boolean {
  const [url, pattern] = [fieldOf(entry, 'url'), fieldOf(item, 'serverUrl')];
  if (typeof url === 'string' && typeof pattern === 'string') return fitsWildcard(url, pattern);
  const words = [fieldOf(entry, 'command'), fieldOf(entry, 'args') ?? []].flat();
  return fieldOf(item, 'serverName') === name || isDeepStrictEqual(fieldOf(item, 'serverCommand'), words);
}

/** Once the list names any command or URL, a name no longer admits a server of that kind. */
function isAllowed(items: unknown[], server: HostEntry): boolean {
  const key = fieldOf(server.entry, 'url') === undefined ? 'serverCommand' : 'serverUrl';
  const strict = items.filter((item) => fieldOf(item, key) !== undefined);
  return (strict.length > 0 ? strict : items).some((item) => means(item, server));
}

function readSwitches(
  layers: Layer[],
  server: HostEntry,
  plugin: string | undefined,
  restrictions: Restrictions,
): void {
  const names = [server.name, `plugin:${plugin}:${server.name}`];
  for (const layer of layers) {
    const switches = {
      disabledMcpServers: layer.texts('disabledMcpServers').some((name) => names.includes(name)),
      disabledMcpjsonServers: layer.texts('disabledMcpjsonServers').includes(server.name),
      deniedMcpServers: layer.list('deniedMcpServers').some((item) => means(item, server)),
      allowedMcpServers: layer.value('allowedMcpServers') && !isAllowed(layer.list('allowedMcpServers'), server),
      enabledPlugins: entriesOf(layer.value('enabledPlugins')).some(([id, on]) => !on && id.split('@')[0] === plugin),
    };
    for (const [key, isOff] of Object.entries(switches)) if (isOff) restrictions.switchOff(layer.name(key));
  }
}

/** `mcp__SERVER` alone means all of its tools. A rule for some arguments counts for all. */
function toolsOf(rule: string, server: string): string[] {
  const pattern = rule.replace(/\(.*/s, '').trim();
  const name = `mcp__${inToolNames(server)}`;
  if (fitsWildcard(name, pattern) || pattern === `mcp__${server}`) return ['*'];
  return [`${name}__`, `mcp__${server}__`].flatMap((prefix) => patternsAfter(prefix, pattern));
}

export function claudeCode(file: HostFile, server: HostEntry, restrictions: Restrictions): void {
  const { folders, layers } = settingsOf(file, server);
  const [manifest] = layersAt(file, [join(file.workspace, '.claude-plugin/plugin.json')]);
  const plugin = manifest?.texts('name')[0];
  const names = plugin ? [server.name, `plugin_${plugin}_${server.name}`] : [server.name];
  const toolsIn = (rules: string[]): string[] => rules.flatMap((rule) => names.flatMap((name) => toolsOf(rule, name)));
  readSwitches(layers, server, plugin, restrictions);
  if (file.path !== MANAGED_SERVERS && existsSync(MANAGED_SERVERS)) restrictions.doubt(MANAGED_SERVERS);
  for (const layer of layers) {
    // The host goes on asking by a rule that covers Pinion's own tools.
    const asked = layer.texts('permissions.ask').filter((rule) => !['*', 'mcp__*'].includes(rule));
    restrictions.add('ask', toolsIn(asked), layer.name('permissions.ask'));
    restrictions.doubtHooks(layer, 'hooks.PreToolUse', server.name);
  }
  for (const layer of layers) {
    restrictions.add('deny', toolsIn(layer.texts('permissions.deny')), layer.name('permissions.deny'));
    const [name] = layer.texts('agent');
    if (!name) continue;
    const agents = agentLayers(file, pathsIn(folders, 'agents'), name);
    if (agents.length === 0) restrictions.doubt(layer.name('agent'));
    for (const agent of agents) {
      const tools = agent.value('tools');
      if (tools !== undefined) restrictions.keepOnly(toolsIn(wordsIn(tools)), agent.name('tools'));
      restrictions.add('deny', toolsIn(wordsIn(agent.value('disallowedTools'))), agent.name('disallowedTools'));
      if (toolsIn(wordsIn(agent.value('hooks'))).some((tool) => tool !== '*')) restrictions.doubt(agent.name('hooks'));
    }
  }
}
