import type { Console } from '../globals.d.ts';
import { HOST } from '../protocol.ts';
import { define, host } from './host.ts';
import { toLogText } from './inspect.ts';

type Log = (...values: unknown[]) => void;

function convert(letter: string, value: unknown): string {
  if (letter === 'c') return '';
  if (letter === 'i') return String(Number.parseInt(String(value), 10));
  if (letter === 'f') return String(Number.parseFloat(String(value)));
  if (letter === 'j' && typeof value === 'string') return JSON.stringify(value);
  return letter === 'd' && typeof value !== 'bigint' ? String(Number(value)) : toLogText(value);
}

/** The first value may be a format, as in `console.log('%d rows', count)`. */
function format(values: unknown[]): string {
  const [first] = values;
  if (typeof first !== 'string' || values.length === 1 || !first.includes('%')) return values.map(toLogText).join(' ');
  let used = 1;
  const text = first.replace(/%([sdifjoOc%])/g, (whole: string, letter: string): string => {
    if (letter === '%') return '%';
    return used < values.length ? convert(letter, values[used++]) : whole;
  });
  return [text, ...values.slice(used).map(toLogText)].join(' ');
}

const log: Log = (...values) => void host(HOST.stdout, `${format(values).toWellFormed()}\n`);
const error: Log = (...values) => void host(HOST.stderr, `${format(values).toWellFormed()}\n`);
const counts = new Map<string, number>();
const starts = new Map<string, number>();
const timeLog = (label: string = 'default'): void =>
  log(`${label}: ${(performance.now() - (starts.get(label) ?? Number.NaN)).toFixed(3)}ms`);
const console: Console = {
  log,
  info: log,
  debug: log,
  group: log,
  groupEnd: (): void => {},
  error,
  warn: error,
  trace: error,
  dir: (value: unknown): void => log(value),
  table: (rows: unknown): void => log(Array.isArray(rows) ? rows.map(toLogText).join('\n') : rows),
  assert: (holds: unknown, ...values: unknown[]): void =>
    holds ? undefined : error(`Assertion failed${values.length > 0 ? `: ${format(values)}` : ''}`),
  count: (label: string = 'default'): void =>
    log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  countReset: (label: string = 'default'): void => void counts.delete(label),
  time: (label: string = 'default'): void => void starts.set(label, performance.now()),
  timeLog,
  timeEnd: timeLog,
};
define(globalThis, { console });
