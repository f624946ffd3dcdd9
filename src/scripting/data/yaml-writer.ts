import type * as Yaml from 'yaml';
import { loadPackage } from '../../base/product.ts';
import type { Take } from './allowance.ts';
import { type JsonNode, typeOf } from './json-tree.ts';

/** The library's node for a value, and the lines that it makes of it. */
const BYTES_PER_NODE = 400;
/** Each level indents all the lines beneath it once more. */
const BYTES_PER_CHARACTER = 4;

/** An application's tag, as the reader gives it. */
const TAG = /^![A-Za-z][\w:]*$/;

/** A scalar that YAML 1.1 would misread as the library writes it. */
class Spelled {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** YAML 1.1, which many programs still read, takes `no` for false and 2030-01-01 for a date, so those are quoted too. */
const FOR_EVERY_READER: Yaml.SchemaOptions = {
  compat: 'yaml-1.1',
  customTags: [
    {
      tag: 'spelled',
      default: true,
      identify: (value: unknown): boolean => value instanceof Spelled,
      resolve: String,
      stringify: ({ value }: Yaml.Scalar): string => (value as Spelled).text,
    },
  ],
};

function spelled(value: unknown): unknown {
  if (value === '=') return new Spelled('"="');
  return typeof value === 'number' && /^-?\de/.test(String(value))
    ? new Spelled(String(value).replace('e', '.0e'))
    : value;
}

export function formatYaml(
  root: JsonNode,
  take: Take,
  options: Yaml.SchemaOptions & Yaml.ToStringOptions = {},
): string {
  const settings = { ...FOR_EVERY_READER, lineWidth: 0, ...options };
  const document = new (loadPackage<typeof Yaml>('yaml').Document)(undefined, settings);
  const toValue = (node: JsonNode): unknown => {
    const { text, members } = node;
    take(BYTES_PER_NODE + BYTES_PER_CHARACTER * text.length);
    if (!members) return /^-?\d+$/.test(text) ? BigInt(text) : spelled(JSON.parse(text));
    if (typeOf(node) === 'array') return [...members.values()].map(toValue);
    const entries = [...members].map(([key, member]): [unknown, unknown] => [spelled(key), toValue(member)]);
    const [tag, value] = entries[0] ?? [];
    const mayBeTagged = typeof value === 'string' || Array.isArray(value) || value instanceof Map;
    if (entries.length > 1 || !mayBeTagged || !TAG.test(String(tag))) return new Map(entries);
    return Object.assign(document.createNode(value), { tag });
  };
  document.contents = document.createNode(toValue(root));
  return document.toString(settings);
}
