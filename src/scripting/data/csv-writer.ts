import type { Take } from './allowance.ts';
import { DELIMITERS } from './csv-reader.ts';
import { type JsonNode, typeOf } from './json-tree.ts';

/** A spreadsheet would run such text as a formula. The last four signs are the full-width forms. */
const FORMULA = /^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20].)/s;
/** A signed number in any locale's spelling, which a spreadsheet reads as a number and never runs. */
const NUMBER = /^\s*[+-]\p{Sc}?[.,]?\d[\d.,]*(?:e[+-]?\d+)?%?$/iu;
/** Any delimiter is quoted, so that a reader which has to find the file's own cannot mistake it. */
const NEEDS_QUOTES: RegExp = new RegExp(`["\\r\\n\\ufeff${DELIMITERS.join('')}]|^\\s|\\s$`);

interface Options {
  delimiter?: string;
  header?: boolean;
  columns?: string[];
  escapeFormulas?: boolean;
}

/** A number keeps its digits, and an array or an object is its JSON. */
function textOf(node: JsonNode | undefined): string {
  if (node === undefined || node.text === 'null') return '';
  return typeOf(node) === 'string' ? JSON.parse(node.text) : node.text;
}

/** The rows are all objects, whose keys make the header, or all arrays. */
export function formatCsv(table: JsonNode, options: Options, take: Take): string {
  const { delimiter = ',', header = true, escapeFormulas = true } = options;
  const rows = [...(table.members?.values() ?? [])];
  const type = rows[0] && typeOf(rows[0]);
  if (typeOf(table) !== 'array' || rows.some((row) => !row.members || typeOf(row) !== type)) {
    throw new Error("CSV's rows must be an array that holds only objects, or only arrays.");
  }
  const keysOf = ({ members }: JsonNode): string[] => [...(members?.keys() ?? [])] as string[];
  const columns = options.columns ?? (type === 'object' ? [...new Set(rows.flatMap(keysOf))] : undefined);

  const lineOf = (values: string[]): string => {
    // Without its quotes, a row of empty values would be a blank line.
    const isBlank = values.every((value) => value === '');
    const cells = values.map((value) => {
      const text = escapeFormulas && FORMULA.test(value) && !NUMBER.test(value) ? `'${value}` : value;
      return isBlank || NEEDS_QUOTES.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
    });
    const line = `${cells.join(delimiter)}\n`;
    // Rows with keys of their own each add a column to all the others.
    take(4 * line.length);
    return line;
  };
  const valuesOf = (row: JsonNode): string[] =>
    (type === 'object' ? (columns as string[]) : keysOf(row)).map((key) => textOf(row.members?.get(key)));
  return (columns && header ? lineOf(columns) : '') + rows.map((row) => lineOf(valuesOf(row))).join('');
}
