import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { fitsWildcard } from '../../../../base/glob.ts';
import { entriesOf, fieldOf } from '../fields.ts';
import type { HostEntry, HostFile } from '../host-file.ts';
import { workspaceOf } from '../project.ts';
import { filesIn, type Layer, layersAt, pathsIn } from './layers.ts';
import { inToolNames, patternsAfter, type Restrictions } from './restrictions.ts';

const SYSTEM_FOLDER = '/etc/gemini-cli';
const CONDITIONS = ['argsPattern', 'toolAnnotations'];

/** Gemini CLI has written a tool's full name in both of these ways. */
const toolsOf = (rule: string, server: string): string[] =>
  [`mcp_${inToolNames(server)}_`, `${server}__`].flatMap((prefix) => patternsAfter(prefix, rule));

function readSettingsOf(layer: Layer, server: string, restrictions: Restrictions): void {
  const isListedIn = (key: string): boolean =>
    layer.texts(key).some((name) => fitsWildcard(server.toLowerCase(), name.trim().toLowerCase()));
  const switches = [
    ...['mcp.excluded', 'excludeMCPServers'].filter(isListedIn),
    ...['mcp.allowed', 'allowMCPServers'].filter((key) => layer.value(key) && !isListedIn(key)),
    ...['admin.mcp.enabled'].filter((key) => layer.value(key) === false),
  ];
  for (const key of switches) restrictions.switchOff(layer.name(key));
  restrictions.doubtHooks(layer, 'hooks.BeforeTool', server);
  for (const key of ['tools.exclude', 'excludeTools']) {
    // A name with no server before it excludes that tool of every server. Parentheses are for the host's shell.
    const rules = layer.texts(key).filter((rule) => !rule.includes('('));
    const tools = rules.flatMap((rule) => (/^mcp_|__/.test(rule) ? toolsOf(rule, server) : [rule]));
    restrictions.add('deny', tools, layer.name(key));
  }
}

function toolsOfPolicy(rule: unknown, server: string): string[] {
  const names = [fieldOf(rule, 'toolName') ?? '*'].flat().map(String);
  const mcpName = fieldOf(rule, 'mcpName');
  if (mcpName === undefined) return names.flatMap((name) => toolsOf(name, server));
  return mcpName === '*' || mcpName === server ? names : [];
}

/** Priorities are not weighed, so a rule that denies or asks always counts. */
function readPolicy(layer: Layer, server: string, restrictions: Restrictions): void {
  for (const rule of layer.list('rule')) {
    const decision = fieldOf(rule, 'decision');
    const isInForce = [fieldOf(rule, 'modes') ?? 'default'].flat().includes('default');
    if (decision === 'allow' || !isInForce) continue;
    const isPlain = decision === 'deny' && CONDITIONS.every((key) => fieldOf(rule, key) === undefined);
    const tools = toolsOfPolicy(rule, server);
    // The host goes on asking by a rule that covers Pinion's own tools.
    const coversPinion = decision !== 'deny' && toolsOfPolicy(rule, 'pinion').includes('*');
    if (isPlain) restrictions.add('deny', tools, layer.name('a rule'));
    else if (tools.length > 0 && !coversPinion) restrictions.check(layer.name('a rule'));
  }
}

/** The policy files that a layer names, alone or by their folder. */
function namedPolicies(layer: Layer, restrictions: Restrictions): string[] {
  return ['policyPaths', 'adminPolicyPaths'].flatMap((key) =>
    layer.texts(key).flatMap((written) => {
      const path = resolve(workspaceOf(layer.path), written.replace(/^(~|\$HOME|\$\{HOME\})(?=\/|$)/, homedir));
      if (!existsSync(path)) restrictions.doubt(layer.name(key));
      return path.endsWith('.toml') ? [path] : filesIn(path, '.toml');
    }),
  );
}

/** An extension that is off in any folder counts as off, since Pinion serves them all. */
function readExtensionSwitch(file: HostFile, own: string, restrictions: Restrictions): void {
  const folders = [join(own, 'extensions'), dirname(file.workspace)];
  for (const layer of layersAt(file, pathsIn(folders, 'extension-enablement.json'))) {
    const overrides = [fieldOf(layer.value(String(fieldOf(file.json, 'name'))), 'overrides')].flat();
    if (overrides.some((rule) => String(rule).startsWith('!'))) restrictions.switchOff(layer.name('overrides'));
  }
}

export function gemini(file: HostFile, { name, origin }: HostEntry, restrictions: Restrictions): void {
  const { env } = process;
  const own = join(env.GEMINI_CLI_HOME ?? homedir(), '.gemini');
  // Pinion has no projects, so a user's server gets the restrictions of every trusted one.
  const trust = origin.hasNoProject ? layersAt(file, [join(own, 'trustedFolders.json')]) : [];
  const projects = trust.flatMap(({ json }) => entriesOf(json)).filter(([, level]) => level !== 'DO_NOT_TRUST');
  const folders = [dirname(file.path), own, ...projects.map(([folder]) => join(folder, '.gemini')), SYSTEM_FOLDER];
  const named = [env.GEMINI_CLI_SYSTEM_SETTINGS_PATH, env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH];
  const policies = pathsIn(folders, 'policies').flatMap((folder) => filesIn(folder, '.toml'));
  for (const layer of layersAt(file, [
    file.path,
    ...pathsIn(folders, 'settings.json', 'system-defaults.json'),
    ...named,
  ])) {
    readSettingsOf(layer, name, restrictions);
    policies.push(...namedPolicies(layer, restrictions));
    const namesake = layer.path === file.path ? undefined : layer.member('mcpServers', name);
    restrictions.addLists(layer, (key) => fieldOf(namesake, key), 'includeTools', 'excludeTools');
  }
  for (const layer of layersAt(file, policies)) readPolicy(layer, name, restrictions);
  for (const layer of layersAt(file, pathsIn(folders, 'mcp-server-enablement.json'))) {
    if (fieldOf(layer.value(name), 'enabled') === false) restrictions.switchOff(layer.name('enabled'));
  }
  if (basename(file.path) === 'gemini-extension.json') readExtensionSwitch(file, own, restrictions);
}
