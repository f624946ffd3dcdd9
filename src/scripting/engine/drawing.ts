// The times and random values that a script draws, which `resume` gives it again. See core/journal/draws.ts.
import type { Drawn } from '../../core/journal/entries.ts';

/** A loop that watches the clock would otherwise fill the record. */
const MAX_TIMES_IN_STEP = 10_000;
const NEWLINE = 10;

export const TIME = 'time';
/** The state of `Math.random` or `rand()` before their first use. Only the first is ever given again. */
export const SEED = 'seed';

/** By kind, a line for each earlier value that is left. The memory is shared, so no step copies it to a worker. */
export type Supply = Record<string, Uint8Array>;

/** With the bytes that the step has taken from each part of the supply. */
export type StepDraws = Drawn & { taken: Record<string, number> };

export function supplyOf(values: Record<string, string>): Supply {
  const shared = (text: string): Uint8Array => {
    const bytes = Buffer.from(new SharedArrayBuffer(Buffer.byteLength(text)));
    bytes.write(text);
    return bytes;
  };
  return Object.fromEntries(Object.entries(values).map(([kind, text]) => [kind, shared(text)]));
}

export function restOf(supply: Supply, { taken }: StepDraws): Supply {
  return Object.fromEntries(Object.entries(supply).map(([kind, bytes]) => [kind, bytes.subarray(taken[kind])]));
}

export function firstLine(bytes: Uint8Array | undefined): string | undefined {
  return bytes?.length ? Buffer.from(bytes.subarray(0, bytes.indexOf(NEWLINE))).toString() : undefined;
}

/** One step's draws. Each earlier value is given once, and after the last they are fresh. */
export class Drawing {
  readonly draws: StepDraws = { fresh: {}, taken: {}, isRandom: false };
  /** The length of the fresh values. */
  length = 0;
  #times = 0;

  draw(kind: string, supply: Supply | undefined, make: () => string): string {
    const { taken } = this.draws;
    this.draws.isRandom ||= kind !== TIME;
    const earlier = firstLine(supply?.[kind]?.subarray(taken[kind]));
    if (earlier === undefined) return this.note(kind, make());
    taken[kind] = (taken[kind] ?? 0) + Buffer.byteLength(earlier) + 1;
    return earlier;
  }

  note(kind: string, value: string): string {
    if (kind === TIME && ++this.#times > MAX_TIMES_IN_STEP) return value;
    const { fresh } = this.draws;
    fresh[kind] = `${fresh[kind] ?? ''}${value}\n`;
    this.length += value.length;
    return value;
  }
}
