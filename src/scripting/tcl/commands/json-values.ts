// Reading and changing JSON by path, as Tcl's `json` command does.
import { CLOSE, JsonScanner, OPEN_BRACE, OPEN_BRACKET, STRING } from '../../../base/json-scanner.ts';
import type { Take } from '../../data/allowance.ts';
import {
  BYTES_PER_VALUE,
  excerpt,
  type JsonNode,
  MAX_NESTING,
  parseTree,
  tooDeep,
  typeOf,
} from '../../data/json-tree.ts';
import { quote } from './lists.ts';

const SHOWN_KEYS = 20;

/** Returns the JSON without a byte-order mark, or throws if it is not valid. */
export function validJson(written: string): string {
  const json = written.replace(/^\ufeff/, '');
  try {
    JSON.parse(json);
    return json;
  } catch (error) {
    const advice = /\n\[exit code [^\n]*$/.test(json.slice(-4096))
      ? ". A command's output alone is: json get [mcp::call -json shell_run JSON] structuredContent output"
      : '';
    throw new Error(`invalid JSON: ${(error as Error).message}${advice}`);
  }
}

/** An array is a list, an object is a dict, and anything else is its own text. The JSON must be valid. */
export function jsonToTcl(json: string, take?: Take): string {
  const scanner = new JsonScanner(json);
  const readElements = (depth: number): string[] => {
    if (depth >= MAX_NESTING) throw tooDeep();
    const elements: string[] = [];
    for (let code = scanner.next(); code !== CLOSE; code = scanner.next()) {
      take?.(BYTES_PER_VALUE);
      if (code === STRING) elements.push(quote(scanner.string));
      else if (code !== OPEN_BRACKET && code !== OPEN_BRACE) elements.push(scanner.token);
      else {
        const inner = readElements(depth + 1);
        // A list of quoted elements can always be put in braces, so a long one need not be searched.
        elements.push(inner.length === 1 ? quote(inner[0] as string) : `{${inner.join(' ')}}`);
      }
    }
    return elements;
  };
  const first = scanner.next();
  if (first === OPEN_BRACKET || first === OPEN_BRACE) return readElements(0).join(' ');
  return first === STRING ? scanner.string : scanner.token;
}

/** In an array, a key is an index such as 0, end, end-1 or end+1, and any other text is NaN. */
export function keyIn(node: JsonNode, key: string): string | number {
  if (!node.members || typeOf(node) === 'object') return key;
  const [, index, end, offset = 0] = /^(?:(\d+)|(end)([-+]\d+)?)$/.exec(key) ?? [];
  return end ? node.members.size - 1 + Number(offset) : Number(index);
}

export function missingKey(node: JsonNode, key: string): Error {
  const { members } = node;
  if (!members) return new Error(`no key ${excerpt(key)} in a JSON ${typeOf(node)}`);
  if (typeOf(node) === 'array') return new Error(`no index ${excerpt(key)} in a JSON array of ${members.size}`);
  const known = [...members.keys()].slice(0, SHOWN_KEYS).join(', ');
  return new Error(`no key ${excerpt(key)} in a JSON object with the keys: ${known}`);
}

/** The node's JSON with a value at a path, or none. The node is changed; what is off the path keeps its text. */
export function edited(node: JsonNode, [key, ...rest]: string[], value: string | undefined): string | undefined {
  if (key === undefined) return value;
  if (rest.length >= MAX_NESTING) throw tooDeep();
  const { members, text } = node;
  if (!members) throw new Error(`${excerpt(text)} is neither an object nor an array, so it has no key ${excerpt(key)}`);
  const at = keyIn(node, key);
  const isArray = typeOf(node) === 'array';
  // As in `dict unset`, only the last key may be missing.
  const mayBeMissing = value === undefined ? !isArray && rest.length === 0 : !isArray || at === members.size;
  if (!members.has(at) && !mayBeMissing) throw missingKey(node, key);
  const changed = edited(members.get(at) ?? parseTree('{}'), rest, value);
  if (changed === undefined) members.delete(at);
  else members.set(at, { text: changed });
  const texts = [...members].map(([name, { text }]) => (isArray ? text : `${JSON.stringify(name)}:${text}`));
  return isArray ? `[${texts.join(',')}]` : `{${texts.join(',')}}`;
}
