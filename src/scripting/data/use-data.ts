// CSV, YAML and hashes for the scripts of every language. Each service is a pure function of its words.
import { didYouMean } from '../../base/suggestions.ts';
import { lengthOfWords } from '../engine/step.ts';
import { allowance, type Guard, type Take } from './allowance.ts';
import { parseCsv } from './csv-reader.ts';
import { formatCsv } from './csv-writer.ts';
import { excerpt, parseTree } from './json-tree.ts';
import { onlyDocument, parseYaml } from './yaml-reader.ts';
import { formatYaml } from './yaml-writer.ts';

/** A text is held as it came, as its parts, and as the result. */
const BYTES_PER_CHARACTER = 6;
const ALGORITHMS: string[] = ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512'];

/** Bytes are in base64. With a key, the result is an HMAC. */
function hash(_take: Take, name: string, bytes: string, key?: string): string {
  const algorithm = name.toLowerCase().replace('-', '');
  if (!ALGORITHMS.includes(algorithm)) {
    throw new Error(`${excerpt(name)} is no hash algorithm. Use SHA-1, SHA-224, SHA-256, SHA-384, SHA-512 or MD5.`);
  }
  const { createHash, createHmac } = process.getBuiltinModule('node:crypto');
  const hasher = key === undefined ? createHash(algorithm) : createHmac(algorithm, Buffer.from(key, 'base64'));
  return hasher.update(bytes, 'base64').digest('base64');
}

const IS_VALID_OPTION: Record<string, [what: string, test: (value: unknown) => boolean]> = {
  delimiter: ['one character other than a quote', (value) => typeof value === 'string' && /^[^"\r\n]$/.test(value)],
  header: ['true or false', (value) => typeof value === 'boolean'],
  escapeFormulas: ['true or false', (value) => typeof value === 'boolean'],
  columns: ['an array of names', (value) => Array.isArray(value) && value.every((name) => typeof name === 'string')],
};

function csvOptions(json: string | undefined, known: string[]): object {
  const options: object = JSON.parse(json || '{}') ?? {};
  if (typeof options !== 'object') throw new Error(`CSV's options must be an object with ${known.join(', ')}.`);
  for (const [name, value] of Object.entries(options)) {
    const [what, test] = (known.includes(name) && IS_VALID_OPTION[name]) || [];
    if (!test) throw new Error(`The option ${excerpt(name)} is none of ${known.join(', ')}.${didYouMean(name, known)}`);
    if (!test(value)) throw new Error(`The option ${name} must be ${what}.`);
  }
  return options;
}

export type DataServices = Record<string, (take: Take, ...words: string[]) => string>;

/** Values and options go in and out as JSON. */
export const DATA_SERVICES: DataServices = {
  parseCsv: (take, text, options) => parseCsv(text, csvOptions(options, ['delimiter', 'header']), take),
  formatCsv: (take, rows, options) =>
    formatCsv(parseTree(rows, take), csvOptions(options, Object.keys(IS_VALID_OPTION)), take),
  parseYaml: (take, text) => onlyDocument(parseYaml(text, take), 'YAML.parseAll'),
  parseAllYaml: (take, text) => `[${parseYaml(text, take).join(',')}]`,
  formatYaml: (take, json) => formatYaml(parseTree(json, take), take),
  digest: hash,
  hmac: hash,
};

/** Throws an `Error` for the script, or a `Stop`. */
export function useData(
  guard: Guard,
  service: string,
  words: string[],
  services: DataServices = DATA_SERVICES,
): string {
  const serve = Object.hasOwn(services, service) ? services[service] : undefined;
  if (serve === undefined) throw new Error(`There is no service ${excerpt(service)}.`);
  const take = allowance(guard);
  take(BYTES_PER_CHARACTER * lengthOfWords(words));
  return serve(take, ...words);
}
