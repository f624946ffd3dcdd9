import type { Node } from 'jsonc-parser';
import { UserError } from '../base/user-error.ts';
import { parseJsonc } from '../store/jsonc.ts';
import { flagOf, SETTING_NAMES, type SettingName } from './options.ts';
import type { Given } from './settings.ts';

/** `allow-origin`, `allow_origin` and `allowOrigin` are the same key. */
function settingFor(key: string): SettingName | undefined {
  const bare = key.replace(/[-_]/g, '').toLowerCase();
  return SETTING_NAMES.find((name) => name.toLowerCase() === bare);
}

/** A value as it would be written on the command line. Returns `undefined` if it is or holds an object. */
function asFlagText(node: Node): string | undefined {
  if (node.type === 'object') return undefined;
  if (node.type !== 'array') return String(node.value);
  const items = (node.children ?? []).map(asFlagText);
  return items.includes(undefined) ? undefined : items.join(',');
}

/** Reads the settings in a config file, each with its file and line for error messages. */
export function parseConfig(bytes: Uint8Array, path: string): Map<SettingName, Given> {
  const { root, at } = parseJsonc(bytes, path);
  if (root && root.type !== 'object') {
    throw new UserError(`${at(root.offset)}: expected an object, such as {"port": 8080}.`);
  }

  const given = new Map<SettingName, Given>();
  for (const { children, offset } of root?.children ?? []) {
    const [key, value] = children as [Node, Node];
    const name = settingFor(key.value);
    const source = `${at(offset)}: ${JSON.stringify(key.value)}`;
    if (name === undefined) {
      throw new UserError(`${source} is not a setting. They are: ${SETTING_NAMES.map(flagOf).join(', ')}.`);
    }
    if (given.has(name)) throw new UserError(`${source} is set twice. Keep one.`);
    const valueText = asFlagText(value);
    if (valueText === undefined) throw new UserError(`${source} must be a plain value or a list, not an object.`);
    if (value.type !== 'null') given.set(name, { text: valueText, source });
  }
  return given;
}
