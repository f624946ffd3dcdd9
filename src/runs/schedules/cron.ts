import { sharedNow } from '../../base/clock.ts';
import { loadPackage } from '../../base/product.ts';
import { UserError } from '../../base/user-error.ts';
import { TimeZone } from './time-zone.ts';

export interface Rhythm {
  cron: string;
  timezone: string;
}

const FIELDS = 'five fields, or six with seconds first, such as "30 9 * * mon-fri"';

const KEPT_PATTERNS = 16;

interface Pattern {
  readingAfter(reading: number): number;
  isHourly: boolean;
}

/** The latest, by their crons. Parsing is most of the cost of a tick's time, and a list needs several for each schedule. */
const patterns: Map<string, Pattern> = new Map();

function parsed(cron: string): Pattern {
  const known = patterns.get(cron);
  if (known) return known;
  const { Cron, CronPattern } = loadPackage<typeof import('croner')>('croner');
  const readings = new Cron(cron, { utcOffset: 0, sloppyRanges: true });
  const pattern = {
    readingAfter: (reading: number): number => readings.nextRun(new Date(reading))?.getTime() ?? Infinity,
    isHourly: new CronPattern(cron, undefined, { sloppyRanges: true }).hour.every(Boolean),
  };
  if (patterns.size >= KEPT_PATTERNS) patterns.clear();
  patterns.set(cron, pattern);
  return pattern;
}

/**
 * The first tick after this time, or `Infinity`. The library only finds the clock's next reading that fits, since its
 * own time zones repeat some ticks and lose others when the clocks change.
 */
export function nextTick({ cron, timezone }: Rhythm, afterMs: number): number {
  const { readingAfter, isHourly } = parsed(cron);
  const zone = new TimeZone(timezone);

  let from = afterMs;
  let reading = readingAfter(isHourly ? from + zone.offsetAt(from) : zone.furthestReading(from));
  while (reading !== Infinity) {
    // A reading that the clocks have jumped over is due at once.
    const tick = Math.max(reading - zone.offsetAt(from), from);
    const change = zone.firstChange(from, tick);
    if (change === undefined) return tick;
    from = change;
    if (isHourly) reading = readingAfter(change + zone.offsetAt(change) - 1);
  }
  return Infinity;
}

/** `Intl` also takes abbreviations, but its BST is in Bangladesh, and its EST has no summer time. */
function isZone(name: string): boolean {
  try {
    new TimeZone(name);
    return /^UTC$|\//i.test(name);
  } catch {
    return false;
  }
}

export function checkRhythm(rhythm: Rhythm): void {
  const { cron, timezone } = rhythm;
  if (!isZone(timezone)) {
    throw new UserError(
      `The time zone ${JSON.stringify(timezone)} is unknown. Give a place such as Europe/Paris, or UTC.`,
    );
  }
  const named = `The cron ${JSON.stringify(cron)}`;
  // The library also takes a date, and a year as a seventh field.
  if (!/^(@\w+|[^\s:]+( [^\s:]+){4,5})$/.test(cron)) throw new UserError(`${named} must have ${FIELDS}.`);
  let next: number;
  try {
    next = nextTick(rhythm, sharedNow());
  } catch (error) {
    const cause = (error as Error).message.replace(/^CronPattern: |\.$/g, '');
    throw new UserError(`${named} is not valid (${cause}). Give ${FIELDS}.`);
  }
  if (next === Infinity) throw new UserError(`${named} names a day that never comes. Check its day and month.`);
}
