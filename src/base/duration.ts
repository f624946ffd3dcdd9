const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800, y: 31_536_000 };

/** How an error names what `durationMs` takes. */
export const A_DURATION = 'a time such as 90m, 12h or 30d';

/** Gives `undefined` for a text that is not a duration. */
export function durationMs(text: string): number | undefined {
  const [, count, unit = ''] = /^([1-9]\d{0,4}) ?([smhdwy])$/i.exec(text.trim()) ?? [];
  return count === undefined ? undefined : 1000 * Number(count) * (SECONDS[unit.toLowerCase()] as number);
}
