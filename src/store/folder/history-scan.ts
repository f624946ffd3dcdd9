// Finds the newest lines that fit a query. Only the start of each line is read, since parsing a million takes seconds.
import { fitsWildcard } from '../../base/glob.ts';
import type { HistoryEntry, HistoryPage, HistoryQuery } from '../history.ts';

const KEY = '{"key":"';
const OUTCOME = '","outcome":"';
const CALLER = '","caller":"';
const TOOL = '","tool":"';

/** The fields that a query looks at come first, in a fixed order. */
export function lineOf({ key, outcome, caller, tool, ...rest }: HistoryEntry): string {
  return `${JSON.stringify({ key, outcome, caller, tool, ...rest })}\n`;
}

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

/** A text as it stands in a file that is read as Latin-1. */
const asWritten = (text: string): string => Buffer.from(JSON.stringify(text).slice(1, -1)).toString('latin1');

const isCaller = (caller: string, name: string): boolean =>
  caller.startsWith(name) && (caller.length === name.length || '#/'.includes(caller[name.length] as string));

/** The position of the quote that ends a JSON string. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start); ; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return end;
  }
}

export class Search {
  /** No smaller key can be in the answer. This rises as the page fills. */
  floor: string;
  readonly #query: HistoryQuery;
  readonly #caller: string | undefined;
  readonly #tool: string | undefined;
  #found: Map<string, HistoryEntry> = new Map();
  #damaged = 0;

  constructor(query: HistoryQuery) {
    this.#query = query;
    this.floor = query.since ?? '';
    this.#caller = query.caller && asWritten(query.caller);
    this.#tool = query.tool && asWritten(query.tool);
  }

  /** Reads from the end, where the newest lines are, so that the floor spares it the rest. */
  read(file: Buffer): void {
    const text = file.toString('latin1');
    const starts = [0];
    // A last line with no end is still being written, or was torn.
    for (let end = text.indexOf('\n'); end !== -1; end = text.indexOf('\n', end + 1)) starts.push(end + 1);
    for (let line = starts.length - 2; line >= 0; line--) {
      const start = starts[line] as number;
      if (this.#mayFit(text, start)) this.#consider(file.toString('utf8', start, starts[line + 1]));
    }
  }

  get page(): HistoryPage {
    this.#trim();
    return { entries: [...this.#found.values()], damaged: this.#damaged };
  }

  /** A line that does not begin as it should is left to the parser. */
  #mayFit(text: string, start: number): boolean {
    const keyEnd = text.indexOf('"', start + KEY.length);
    if (!text.startsWith(OUTCOME, keyEnd)) return true;
    const key = text.slice(start + KEY.length, keyEnd);
    const { before } = this.#query;
    if (key < this.floor || (before !== undefined && key >= before)) return false;
    if (this.#caller === undefined && this.#tool === undefined) return true;
    const callerStart = text.indexOf('"', keyEnd + OUTCOME.length) + CALLER.length;
    const callerEnd = endOfString(text, callerStart);
    if (!text.startsWith(TOOL, callerEnd)) return true;
    if (this.#caller !== undefined && !isCaller(text.slice(callerStart, callerEnd), this.#caller)) return false;
    const toolStart = callerEnd + TOOL.length;
    return this.#tool === undefined || fitsWildcard(text.slice(toolStart, endOfString(text, toolStart)), this.#tool);
  }

  #consider(line: string): void {
    const entry = entryOf(line);
    if (entry === undefined) this.#damaged++;
    else if (this.#fits(entry)) this.#found.set(entry.key, entry);
    if (this.#found.size >= 2 * this.#query.limit) this.#trim();
  }

  #fits(entry: HistoryEntry): boolean {
    const { failed, caller, tool, own, before } = this.#query;
    return (
      entry.key >= this.floor &&
      (before === undefined || entry.key < before) &&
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
