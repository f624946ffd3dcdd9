const WEEK_MS: number = 7 * 86_400_000;

/** By zone. Each takes long to make, and holds native memory that the collector is slow to give back. */
const formats: Map<string, Intl.DateTimeFormat> = new Map();

/** How far a zone's clocks are ahead of UTC, and when that changes. Times are milliseconds since 1970. */
export class TimeZone {
  readonly #format: Intl.DateTimeFormat;

  /** Throws a `RangeError` for an unknown name. */
  constructor(name: string) {
    const timeZone = name.toLowerCase();
    this.#format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
    formats.set(timeZone, this.#format);
  }

  offsetAt(time: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.#format.format(time)) ?? [];
    return (sign === '-' ? -60_000 : 60_000) * (60 * Number(hours) + Number(minutes));
  }

  /** The first moment after `from`, and up to `to`, with another offset. No zone changes twice in a week. */
  firstChange(from: number, to: number): number | undefined {
    const offset = this.offsetAt(from);
    let [same, changed] = [from, from];
    while (this.offsetAt(changed) === offset) {
      if (changed >= to) return undefined;
      [same, changed] = [changed, Math.min(changed + WEEK_MS, to)];
    }
    while (changed - same > 1) {
      const middle = Math.floor((same + changed) / 2);
      if (this.offsetAt(middle) === offset) same = middle;
      else changed = middle;
    }
    return changed;
  }

  /** The furthest that the clocks have got by this time, which is more than they show if they have just gone back. */
  furthestReading(time: number): number {
    const before = (this.firstChange(time - WEEK_MS, time) ?? time) - 1;
    return Math.max(time + this.offsetAt(time), before + this.offsetAt(before));
  }
}
