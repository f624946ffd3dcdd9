// What QuickJS lacks and Node has. No service has an effect, so a step that uses one can still be taken again.
import { isObject } from '../../../base/json.ts';
import { useData } from '../../data/use-data.ts';
import type { Supervisor } from '../../engine/machine/machine.ts';
import { Stop } from '../../engine/stop.ts';
import { changeCase, useIntl } from './intl.ts';
import { changeUrl, partsOf, useQuery } from './url.ts';

/** Parsed arguments and a result, such as the parts of a text, take up to this much for each character. */
const BYTES_PER_CHARACTER = { bulk: 4, structured: 100 } as const;

export const RANDOM: string[] = ['randomBytes', 'randomUuid'];
/** A run records what these give, which another process or another version of Unicode's data may not give again. */
export const UNREPEATABLE: string[] = ['intl', 'changeCase'];

/** Bulk services get texts, of which the first may be large. Bytes are in base64. */
const BULK: Record<string, (text: string, ...settings: string[]) => string> = {
  encode: (text: string): string => Buffer.from(text).toString('base64'),
  decode: (bytes: string, encoding: string, fatal: string, ignoreBOM: string): string => {
    const decoder = new TextDecoder(encoding, { fatal: fatal === 'true', ignoreBOM: ignoreBOM === 'true' });
    return decoder.decode(Buffer.from(bytes, 'base64'));
  },
};

/** Structured services get a list of arguments and give a value, both as JSON. */
const STRUCTURED: Record<string, (...args: never[]) => unknown> = {
  intl: useIntl,
  changeCase,
  encodingOf: (label: string): string => new TextDecoder(label).encoding,
  parseUrl: (input: string, base: string | null): unknown => partsOf(new URL(input, base ?? undefined)),
  changeUrl,
  query: useQuery,
  formatQuery: (pairs: string[][]): string => String(new URLSearchParams(pairs)),
  randomBytes: (length: number): string =>
    Buffer.from(crypto.getRandomValues(new Uint8Array(length))).toString('base64'),
  randomUuid: (): string => crypto.randomUUID(),
};

function reviveNumeral(value: unknown): unknown {
  if (!isObject(value)) return value;
  if (typeof value.bigint === 'string') return BigInt(value.bigint);
  return typeof value.number === 'string' ? Number(value.number) : value;
}

function use(name: string, words: string[], supervisor: Supervisor): string {
  const [input = '', ...settings] = words;
  const [bulk, structured] = [BULK[name], STRUCTURED[name]];
  if (!bulk && !structured) return useData(supervisor, name, words);
  supervisor.reserveHost(input.length * BYTES_PER_CHARACTER[bulk ? 'bulk' : 'structured']);
  if (bulk) return bulk(input, ...settings);
  const args = (JSON.parse(input) as unknown[]).map(reviveNumeral) as never[];
  return JSON.stringify(structured?.(...args) ?? null);
}

/** The reply is `+` and the result, or `-`, an error's name, a space and its message. */
export function serve(name: string, words: string[], supervisor: Supervisor): string {
  try {
    return `+${use(name, words, supervisor)}`;
  } catch (error) {
    if (error instanceof Stop) throw error;
    return `-${(error as Error).name} ${(error as Error).message}`;
  }
}
