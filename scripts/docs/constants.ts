// Reads a numeric constant from its source file. Importing the file would not do: most limits are private to their
// module, and some modules start a worker's loop as they load.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runInNewContext } from 'node:vm';

const SOURCE: string = join(import.meta.dirname, '../../src');

type Unit = [size: number, one: string, several?: string];

const TIMES: Unit[] = [
  [86_400_000, 'day', 'days'],
  [3_600_000, 'hour', 'hours'],
  [60_000, 'minute', 'minutes'],
  [1000, 's'],
  [1, 'ms'],
];
const SIZES: Unit[] = [
  [2 ** 30, 'GB'],
  [2 ** 20, 'MB'],
  [2 ** 10, 'KB'],
  [1, 'byte', 'bytes'],
];

/** The ending of a constant's name gives its unit. Any other constant is a count. */
const MEASURES: [ending: string, units: Unit[], scale: number][] = [
  ['_MS', TIMES, 1],
  ['_S', TIMES, 1000],
  ['_MINUTES', TIMES, 60_000],
  ['_BYTES', SIZES, 1],
];

/** A constant may be worked out from others, of its own file or imported. */
function constantIn(file: string, name: string): number {
  const source = readFileSync(join(SOURCE, file), 'utf8');
  const expression = new RegExp(`^(?:export )?const ${name}(?:: number)? =([^;]+);`, 'm').exec(source)?.[1];
  if (expression === undefined) {
    const from = new RegExp(`^import \\{[^}]*\\b${name}\\b[^}]*\\} from '(.*)';`, 'm').exec(source)?.[1];
    if (from === undefined) throw new Error(`src/${file} has no constant ${name}. Mend scripts/docs/limits.md.`);
    return constantIn(join(dirname(file), from), name);
  }
  const value = runInNewContext(expression.replace(/\b[A-Z][A-Z_\d]*\b/g, (other) => `(${constantIn(file, other)})`));
  if (!Number.isFinite(value)) throw new Error(`${name} in src/${file} is not a number.`);
  return value;
}

const count = (value: number): string => value.toLocaleString('en-US');

/** Gives a constant in the largest unit that divides it, such as "90 s" or "16 MB". `file` is under src. */
export function shownConstant(file: string, name: string): string {
  const value = constantIn(file, name);
  const [, units = [], scale = 1] = MEASURES.find(([ending]) => name.endsWith(ending)) ?? [];
  const unit = units.find(([size]) => (value * scale) % size === 0);
  if (!unit) return count(value);
  const [size, one, several = one] = unit;
  const amount = (value * scale) / size;
  return `${count(amount)} ${amount === 1 ? one : several}`;
}
