// CSV and YAML, which the host reads and writes.
import type * as Declared from '../globals.d.ts';
import { ANSWER } from '../protocol.ts';
import { define, useTextService } from './host.ts';
import { argumentsToJson, valueIn } from './json.ts';

/** A structured result counts as its text. */
function textIn(value: unknown, usage: string): string {
  if (Object.hasOwn(Object(value), 'exit_code'))
    throw new TypeError(`${usage} takes a string. Give it the command's .output.`);
  const isText = typeof value === 'string' || value instanceof String || Object.hasOwn(Object(value), 'toString');
  if (isText) return String(value).toWellFormed();
  throw new TypeError(`${usage} takes a string. Await a call first, and decode bytes with TextDecoder.`);
}

function readYaml(service: string, text: unknown): never {
  const json = useTextService(service, textIn(text, 'YAML.parse'));
  return valueIn(/\d{16}/.test(json) ? ANSWER.jsonWithBigInts : ANSWER.json, json) as never;
}

/** A name and its value, up to the end of the first row. */
const FIRST_ROW_MEMBER = /(?:^\[\{|,)("(?:[^"\\]+|\\.)*"):"(?:[^"\\]+|\\.)*"/gy;

/** An object lists names such as 2024 first, so the order of the latest header with one is kept here. */
let header: string[] = [];

const isReordered = (row: unknown): boolean => !Array.isArray(row) && /^\d+$/.test(Object.keys(row ?? {})[0] ?? '');

function withColumns(rows: unknown, options: object): object {
  if (header.length === 0 || !Array.isArray(rows) || !isReordered(rows[0]) || Object(options) !== options)
    return options;
  const names = new Set(rows.flatMap((row) => Object.keys(row ?? {})));
  return { columns: [...new Set([...header.filter((name) => names.has(name)), ...names])], ...options };
}

const CSV: typeof Declared.CSV = {
  parse(text: string, options: object = {}) {
    const json = useTextService('parseCsv', textIn(text, 'CSV.parse'), optionsIn(options));
    const rows = JSON.parse(json);
    if (isReordered(rows[0]))
      header = Array.from(json.matchAll(FIRST_ROW_MEMBER), ([, name]) => JSON.parse(name as string));
    return rows;
  },
  stringify: (rows: unknown, options: object = {}) =>
    useTextService('formatCsv', argumentsToJson(rows), optionsIn(withColumns(rows, options))),
};

/** `list.map(CSV.parse)` gives an index in their place. */
function optionsIn(options: unknown): string {
  return typeof options === 'number' ? '' : argumentsToJson(options);
}

const YAML: typeof Declared.YAML = {
  parse: (text: string) => readYaml('parseYaml', text),
  parseAll: (text: string) => readYaml('parseAllYaml', text),
  stringify: (value: unknown, ...further: unknown[]): string => {
    if (further.length === 0 || typeof further[0] === 'number')
      return useTextService('formatYaml', argumentsToJson(value));
    throw new TypeError('YAML.stringify takes no options.');
  },
};

define(globalThis, { CSV, YAML });
