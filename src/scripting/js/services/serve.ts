// What QuickJS lacks and Node has. Each service is a pure function, so a step that uses one can still be taken again.
import { isObject } from '../../../base/json.ts';
import type { Supervisor } from '../../engine/machine/machine.ts';
import { changeCase, useIntl } from './intl.ts';
import { changeUrl, partsOf, useQuery } from './url.ts';

/** Parsed arguments and a result, such as the parts of a text, take up to this much for each character. */
const BYTES_PER_CHARACTER = { bulk: 4, structured: 100 } as const;

/** Bulk services get one text, which may be large. Bytes are in base64. */
const BULK: Record<string, (text: string) => string> = {
  encode: (text: string): string => Buffer.from(text).toString('base64'),
  decode: (text: string): string => {
    const [encoding, fatal, ignoreBOM, bytes = ''] = text.split(' ', 4);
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

/** The reply is `+` and the result, or `-`, an error's name, a space and its message. */
export function serve(name: string, input: string, supervisor: Supervisor): string {
  const bulk = BULK[name];
  supervisor.reserveHost(input.length * BYTES_PER_CHARACTER[bulk ? 'bulk' : 'structured']);
  try {
    if (bulk) return `+${bulk(input)}`;
    const args = (JSON.parse(input) as unknown[]).map(reviveNumeral) as never[];
    return `+${JSON.stringify(STRUCTURED[name]?.(...args) ?? null)}`;
  } catch (error) {
    return `-${(error as Error).name} ${(error as Error).message}`;
  }
}
