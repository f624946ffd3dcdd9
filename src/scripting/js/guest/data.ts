// CSV and YAML, which the host reads and writes.
import type * as Declared from '../globals.d.ts';
import { ANSWER } from '../protocol.ts';
import { define, useTextService } from './host.ts';
import { argumentsToJson, valueIn } from './json.ts';

/** A structured result counts as its text. */
function textIn(value: unknown, usage: string): string {
  const isText = typeof value === 'string' || value instanceof String || Object.hasOwn(Object(value), 'toString');
  if (isText) return String(value).toWellFormed();
  throw new TypeError(`${usage} takes a string. Await a call first, and decode bytes with TextDecoder.`);
}

function readYaml(service: string, text: unknown): never {
  const json = useTextService(service, textIn(text, 'YAML.parse'));
  return valueIn(/\d{16}/.test(json) ? ANSWER.jsonWithBigInts : ANSWER.json, json) as never;
}

const CSV: typeof Declared.CSV = {
  parse: (text: string, options: object = {}) =>
    JSON.parse(useTextService('parseCsv', textIn(text, 'CSV.parse'), optionsIn(options))),
  stringify: (rows: unknown, options: object = {}) =>
    useTextService('formatCsv', argumentsToJson(rows), optionsIn(options)),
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
