import type { Readings } from '../../core/journal/entries.ts';

/** Stands between a step of a run and the clock, randomness and `Intl`. It records them, or plays a record back. */
export class Tape {
  /** The length of the texts that it has recorded. */
  length = 0;
  readonly #past: Readings | undefined;
  readonly #aheadMs: number;
  readonly #times: number[] = [];
  readonly #values: Readings['values'] = [];
  #timeAt = 0;
  #repeats = 0;
  #valueAt = 0;

  constructor({ past, aheadMs }: Cue) {
    this.#aheadMs = aheadMs;
    this.#past = past;
  }

  get isReplay(): boolean {
    return this.#past !== undefined;
  }

  /** In whole milliseconds, so that a loop which watches the clock leaves a short record. */
  now(): number {
    if (this.#past) return this.#pastTime(this.#past);
    const times = this.#times;
    const now = Date.now() + this.#aheadMs;
    if (times.at(-2) === now) (times[times.length - 1] as number)++;
    else times.push(now, 1);
    return now;
  }

  value<Value extends string | number>(make: () => Value): Value {
    if (this.#past) return (this.#past.values[this.#valueAt++] as Value | undefined) ?? make();
    const value = make();
    this.#values.push(value);
    this.length += String(value).length;
    return value;
  }

  end(): Readings {
    return { at: Date.now() + this.#aheadMs, times: this.#times, values: this.#values };
  }

  /** Another release may read the clock more often, and then gets the last time again. */
  #pastTime({ times, at }: Readings): number {
    if (this.#repeats++ === times[this.#timeAt + 1] && this.#timeAt + 2 < times.length) {
      this.#timeAt += 2;
      this.#repeats = 1;
    }
    return times[this.#timeAt] ?? at;
  }
}

/** What a step of a run is given: the record to play back, if it has been taken before. */
export interface Cue {
  past: Readings | undefined;
  /** How far the shared clock is ahead of the machine's, which a worker's thread does not know. */
  aheadMs: number;
}

export const tapeFor = (cue: Cue | undefined): Tape | undefined => cue && new Tape(cue);
