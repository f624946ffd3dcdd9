import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { fitsWildcard } from '../../../../base/glob.ts';
import { entriesOf, fieldOf } from '../fields.ts';
import type { HostEntry, HostFile } from '../host-file.ts';
import { configFolder } from '../project.ts';
import { type Layer, layersAt, pathsIn } from './layers.ts';
import { patternsAfter, type Restrictions } from './restrictions.ts';

const CURSOR_RULE = /^Mcp\(\s*([^:,]*?)\s*(?:[:,]\s*(.*?)\s*)?\)$/;

export function cursor(file: HostFile, { name }: HostEntry, restrictions: Restrictions): void {
  const folders = [
    dirname(file.path),
    join(homedir(), '.cursor'),
    process.env.CURSOR_CONFIG_DIR ?? join(configFolder(), 'cursor'),
  ];
  for (const layer of layersAt(file, pathsIn(folders, 'cli.json', 'cli-config.json'))) {
    for (const rule of layer.texts('permissions.deny')) {
      const [, server = '', tool = '*'] = CURSOR_RULE.exec(rule) ?? [];
      if (fitsWildcard(name, server)) restrictions.add('deny', [tool], layer.name('permissions.deny'));
    }
  }
}

export function vscode(file: HostFile, { name, entry }: HostEntry, restrictions: Restrictions): void {
  if (fieldOf(entry, 'sandboxEnabled') === true)
    restrictions.switchOff('sandboxEnabled. Give it "confine" in its place');
  const own = join(configFolder(), 'Code/User/settings.json');
  for (const layer of layersAt(file, [file.path, join(dirname(file.path), 'settings.json'), own])) {
    if ((layer.value('chat.mcp.access') ?? 'all') !== 'all') restrictions.switchOff(layer.name('chat.mcp.access'));
    if (layer.value('chat.mcp.enabled') === false) restrictions.switchOff(layer.name('chat.mcp.enabled'));
    const key = 'chat.tools.eligibleForAutoApproval';
    if (entriesOf(layer.value(key)).some(([tool, isOn]) => !isOn && tool.startsWith(`${name}/`)))
      restrictions.check(layer.name(key));
  }
}

/** Of Zed's profiles, only `write` and `ask` have every server's tools unless they say otherwise. */
function readZedProfile(layer: Layer, id: string, name: string, restrictions: Restrictions): void {
  const profile = fieldOf(layer.value('agent.profiles'), id);
  if (profile === undefined) return;
  const by = layer.name(`agent.profiles.${id}`);
  const hasAll = fieldOf(profile, 'enable_all_context_servers') ?? ['write', 'ask'].includes(id);
  if (!hasAll) restrictions.add('deny', ['*'], by);
  for (const [tool, isOn] of entriesOf(fieldOf(fieldOf(fieldOf(profile, 'context_servers'), name), 'tools'))) {
    restrictions.add(isOn === true ? 'allow' : 'deny', [tool], by);
  }
}

export function zed(file: HostFile, { name }: HostEntry, restrictions: Restrictions): void {
  const layers = layersAt(file, [join(configFolder(), 'zed/settings.json'), file.path]);
  const profile = layers.flatMap((layer) => layer.texts('agent.default_profile')).at(-1) ?? 'write';
  for (const layer of layers) readZedProfile(layer, profile, name, restrictions);
  for (const layer of layers) {
    const by = layer.name('agent.tool_permissions');
    const fallback = layer.value('agent.tool_permissions.default') ?? 'confirm';
    if (fallback !== 'allow' && fallback !== 'confirm') restrictions.switchOff(by);
    for (const [rule, permission] of entriesOf(layer.value('agent.tool_permissions.tools'))) {
      const tools = patternsAfter(`mcp:${name}:`, rule);
      const effect = fieldOf(permission, 'default') ?? 'allow';
      if (effect === 'deny') restrictions.add('deny', tools, by);
      else if (effect !== 'allow' && tools.length > 0) restrictions.check(by);
    }
  }
}
