// What is indexed of a tool, and how much each word counts: the term frequencies of BM25F.
import { isObject } from '../../base/json.ts';
import { withoutVersion } from '../../core/names.ts';
import type { Tool } from '../../core/tool.ts';
import { isStopWord, joined, wordsOf } from './words.ts';

/** Of each field. */
export const MAX_INDEXED_LENGTH = 16_384;
const MAX_SCHEMA_NODES = 2000;
const SUBSCHEMA_KEYWORDS: readonly string[] = [
  'items',
  'prefixItems',
  'anyOf',
  'oneOf',
  'allOf',
  'additionalProperties',
];

/** The weight of one mention in a description of the usual length. Whole numbers add up the same in any order. */
export const ONE_MENTION = 1000;
/** BM25's b. */
const LENGTH_EFFECT = 0.75;

interface Field {
  weight: number;
  /** In words. BM25 takes the average of all tools, but that would let hidden tools change a caller's ranking. */
  usualLength: number;
}

const NAME: Field = { weight: 3, usualLength: 4 };
const PREFIX: Field = { weight: 1, usualLength: 3 };
const TITLE: Field = { weight: 1, usualLength: 4 };
const DESCRIPTION: Field = { weight: 1, usualLength: 20 };
const PARAMETERS: Field = { weight: 0.35, usualLength: 20 };

/** The name without its namespace, server, package or version. */
export function shortName({ name, origin }: Tool): string {
  if (origin?.kind === 'member') return origin.name.slice(0, MAX_INDEXED_LENGTH);
  return withoutVersion(name).split('__').at(-1) as string;
}

/** Names, descriptions and choices, with the outer parameters first. */
function parameterText({ inputSchema }: Tool): string {
  let text = '';
  const queue: unknown[] = [inputSchema];
  const note = (value: unknown): void => {
    if (typeof value === 'string' && text.length < MAX_INDEXED_LENGTH) text += `${value} `;
  };
  const enqueue = (schemas: unknown[]): void => {
    queue.push(...schemas.slice(0, MAX_SCHEMA_NODES - queue.length));
  };
  for (const schema of queue) {
    if (!isObject(schema)) continue;
    note(schema.description);
    note(schema.const);
    if (Array.isArray(schema.enum)) schema.enum.forEach(note);
    if (isObject(schema.properties)) Object.keys(schema.properties).forEach(note);
    for (const named of [schema.properties, schema.$defs, schema.definitions]) {
      if (isObject(named)) enqueue(Object.values(named));
    }
    for (const keyword of SUBSCHEMA_KEYWORDS) {
      const inner = schema[keyword];
      if (inner) enqueue(Array.isArray(inner) ? inner : [inner]);
    }
  }
  return text;
}

/** The address of a link in Markdown repeats words that say little about the tool. */
const withoutAddresses = (text: string): string =>
  text.slice(0, MAX_INDEXED_LENGTH).replace(/\]\(https?:[^\s()]*\)/g, ' ');

function indexedWords(text: string): string[] {
  return wordsOf(text.slice(0, MAX_INDEXED_LENGTH)).filter((word) => !isStopWord(word));
}

export function nameWordsOf(tool: Tool): Set<string> {
  return new Set(indexedWords(shortName(tool)));
}

/** Each word of a tool, with how often it occurs, weighted by its fields and their lengths. */
export function frequenciesOf(tool: Tool): Map<string, number> {
  const frequencies = new Map<string, number>();
  const add = ({ weight, usualLength }: Field, words: string[]): void => {
    // A field that is short or nearly empty is not much better evidence than one of the usual length.
    const relativeLength = Math.max(words.length / usualLength, 0.5);
    const mention = Math.ceil((ONE_MENTION * weight) / (1 - LENGTH_EFFECT + LENGTH_EFFECT * relativeLength));
    for (const word of words) frequencies.set(word, (frequencies.get(word) ?? 0) + mention);
  };
  const nameWords = nameWordsOf(tool).add(joined(shortName(tool)));
  const notInName = (text: string): string[] => indexedWords(text).filter((word) => !nameWords.has(word));
  add(NAME, [...nameWords]);
  add(PREFIX, notInName(tool.name));
  add(TITLE, indexedWords(tool.title ?? ''));
  add(DESCRIPTION, indexedWords(withoutAddresses(tool.description)));
  add(PARAMETERS, indexedWords(withoutAddresses(parameterText(tool))));
  return frequencies;
}
