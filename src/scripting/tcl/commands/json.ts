// The json ensemble of scripts/prelude.tcl.
import type { Answer } from '../../engine/job.ts';
import { failedAnswer, inPairs, wrongArguments } from './answer.ts';
import { checkJson, childOf, type JsonNode, nodeToTcl, parseTree, typeOf } from './json-tree.ts';
import { formatList } from './lists.ts';

export const JSON_SERVICE = 'JSON';
/** The prelude's note of the document that the host holds. The host forgets it when a job ends. */
export const HELD_VARIABLE = '::pinion::held';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const SHOWN_KEYS = 20;

const shown = (text: string): string => JSON.stringify(text.slice(0, 60));

function missing(node: JsonNode, key: string): Error {
  const { items, fields } = node;
  if (items) return new Error(`no index ${shown(key)} in a JSON array of ${items.length}`);
  if (!fields) return new Error(`no key ${shown(key)} in a JSON ${typeOf(node)}`);
  return new Error(
    `no key ${shown(key)} in a JSON object with the keys: ${[...fields.keys()].slice(0, SHOWN_KEYS).join(', ')}`,
  );
}

function query(verb: string, root: JsonNode, keys: string[]): string {
  let node = root;
  for (const key of keys) {
    const child = childOf(node, key);
    if (child === undefined && verb === 'exists') return '0';
    if (child === undefined) throw missing(node, key);
    node = child;
  }
  if (verb === 'get' || verb === 'parse') return nodeToTcl(node);
  if (verb === 'exists' || verb === 'valid') return '1';
  if (verb === 'extract') return node.text;
  if (verb === 'type') return typeOf(node);
  if (verb === 'keys' && node.fields) return formatList([...node.fields.keys()]);
  if (verb === 'length' && (node.items || node.fields)) return String(node.items?.length ?? node.fields?.size);
  throw new Error(`a JSON ${typeOf(node)} has no ${verb}`);
}

function member(json: string): string {
  try {
    checkJson(json);
    return json;
  } catch {
    throw new Error(`${shown(json)} is not JSON: make text into JSON with [json string $text]`);
  }
}

function scalar(verb: string, value: string): string {
  if (verb === 'string') return JSON.stringify(value);
  if (verb === 'number' && JSON_NUMBER.test(value.trim())) return value.trim();
  if (verb === 'boolean' && /^(1|true|yes|on|0|false|no|off)$/i.test(value)) return String(/^(1|t|y|on)/i.test(value));
  throw new Error(`${shown(value)} is not a JSON ${verb}`);
}

function build(verb: string, words: string[]): string | undefined {
  switch (verb) {
    case 'array':
      return `[${words.map(member).join(',')}]`;
    case 'object':
      if (words.length % 2 !== 0) throw wrongArguments('json object ?key json ...?');
      return `{${inPairs(words)
        .map(([key, json]) => `${JSON.stringify(key)}:${member(json)}`)
        .join(',')}}`;
    case 'null':
      if (words.length > 0) throw wrongArguments('json null');
      return 'null';
    case 'string':
    case 'number':
    case 'boolean':
      if (words.length !== 1) throw wrongArguments(`json ${verb} value`);
      return scalar(verb, words[0] as string);
    default:
      return undefined;
  }
}

/** Answers one job's requests. */
export class JsonCommands {
  #heldText = '';
  #heldTree: JsonNode | undefined;

  answer([, verb = '', ...words]: string[]): Answer {
    const [first = '', ...keys] = words;
    try {
      return { failed: false, text: build(verb, words) ?? this.#read(verb, first, keys) };
    } catch (error) {
      return (verb === 'held' ? first : verb) === 'valid' ? { failed: false, text: '0' } : failedAnswer(error);
    }
  }

  #read(verb: string, first: string, keys: string[]): string {
    if (verb === 'hold') {
      [this.#heldText, this.#heldTree] = [first, undefined];
      return '';
    }
    if (verb !== 'held') return query(verb, parseTree(first), keys);
    this.#heldTree ??= parseTree(this.#heldText);
    return query(first, this.#heldTree, keys);
  }
}
