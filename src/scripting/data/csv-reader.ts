// Reads CSV as spreadsheets save it. Where a file could mean two things, or a value would be lost, the error says why.
import type * as Papa from 'papaparse';
import { loadPackage } from '../../base/product.ts';
import type { Take } from './allowance.ts';
import { excerpt } from './json-tree.ts';

export const DELIMITERS: string[] = [',', ';', '\t', '|'];
/** Excel takes such a first line to name the delimiter, and pads it like any row when it saves. */
const SEP_LINE = /^"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n]|$)/i;
/** The first line ends in a carriage return alone, as on an old Mac. */
const ENDS_IN_RETURN = /^(?:[^"\r\n]|"[^"]*")*\r(?!\r*\n)/;
const SAMPLE_LENGTH = 64 * 1024;
const SAMPLE_ROWS = 100;
const BYTES_PER_CELL = 64;

interface Row {
  cells: string[];
  /** Where the row starts in the text. */
  start: number;
  hasQuotes: boolean;
  mistake: string | undefined;
}

interface Reading {
  delimiter: string;
  width: number;
  isEven: boolean;
  splitsMost: boolean;
}

const UNCLOSED = 'has a quoted value that is not closed. Within quotes, write a quote as "".';

const isBlank = (cell: string): boolean => cell.trim() === '';

/** Gives `onRow` each row that is not blank, for as long as it returns true. */
function readRows(text: string, delimiter: string, take: Take, onRow: (row: Row) => boolean): void {
  let start = 0;
  loadPackage<typeof Papa>('papaparse').parse<string[]>(text, {
    delimiter,
    // The parser takes one kind of line end, and a file may mix LF with CRLF.
    newline: ENDS_IN_RETURN.test(text.slice(0, SAMPLE_LENGTH)) ? '\r' : '\n',
    fastMode: false,
    step({ data: cells, errors, meta }: Papa.ParseStepResult<string[]>, parser: Papa.Parser): void {
      take(BYTES_PER_CELL * cells.length);
      const written = text.slice(start, meta.cursor);
      if (written.endsWith('\r\n') && !written.endsWith('\r"\r\n')) {
        cells.push((cells.pop() as string).replace(/\r\r?$/, ''));
      }
      const row = { cells, start, hasQuotes: written.includes('"'), mistake: errors[0]?.code };
      start = meta.cursor;
      if ((row.hasQuotes || !cells.every(isBlank)) && !onRow(row)) parser.abort();
    },
  });
}

/** The values of one line, which may have kept the file's byte-order mark or the return of a CRLF. */
export function splitRecord(line: string, delimiter: string, quoteChar: string, take: Take): string[] {
  take(8 * line.length);
  const config = { delimiter, quoteChar, escapeChar: quoteChar, newline: '\n', fastMode: false } as const;
  const { data, errors } = loadPackage<typeof Papa>('papaparse').parse<string[]>(line.replace(/\r?\n?$/, ''), config);
  if (errors.length > 0) throw new Error(`The line ${excerpt(line)} ${UNCLOSED}`);
  if (data.length > 1) throw new Error(`The text ${excerpt(line)} has several rows. Read them with csv::parse.`);
  return data[0] ?? [];
}

/** How the first rows come out with a delimiter. */
function tryDelimiter(text: string, delimiter: string, take: Take): Reading {
  const rows: Row[] = [];
  readRows(text, delimiter, take, (row) => rows.push(row) < SAMPLE_ROWS);
  const width = rows[0]?.cells.length ?? 0;
  const isEven = rows.every(({ cells, mistake }) => cells.length === width && !mistake);
  const splitsMost = 2 * rows.filter(({ cells }) => cells.length > 1).length >= rows.length;
  return { delimiter, width, isEven, splitsMost };
}

function findDelimiter(text: string, hasHeader: boolean, take: Take): string {
  const unquoted = text.slice(0, SAMPLE_LENGTH).replace(/"[^"]*"/g, 'x');
  const [firstRow = ''] = /^.*[^\s,;|].*/m.exec(unquoted) ?? [];
  const readings = DELIMITERS.filter((delimiter) => unquoted.includes(delimiter)).map((delimiter) => {
    // People who type a table put a space after each delimiter.
    const isSpaced =
      firstRow.includes(delimiter) &&
      firstRow
        .split(delimiter)
        .slice(1)
        .every((cell) => cell[0] === ' ');
    const spaced = isSpaced ? tryDelimiter(text, `${delimiter} `, take) : undefined;
    return spaced?.isEven ? spaced : tryDelimiter(text, delimiter, take);
  });
  const splitting = readings
    .filter(({ delimiter }) => firstRow.includes(delimiter))
    .sort((one, other) => other.width - one.width);
  const even = splitting.filter(({ isEven }) => isEven).map(({ delimiter }) => delimiter);
  if (even.length > 1) {
    throw new Error(`The CSV's delimiter could be ${even.map(excerpt).join(' or ')}. Give the option delimiter.`);
  }
  const found = even[0] ?? splitting[0]?.delimiter;
  // Rows of nothing but delimiters are blank, so a file of one column may have some too.
  const below = readings.find(({ width, splitsMost }) => width > 0 && splitsMost)?.delimiter;
  if (found || !below || !hasHeader) return found ?? below ?? ',';
  throw new Error(
    `The CSV's first line has no ${excerpt(below)}, but those below it have. If it is a title, remove it, or give the ` +
      'option header: false. If there is only one column, give a delimiter that the text does not have.',
  );
}

/** Gives JSON: an array of objects that are keyed by the header, or without a header an array of arrays. */
export function parseCsv(given: string, options: { delimiter?: string; header?: boolean }, take: Take): string {
  if (given.slice(0, 8).includes('\0'))
    throw new Error('The CSV is UTF-16, and was read as UTF-8. Decode it as UTF-16.');
  const { header: hasHeader = true } = options;
  const withoutMark = given.replace(/^\ufeff+/, '');
  const [sepLine = '', named] = SEP_LINE.exec(withoutMark) ?? [];
  const text = withoutMark.slice(sepLine.length);
  const delimiter = options.delimiter ?? named ?? findDelimiter(text, hasHeader, take);
  const rows: string[] = [];
  let names: string[] | undefined;
  /** How many columns there are, up to the last that has a name. */
  let width = 0;
  let keys: string[] = [];

  const fail = ({ start }: Row, problem: string): never => {
    const line = text.slice(0, start).split(/\r*\n|\r/).length;
    throw new Error(`Line ${line} of the CSV ${problem}`);
  };
  const readHeader = (row: Row): void => {
    names = row.hasQuotes ? row.cells : row.cells.map((name) => name.trim());
    width = names.findLastIndex((name) => name !== '') + 1;
    const seen = new Set<string>();
    for (const [index, name] of names.entries()) {
      // A table's first column often has the rows' labels, and no name.
      const isNamed = name !== '' || (index === 0 && width > 0);
      if (isNamed && seen.has(name)) {
        fail(row, `names two columns ${excerpt(name)}. Rename one, or give the option header: false.`);
      }
      seen.add(name);
      keys.push(isNamed ? `${JSON.stringify(name)}:` : '');
    }
    keys = keys.slice(0, width);
  };
  const toObject = (row: Row): string => {
    const { cells } = row;
    const unnamed = cells.findIndex((cell, index) => !keys[index] && !isBlank(cell));
    if (cells.length < width || unnamed !== -1) {
      const value = `has the value ${excerpt(cells[unnamed] ?? '')} in column ${unnamed + 1}, which has no name`;
      const problem = unnamed === -1 ? `has only ${cells.length} of the ${width} columns` : value;
      fail(
        row,
        `${problem} in the header ${excerpt(names?.join(delimiter) ?? '')}. Quote each value that has ` +
          `${excerpt(delimiter)}, and remove any title or note, or give the option header: false to get the rows as they are.`,
      );
    }
    const object = `{${keys.flatMap((key, index) => (key ? key + JSON.stringify(cells[index]) : [])).join(',')}}`;
    // Every row repeats the names, so the result may be far larger than the text.
    take(2 * object.length);
    return object;
  };

  readRows(text, delimiter, take, (row) => {
    if (row.mistake) fail(row, UNCLOSED);
    if (!hasHeader) rows.push(JSON.stringify(row.cells));
    else if (names) rows.push(toObject(row));
    else readHeader(row);
    return true;
  });
  return `[${rows.join(',')}]`;
}
