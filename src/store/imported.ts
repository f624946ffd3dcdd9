/** The outcome of copying another program's data. */
export interface Imported {
  count: number;
  /** What was renamed or left out on purpose. */
  notes: string[];
  /** What could not be read. */
  problems: string[];
}

/** For a name of which no character may stay, such as one in Cyrillic. */
export function standInFor(name: string): string {
  return Buffer.from(name).toString('hex').slice(0, 32);
}

export function importReport(what: string, from: string, { notes, problems }: Imported): string {
  return [`Imported ${what} from ${from}`, ...notes, ...problems].join('\n');
}
