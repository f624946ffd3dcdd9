import { dirname } from 'node:path';
import type { Node } from 'jsonc-parser';
import { UserError } from '../base/user-error.ts';
import { type Jsonc, jsonValueOf, parseJsonc } from '../store/jsonc.ts';
import { flagOf, SETTING_NAMES, type SettingName, type WrittenServer } from './options.ts';
import type { Given } from './settings.ts';

export interface ConfigFile {
  given: Map<SettingName, Given>;
  servers: WrittenServer[];
}

/** `allow-origin`, `allow_origin` and `allowOrigin` are the same key. */
function settingFor(key: string): SettingName | 'mcpServers' | undefined {
  const bare = key.replace(/[-_]/g, '').toLowerCase();
  return [...SETTING_NAMES, 'mcpServers' as const].find((name) => name.toLowerCase() === bare);
}

/** A value as it would be written on the command line. Returns `undefined` if it is or holds an object. */
function asFlagText(node: Node): string | undefined {
  if (node.type === 'object') return undefined;
  if (node.type !== 'array') return String(node.value);
  const items = (node.children ?? []).map(asFlagText);
  return items.includes(undefined) ? undefined : items.join(',');
}

const membersOf = (node: Node): [key: Node, value: Node][] =>
  node.type === 'object' ? (node.children ?? []).map(({ children }) => children as [Node, Node]) : [];

function refuseRepeatedKeys(node: Node, at: Jsonc['at']): void {
  const seen = new Set<string>();
  for (const [key, value] of membersOf(node)) {
    if (seen.has(key.value))
      throw new UserError(`${at(key.offset)}: ${JSON.stringify(key.value)} is set twice. Keep one.`);
    seen.add(key.value);
    refuseRepeatedKeys(value, at);
  }
}

function serversIn(node: Node, path: string, at: Jsonc['at']): WrittenServer[] {
  if (node.type !== 'object' && node.type !== 'null') {
    throw new UserError(`${at(node.offset)}: "mcpServers" must be an object, such as {"notes": {"command": "notes"}}.`);
  }
  refuseRepeatedKeys(node, at);
  return membersOf(node).map(([key, value]) => ({
    id: key.value,
    entry: jsonValueOf(value),
    source: at(key.offset),
    folder: dirname(path),
  }));
}

/** Reads the settings in a config file, each with its file and line for error messages. */
export function parseConfig(bytes: Uint8Array, path: string): ConfigFile {
  const { root, at } = parseJsonc(bytes, path);
  if (root && root.type !== 'object') {
    throw new UserError(`${at(root.offset)}: expected an object, such as {"port": 8080}.`);
  }

  const given = new Map<SettingName, Given>();
  let servers: WrittenServer[] | undefined;
  for (const { children, offset } of root?.children ?? []) {
    const [key, value] = children as [Node, Node];
    const name = settingFor(key.value);
    const source = `${at(offset)}: ${JSON.stringify(key.value)}`;
    if (name === undefined) {
      throw new UserError(`${source} is not a setting. They are: ${SETTING_NAMES.map(flagOf).join(', ')}, mcpServers.`);
    }
    if (name === 'mcpServers') {
      if (servers) throw new UserError(`${source} is set twice. Keep one.`);
      servers = serversIn(value, path, at);
      continue;
    }
    if (given.has(name)) throw new UserError(`${source} is set twice. Keep one.`);
    const valueText = asFlagText(value);
    if (valueText === undefined) throw new UserError(`${source} must be a plain value or a list, not an object.`);
    if (value.type !== 'null') given.set(name, { text: valueText, source });
  }
  return { given, servers: servers ?? [] };
}
