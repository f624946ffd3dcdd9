// YAML as JSON text. The library's own conversion cannot be stopped, rounds long integers and reorders keys.
import type * as Yaml from 'yaml';
import { loadPackage } from '../../base/product.ts';
import type { Take } from './allowance.ts';
import { excerpt, MAX_NESTING } from './json-tree.ts';

/** What the library keeps for each token: its place in the syntax tree, and its node. */
const BYTES_PER_TOKEN = 300;
/** The library splits a text of many lines into them all at once. */
const BYTES_PER_CHARACTER = 16;

interface Value {
  json: string;
  /** A mapping's values as JSON, for `<<` to merge. */
  members?: Map<string, string>;
}

/** Gives a scalar as JSON, or `undefined` if JSON has no such value. */
export type ReadScalar = (scalar: Yaml.Scalar) => string | undefined;

function typedScalar({ value, source }: Yaml.Scalar): string | undefined {
  if (Number.isNaN(value)) return undefined;
  // YAML 1.1 reads 0644 as octal and 1.2 as decimal, and it may be a postcode.
  if (typeof value === 'bigint' && /^[-+]?0\d/.test(source ?? '')) return JSON.stringify(source);
  if (typeof value === 'number' && !Number.isFinite(value)) return value > 0 ? '1e999' : '-1e999';
  if (value === null || ['number', 'bigint', 'boolean'].includes(typeof value)) return String(value);
  // Dates and bytes stay the text that they were written as.
  return JSON.stringify(source);
}

/** Gives each document as JSON. */
export function parseYaml(text: string, take: Take, readScalar: ReadScalar = typedScalar): string[] {
  take(BYTES_PER_CHARACTER * text.length);
  const { Composer, Lexer, LineCounter, Parser, isAlias, isMap, isScalar, isSeq } = loadPackage<typeof Yaml>('yaml');
  const lines = new LineCounter();
  const parser = new Parser(lines.addNewLine);
  const anchors = new Map<string, Value | undefined>();
  const failAt = (offset: number, problem: string): never => {
    const { line, col } = lines.linePos(offset);
    throw new Error(`Line ${line}, column ${col} of the YAML: ${problem}.`);
  };
  const fail = (node: unknown, problem: string): never => failAt((node as Yaml.Node)?.range?.[0] ?? 0, problem);

  function* tokens(): Generator<Yaml.CST.Token> {
    lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text.replace(/\r(?!\n)/g, '\n'))) {
      take(BYTES_PER_TOKEN);
      if (parser.stack.length > MAX_NESTING) failAt(parser.offset, `It is nested more than ${MAX_NESTING} deep`);
      yield* parser.next(lexeme);
    }
    yield* parser.end();
  }

  const readKey = (key: unknown): string => {
    const { json } = read(key);
    if (isScalar(key)) return key.source ?? '';
    return /^[[{]/.test(json) ? fail(key, 'A key must be text, not a list or a mapping') : String(JSON.parse(json));
  };

  const readMap = ({ items }: Yaml.YAMLMap): Value => {
    const members = new Map<string, string>();
    const ownKeys = new Set<string>();
    for (const { key, value } of items) {
      const name = readKey(key);
      if (name === '<<' && isScalar(key) && key.type === 'PLAIN') {
        for (const source of isSeq(value) ? value.items : [value]) {
          const merged = read(source).members ?? fail(key, '<< merges only mappings');
          for (const [each, json] of merged) if (!members.has(each)) members.set(each, json);
        }
        continue;
      }
      if (ownKeys.has(name)) fail(key, `The key ${excerpt(name)} is there twice`);
      ownKeys.add(name);
      members.set(name, read(value).json);
    }
    return { json: `{${[...members].map(([name, json]) => `${JSON.stringify(name)}:${json}`).join(',')}}`, members };
  };

  const readNode = (node: unknown): Value => {
    if (node === null) return { json: 'null' };
    if (isAlias(node))
      return anchors.get(node.source) ?? fail(node, `No whole value above has the anchor &${node.source}`);
    if (isMap(node)) return readMap(node);
    if (isSeq(node)) return { json: `[${node.items.map((item) => read(item).json).join(',')}]` };
    const json = isScalar(node) ? readScalar(node) : undefined;
    return { json: json ?? fail(node, 'JSON has no such value. Put it in quotes') };
  };

  const read = (node: unknown): Value => {
    const { anchor, tag } = (node ?? {}) as Yaml.Node;
    // An alias within its own anchor's value would never end.
    if (anchor) anchors.set(anchor, undefined);
    const plain = readNode(node);
    // An application's tag, such as CloudFormation's !Ref, is part of the meaning.
    const value = tag && /^!./.test(tag) ? { json: `{${JSON.stringify(tag)}:${plain.json}}` } : plain;
    // Each alias counts as all that it stands for, so aliases of aliases soon reach the memory limit.
    if (isAlias(node)) take(8 * value.json.length);
    else take(value.json.length);
    if (anchor) anchors.set(anchor, value);
    return value;
  };

  // The library's search for equal keys takes quadratic time.
  const composer = new Composer({ intAsBigInt: true, uniqueKeys: false, resolveKnownTags: false });
  const documents: string[] = [];
  for (const { errors, contents } of composer.compose(tokens(), true, text.length)) {
    if (errors[0]) failAt(errors[0].pos[0], errors[0].message);
    anchors.clear();
    // A --- at the end, or one with only comments after it, starts no document.
    const isEmpty = contents === null || (isScalar(contents) && contents.range[0] === contents.range[1]);
    if (!isEmpty) documents.push(read(contents).json);
  }
  return documents;
}

export function onlyDocument(documents: string[], commandForAll: string): string {
  if (documents.length <= 1) return documents[0] ?? 'null';
  throw new Error(`The YAML has ${documents.length} documents. Read them with ${commandForAll}.`);
}
