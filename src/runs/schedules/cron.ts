import type { Cron } from 'croner';
import { loadPackage } from '../../base/product.ts';
import { UserError } from '../../base/user-error.ts';

export interface Rhythm {
  cron: string;
  timezone: string;
}

const FIELDS = 'five fields, or six with seconds first, such as "30 9 * * mon-fri"';

function cronOf({ cron, timezone }: Rhythm): Cron {
  const { Cron } = loadPackage<typeof import('croner')>('croner');
  return new Cron(cron, { timezone, sloppyRanges: true });
}

/** The first tick after this time, or `Infinity`. */
export function nextTick(rhythm: Rhythm, afterMs: number): number {
  return cronOf(rhythm).nextRun(new Date(afterMs))?.getTime() ?? Infinity;
}

export function checkRhythm(rhythm: Rhythm): void {
  const { cron, timezone } = rhythm;
  try {
    new Intl.DateTimeFormat('en', { timeZone: timezone });
  } catch {
    throw new UserError(`The time zone ${JSON.stringify(timezone)} is unknown. Give one such as Europe/Paris, or UTC.`);
  }
  const named = `The cron ${JSON.stringify(cron)}`;
  // The library also takes a date, and a year as a seventh field.
  if (!/^(@\w+|[^\s:]+( [^\s:]+){4,5})$/.test(cron)) throw new UserError(`${named} must have ${FIELDS}.`);
  let next: number;
  try {
    next = nextTick(rhythm, Date.now());
  } catch (error) {
    const cause = (error as Error).message.replace(/^CronPattern: |\.$/g, '');
    throw new UserError(`${named} is not valid (${cause}). Give ${FIELDS}.`);
  }
  if (next === Infinity) throw new UserError(`${named} names a day that never comes. Check its day and month.`);
}
