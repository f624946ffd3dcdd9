// The host's side of the tcllib packages in ../scripts/packages.tcl.
import { readFileSync } from 'node:fs';
import type { Scalar } from 'yaml';
import { builtFile } from '../../../base/product.ts';
import type { Take } from '../../data/allowance.ts';
import { parseCsv, splitRecord } from '../../data/csv-reader.ts';
import { formatCsv } from '../../data/csv-writer.ts';
import { BYTES_PER_VALUE, excerpt, type JsonNode, parseTree } from '../../data/json-tree.ts';
import { DATA_SERVICES, type DataServices } from '../../data/use-data.ts';
import { onlyDocument, parseYaml } from '../../data/yaml-reader.ts';
import { formatYaml } from '../../data/yaml-writer.ts';
import { jsonToTcl, validJson } from './json-values.ts';
import { formatList, inPairs, parseList } from './lists.ts';

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[Tt ] *(\d\d:\d\d:\d\d)(?:\.\d*)? *(?:Z|([+-])(\d\d?):?(\d\d)?)?)?$/;

function listOf(text: string, take: Take): string[] {
  const words = parseList(text, () => take(BYTES_PER_VALUE));
  if (words === undefined) throw new Error(`${excerpt(text)} is not a list`);
  return words;
}

function dictOf(text: string, take: Take): Map<string, string> {
  const words = listOf(text, take);
  if (words.length % 2 !== 0) throw new Error(`${excerpt(text)} is not a dict`);
  return new Map(inPairs(words));
}

/** A dict as a JSON object of strings, or a list as an array. */
function nodeOf(text: string, isDict: boolean, take: Take): JsonNode {
  const entries = isDict ? [...dictOf(text, take)] : [...listOf(text, take).entries()];
  const members = new Map(entries.map(([key, value]) => [key, { text: JSON.stringify(value) }]));
  return { text: isDict ? '{' : '[', members };
}

function secondsOf(text: string): string | undefined {
  const [, day, time = '00:00:00', sign = '+', hours = '0', minutes = '00'] = TIMESTAMP.exec(text) ?? [];
  const ms = day && Date.parse(`${day}T${time}${sign}${hours.padStart(2, '0')}:${minutes}`);
  return typeof ms === 'number' && !Number.isNaN(ms) ? String(ms / 1000) : undefined;
}

/** tcllib leaves a scalar as it was written, unless it is unquoted and of one of the `-types`. */
function yamlToDict(take: Take, text: string, options: string): string {
  const given = dictOf(options, take);
  const readers = listOf(given.get('-types') ?? '', take).map((type): ((source: string) => string | undefined) => {
    if (type === 'timestamp') return secondsOf;
    if (type === 'integer')
      return (source) => (/^-?\d{1,3}(,\d{3})+$/.test(source) ? source.replaceAll(',', '') : undefined);
    const [value, spellings = ''] = listOf(given.get(`-m:${type}`) ?? '', take);
    const known = listOf(spellings.toLowerCase(), take);
    return (source) => (known.includes(source.toLowerCase()) ? value : undefined);
  });
  const readScalar = ({ source = '', type, tag }: Scalar): string => {
    const typed = type === 'PLAIN' && !tag ? readers.flatMap((read) => read(source) ?? []) : [];
    return JSON.stringify(typed[0] ?? source);
  };
  const documents = parseYaml(text, take, readScalar);
  return documents.length === 0 ? '' : jsonToTcl(onlyDocument(documents, 'yaml::yaml2json -all'), take);
}

export const PACKAGE_SERVICES: DataServices = {
  ...DATA_SERVICES,
  packages: () => readFileSync(builtFile('tcl/packages.tcl'), 'utf8'),
  splitCsv: (take, line, delimiter, quote) => formatList(splitRecord(line, delimiter, quote, take)),
  csvToTcl: (take, text, delimiter, header) =>
    jsonToTcl(parseCsv(text, { delimiter: delimiter || undefined, header: header === '1' }, take), take),
  tclToCsv(take: Take, rows: string, delimiter: string, header: string, escapeFormulas: string): string {
    const members = new Map(listOf(rows, take).map((row, index) => [index, nodeOf(row, header === '1', take)]));
    return formatCsv({ text: '[', members }, { delimiter, escapeFormulas: escapeFormulas === '1' }, take);
  },
  yamlToDict,
  yamlToJson: (take, text) => onlyDocument(parseYaml(text, take), 'yaml::yaml2json -all'),
  jsonToYaml: (take, json) => formatYaml(parseTree(validJson(json), take), take),
  // Tcl's values have no types, so none is quoted to keep it a string.
  tclToYaml: (take, kind, text, indent, width) =>
    formatYaml(nodeOf(text, kind === 'dict', take), take, {
      schema: 'failsafe',
      compat: null,
      indent: Number(indent),
      lineWidth: Number(width),
    }),
};
