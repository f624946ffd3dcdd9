// Finds the newest lines that fit a query. Only the start of each line is read, since parsing a million takes seconds.
import { fitsWildcard } from '../../base/glob.ts';
import type { HistoryEntry, HistoryPage, HistoryQuery } from '../history.ts';

const OPENING = '{"key":"';
/** Matches a character of a JSON string, unless it is escaped. */
const PLAIN = String.raw`[^"\\]`;

/** The fields that a query looks at come first, in a fixed order. */
export function lineOf({ key, outcome, caller, tool, ...rest }: HistoryEntry): string {
  return `${JSON.stringify({ key, outcome, caller, tool, ...rest })}\n`;
}

/** The part of an entry's line that has its caller and its tool, for the index. */
export const namesOf = ({ caller, tool }: HistoryEntry): string =>
  `${JSON.stringify({ caller, tool }).slice('{"caller":"'.length, -1)}\n`;

/** Gives `undefined` for a damaged line. */
export function entryOf(line: string): HistoryEntry | undefined {
  try {
    const entry = JSON.parse(line);
    const isWhole = ['key', 'outcome', 'caller', 'tool', 'credential'].every((name) => typeof entry[name] === 'string');
    return isWhole ? entry : undefined;
  } catch {
    return undefined;
  }
}

const isCaller = (caller: string, name: string): boolean =>
  caller.startsWith(name) && (caller.length === name.length || '#/'.includes(caller[name.length] as string));

/** Matches the text as it stands in a file that is read as Latin-1. */
const literally = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');

/** A look-ahead takes each run where it first comes and never gives it back, so many stars cost no more than one. */
function wildcard(pattern: string): string {
  const [first = '', ...rest] = pattern.split('*').map(literally);
  const last = rest.pop();
  const middle = rest.map((run, index) => `(?=(${PLAIN}*?${run}))\\${index + 1}`).join('');
  return last === undefined ? first : `${first}${middle}${PLAIN}*${last}`;
}

/** Matches the names of each entry that fits, unless they hold an escape. */
function fittingNames({ caller, tool = '*' }: HistoryQuery): string {
  const name = caller === undefined ? `${PLAIN}*` : `${literally(caller)}(?:[#/]${PLAIN}*)?`;
  return `${name}","tool":"${wildcard(tool)}"`;
}

export class Search {
  /** No smaller key can be in the answer. This rises as the page fills. */
  floor: string;
  readonly #query: HistoryQuery;
  readonly #fitInIndex: RegExp;
  /** Matches the start of a line that surely has another caller or tool. */
  readonly #misfit: RegExp;
  #found: Map<string, HistoryEntry> = new Map();
  #damaged = 0;

  constructor(query: HistoryQuery) {
    this.#query = query;
    this.floor = query.since ?? '';
    const names = fittingNames(query);
    const start = `\\{"key":"[^"]*","outcome":"\\w+","caller":"`;
    this.#fitInIndex = new RegExp(`\n${names}`);
    this.#misfit = new RegExp(`${start}(?!${names})${PLAIN}*","tool":"${PLAIN}*"`, 'y');
  }

  /** Whether a file with this index is worth reading. */
  mayFindBy(index: string): boolean {
    return index.includes('\\') || this.#fitInIndex.test(`\n${index}`);
  }

  /** Reads from the end, where the newest lines are, so that the floor spares it the rest. */
  read(file: Buffer): void {
    const text = file.toString('latin1');
    const candidates: [start: number, end: number][] = [];
    // A last line with no end is still being written, or was torn.
    for (let start = 0, end = text.indexOf('\n'); end !== -1; start = end + 1, end = text.indexOf('\n', start)) {
      this.#misfit.lastIndex = start;
      if (!this.#misfit.test(text)) candidates.push([start, end]);
    }
    for (const [start, end] of candidates.reverse()) {
      const keyAt = start + OPENING.length;
      const key = text.startsWith(OPENING, start) && text.slice(keyAt, text.indexOf('"', keyAt));
      if (key === false || this.#isInRange(key)) this.#consider(file.toString('utf8', start, end));
    }
  }

  get page(): HistoryPage {
    this.#trim();
    return { entries: [...this.#found.values()], damaged: this.#damaged };
  }

  #isInRange(key: string): boolean {
    const { before } = this.#query;
    return key >= this.floor && (before === undefined || key < before);
  }

  #consider(line: string): void {
    const entry = entryOf(line);
    if (entry === undefined) this.#damaged++;
    else if (this.#fits(entry)) this.#found.set(entry.key, entry);
    if (this.#found.size >= 2 * this.#query.limit) this.#trim();
  }

  #fits(entry: HistoryEntry): boolean {
    const { failed, caller, tool, own } = this.#query;
    return (
      this.#isInRange(entry.key) &&
      !(failed && entry.outcome === 'ok') &&
      (caller === undefined || isCaller(entry.caller, caller)) &&
      (tool === undefined || fitsWildcard(entry.tool, tool)) &&
      (own === undefined || (entry.credential === own.credential && entry.party === own.party))
    );
  }

  #trim(): void {
    const { limit } = this.#query;
    const newest = [...this.#found].sort(([one], [other]) => (one < other ? 1 : -1)).slice(0, limit);
    this.#found = new Map(newest);
    this.floor = newest[limit - 1]?.[0] ?? this.floor;
  }
}
