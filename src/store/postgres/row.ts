// How records and appends are written in their tables.
import { parseJsonText } from '../text-file.ts';
import type { Cipher } from './cipher.ts';
import type { Row } from './replica.ts';

export interface StoredRow {
  collection: string;
  name: string;
  version: string;
  value: string | null;
}

/** One append, with the number that its log should have. An empty log has one such row, with no serial. */
export interface LogRow {
  log: string;
  count: number;
  serial: number | null;
  value: string;
}

/** PostgreSQL's text holds no NUL and no lone surrogate, so names are stored with JSON's escapes. */
export const escaped = (name: string): string => JSON.stringify(name).slice(1, -1);
export const unescaped = (stored: string): string => JSON.parse(`"${stored}"`);

export const keyOf = (collection: string, name: string): [string, string] => [escaped(collection), escaped(name)];

export const sealRecord = (cipher: Cipher, key: [string, string], text: string): string =>
  cipher.seal(text, key.join('/'));

export function rowOf({ collection, name, version, value }: StoredRow, cipher: Cipher): Row | undefined {
  return value === null ? undefined : { version, text: (): string => cipher.open(value, `${collection}/${name}`) };
}

export const sealAppend = (cipher: Cipher, log: string, serial: number, text: string): string =>
  cipher.seal(text, `${log}/${serial}`);

/** Throws if the log is damaged. */
export function entriesOf(rows: LogRow[], cipher: Cipher): string[] {
  const [appends, count] = [rows.filter(({ serial }) => serial !== null), rows[0]?.count ?? 0];
  if (appends.length !== count) throw new Error(`it has ${appends.length} of its ${count} appends`);
  return appends.flatMap(({ log, serial, value }) => parseJsonText(cipher.open(value, `${log}/${serial}`)) as string[]);
}

/** Many rows go into one statement as an array for each column. */
export const columnsOf = (rows: unknown[][]): unknown[][] =>
  (rows[0] ?? []).map((_value, column) => rows.map((row) => row[column]));
