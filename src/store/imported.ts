/** The outcome of copying another program's data. */
export interface Imported {
  count: number;
  /** What was renamed or left out on purpose. */
  notes: string[];
  /** What could not be read. */
  problems: string[];
}
