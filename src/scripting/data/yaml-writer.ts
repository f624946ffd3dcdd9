import type * as Yaml from 'yaml';
import { loadPackage } from '../../base/product.ts';
import type { Take } from './allowance.ts';
import { type JsonNode, typeOf } from './json-tree.ts';

/** The library's node for a value, and the lines that it makes of it. */
const BYTES_PER_NODE = 400;
/** Each level indents all the lines beneath it once more. */
const BYTES_PER_CHARACTER = 4;

/** YAML 1.1, which many programs still read, takes `no` for false and 2030-01-01 for a date, so those are quoted too. */
const FOR_EVERY_READER: Yaml.SchemaOptions = { compat: 'yaml-1.1' };

export function formatYaml(
  root: JsonNode,
  take: Take,
  options: Yaml.SchemaOptions & Yaml.ToStringOptions = {},
): string {
  const toValue = (node: JsonNode): unknown => {
    const { text, members } = node;
    take(BYTES_PER_NODE + BYTES_PER_CHARACTER * text.length);
    if (!members) return /^-?\d+$/.test(text) ? BigInt(text) : JSON.parse(text);
    if (typeOf(node) === 'array') return [...members.values()].map(toValue);
    return new Map([...members].map(([key, member]) => [key, toValue(member)]));
  };
  const value = toValue(root);
  return loadPackage<typeof Yaml>('yaml').stringify(value, { ...FOR_EVERY_READER, lineWidth: 0, ...options });
}
