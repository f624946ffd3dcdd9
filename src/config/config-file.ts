import { dirname } from 'node:path';
import type { Node } from 'jsonc-parser';
import { isObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import { type Jsonc, jsonValueOf, parseJsonc } from '../store/jsonc.ts';
import type { Given, RuleListName, SettingName, Settings, WrittenRule, WrittenServer } from './options.ts';
import { flagOf, RULE_LISTS, SETTING_NAMES } from './options.ts';

export interface ConfigFile {
  given: Map<SettingName, Given>;
  servers: WrittenServer[];
  rules: Settings['rules'];
}

const KEYS = [...SETTING_NAMES, ...RULE_LISTS, 'mcpServers'] as const;

type Key = (typeof KEYS)[number];

const isRuleList = (key: Key): key is RuleListName => RULE_LISTS.includes(key as RuleListName);

/** `allow-origin`, `allow_origin` and `allowOrigin` are the same key. */
function settingFor(key: string): Key | undefined {
  const bare = key.replace(/[-_]/g, '').toLowerCase();
  return KEYS.find((name) => name.toLowerCase() === bare);
}

/** A value as it would be written on the command line. */
function asFlagText(node: Node, source: string): string {
  if (node.type === 'object') throw new UserError(`${source} must be a plain value or a list, not an object.`);
  if (node.type !== 'array') return String(node.value);
  return (node.children ?? []).map((item) => asFlagText(item, source)).join(',');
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
  if (node.type !== 'object') {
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

function rulesIn(node: Node, source: string, at: Jsonc['at']): WrittenRule[] {
  if (node.type !== 'array') throw new UserError(`${source} must be a list of rules: [{…}].`);
  return (node.children ?? []).map((rule) => {
    refuseRepeatedKeys(rule, at);
    return { entry: jsonValueOf(rule), source: at(rule.offset) };
  });
}

/** Schedules may also be written as servers are, each under its id. */
function entriesById(node: Node, at: Jsonc['at']): WrittenRule[] {
  refuseRepeatedKeys(node, at);
  return membersOf(node).map(([key, value]) => {
    const source = at(key.offset);
    const entry = jsonValueOf(value);
    if (!isObject(entry) || (entry.id ?? key.value) !== key.value) {
      throw new UserError(`${source}: "schedules" must be a list, or have an object under the id of each.`);
    }
    return { entry: { ...entry, id: key.value }, source };
  });
}

/** Reads the settings in a config file, each with its file and line for error messages. */
export function parseConfig(bytes: Uint8Array, path: string): ConfigFile {
  const { root, at } = parseJsonc(bytes, path);
  // An editor or a full disk may leave a file empty, and that must not read as "no restrictions".
  if (!root) throw new UserError(`${path} is empty, or has only comments. For no settings, write {} in it.`);
  if (root.type !== 'object') {
    throw new UserError(`${at(root.offset)}: expected an object, such as {"port": 8080}.`);
  }

  const file: ConfigFile = { given: new Map(), servers: [], rules: { policy: [], oauthClaims: [], schedules: [] } };
  const seen = new Set<Key>();
  for (const [key, value] of membersOf(root)) {
    const name = settingFor(key.value);
    const source = `${at(key.offset)}: ${JSON.stringify(key.value)}`;
    if (name === undefined) {
      const keys = [...SETTING_NAMES, ...RULE_LISTS].map(flagOf).join(', ');
      throw new UserError(`${source} is not a setting. They are: ${keys}, mcpServers.`);
    }
    if (seen.has(name)) throw new UserError(`${source} is set twice. Keep one.`);
    // A null is no value, so a value may stand beside it.
    if (value.type === 'null') continue;
    seen.add(name);
    if (name === 'mcpServers') file.servers = serversIn(value, path, at);
    else if (name === 'schedules' && value.type === 'object') file.rules[name] = entriesById(value, at);
    else if (isRuleList(name)) file.rules[name] = rulesIn(value, source, at);
    else file.given.set(name, { text: asFlagText(value, source), source });
  }
  return file;
}
