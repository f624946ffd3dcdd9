// Implements Tcl's `json` command, which ../scripts/prelude.tcl forwards here.
import { countValues } from '../../../base/json-limits.ts';
import type { Guard, Take } from '../../data/allowance.ts';
import { BYTES_PER_VALUE, excerpt, type JsonNode, parseTree, typeOf } from '../../data/json-tree.ts';
import { lengthOfWords } from '../../engine/step.ts';
import { Stop } from '../../engine/stop.ts';
import { edited, jsonToTcl, keyIn, missingKey, validJson } from './json-values.ts';
import { formatList, inPairs } from './lists.ts';
import { wrongArguments } from './values.ts';

/** The Tcl variable that records which document `JsonCommands` has cached. The cache ends when the script does, or is parked. */
export const HELD_VARIABLE = '::pinion::held';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

const RESERVED_FROM_LENGTH = 16 * 1024;
/** A document is held as text, parsed once to be checked, and again as a tree. */
const BYTES_PER_CHARACTER = 4;
const CHECK_EVERY_VALUES = 4096;

interface JsonDocument {
  text: string;
  /** Made by the first query that needs it. */
  tree?: JsonNode;
}

/** Runs a subcommand that takes a document and a path. */
function query(verb: string, document: JsonDocument, keys: string[], take: Take): string {
  const isGet = verb === 'get' || verb === 'parse';
  if (isGet && keys.length === 0) return jsonToTcl(validJson(document.text), take);
  document.tree ??= parseTree(validJson(document.text), take);
  let node = document.tree;
  if (verb === 'set' || verb === 'unset') {
    const path = verb === 'set' ? keys.slice(0, -1) : keys;
    if (path.length === 0) throw wrongArguments(`json ${verb} json key ?key ...?${verb === 'set' ? ' value' : ''}`);
    return edited(node, path, verb === 'set' ? checkedJson(keys.at(-1) as string) : undefined) as string;
  }
  for (const key of keys) {
    const child = node.members?.get(keyIn(node, key));
    if (child === undefined && verb === 'exists') return '0';
    if (child === undefined) throw missingKey(node, key);
    node = child;
  }
  if (isGet) return jsonToTcl(node.text, take);
  if (verb === 'exists' || verb === 'valid') return '1';
  if (verb === 'extract') return node.text;
  if (verb === 'type') return typeOf(node);
  if (verb === 'length' && node.members) return String(node.members.size);
  if (node.members && typeOf(node) === 'object') return formatList([...node.members.keys()] as string[]);
  throw new Error(`a JSON ${typeOf(node)} has no ${verb}`);
}

function checkedJson(json: string): string {
  try {
    return validJson(json);
  } catch {
    throw new Error(`${excerpt(json)} is not JSON: make text into JSON with [json string $text]`);
  }
}

function scalar(verb: string, value: string): string {
  if (verb === 'string') return JSON.stringify(value);
  if (verb === 'number' && JSON_NUMBER.test(value.trim())) return value.trim();
  if (verb === 'boolean' && /^(1|true|yes|on|0|false|no|off)$/i.test(value)) return String(/^(1|t|y|on)/i.test(value));
  throw new Error(`${excerpt(value)} is not a JSON ${verb}`);
}

/** Runs a subcommand that makes JSON. Returns `undefined` for any other. */
function build(verb: string, words: string[]): string | undefined {
  switch (verb) {
    case 'array':
      return `[${words.map(checkedJson).join(',')}]`;
    case 'object': {
      if (words.length % 2 !== 0) throw wrongArguments('json object ?key json ...?');
      const members = inPairs(words).map(([key, json]) => `${JSON.stringify(key)}:${checkedJson(json)}`);
      return `{${members.join(',')}}`;
    }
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

/**
 * Answers one job's `json` requests. So that a document is not sent and parsed for every query, `hold TEXT` caches it,
 * and `held VERB KEY...` queries the cached one.
 */
export class JsonCommands {
  held: JsonDocument | undefined;

  answer(verb: string, words: string[], guard: Guard): string {
    const [first = '', ...keys] = words;
    const length = lengthOfWords(words);
    if (length >= RESERVED_FROM_LENGTH) {
      const values = verb === 'string' ? 0 : words.reduce((sum, json) => sum + countValues(json), 0);
      guard.reserveHost(BYTES_PER_CHARACTER * length + BYTES_PER_VALUE * values);
    }
    if (verb === 'hold') {
      this.held = { text: first };
      return '';
    }
    const [subcommand, document] = verb === 'held' && this.held ? [first, this.held] : [verb, { text: first }];
    let values = 0;
    const check = (): void => {
      if (++values % CHECK_EVERY_VALUES === 0) guard.check();
    };
    try {
      return build(verb, words) ?? query(subcommand, document, keys, check);
    } catch (error) {
      if (subcommand === 'valid' && !(error instanceof Stop)) return '0';
      throw error;
    }
  }
}
