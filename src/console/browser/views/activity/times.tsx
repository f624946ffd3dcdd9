// Times as people say them, in the browser's own zone.
import type { JSX } from 'preact';
import { duration } from '../../parts/text.tsx';
import { state } from '../../state/state.ts';

const DAY_MS = 86_400_000;
const UNITS = [
  ['day', 2 * DAY_MS, DAY_MS],
  ['hour', 5_400_000, 3_600_000],
  ['minute', 60_000, 60_000],
  ['second', 0, 1000],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const DATED = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** By the server's clock, which the browser's may differ from. A view that reads this is drawn every second. */
export const now = (): number => state.load.value?.at ?? Date.now();

export const dated = (time: string | number): string => DATED.format(new Date(time));

/** Such as "in 5 minutes" or "2 days ago". */
export function fromNow(time: string): string {
  const ms = Date.parse(time) - now();
  const [unit, , unitMs] = UNITS.find(([, leastMs]) => Math.abs(ms) >= leastMs) ?? UNITS[3];
  return RELATIVE.format(Math.round(ms / unitMs), unit);
}

/** Such as "tomorrow at 9:30 AM" or "Monday, March 8 at 9:30 AM". */
export function inWords(time: string, timeZone?: string): string {
  const date = new Date(time);
  const dayOf = (moment: Date): number => Date.parse(`${moment.toLocaleDateString('en-US', { timeZone })} UTC`);
  const days = (dayOf(date) - dayOf(new Date(now()))) / DAY_MS;
  const year = days > 300 ? 'numeric' : undefined;
  const day =
    Math.abs(days) <= 1
      ? RELATIVE.format(days, 'day')
      : date.toLocaleDateString('en', { weekday: 'long', month: 'long', day: 'numeric', year, timeZone });
  const timeStyle = date.getSeconds() === 0 ? 'short' : 'medium';
  return `${day} at ${date.toLocaleTimeString(undefined, { timeStyle, timeZone })}`;
}

/** Like `duration`, for what may last days. */
export function lengthOf(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 2) return ms < 1 ? '<1 ms' : duration(ms);
  if (minutes < 120) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.floor(ms / DAY_MS)} days`;
}

export function Ago({ time }: { time: string }): JSX.Element {
  return (
    <time dateTime={time} title={dated(time)}>
      {Date.parse(time) > now() ? 'now' : fromNow(time)}
    </time>
  );
}
