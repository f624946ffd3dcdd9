// The times and random values that a script draws, which `resume` gives it again. See core/journal/draws.ts.
import type { Drawn, DrawPosition, ScriptValues } from '../../core/journal/entries.ts';
import type { HostAnswer } from './job.ts';

/** A loop that watches the clock would otherwise fill the record. */
const MAX_TIMES_IN_STEP = 10_000;
const NEWLINE = 10;
const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

export const TIME = 'time';
/** The state of `Math.random` or `rand()` before their first use. Only the first is ever given again. */
export const SEED = 'seed';

/** By kind, a line for each earlier value that is left. The memory is shared, so no step copies it to a worker. */
export type Supply = Record<string, Uint8Array>;

/** The answer to a request that `resume` has matched with an earlier change says where the draws go on. */
export type SkippingAnswer = HostAnswer & { skipTo?: DrawPosition };

/**
 * A UUID that the script spells out ahead of a draw stands in the place of the draw that gave it. That is left out from
 * the start, since the next may be drawn before any answer. A run that has no positions began without this rule.
 */
export function supplyOf({ values, positions }: ScriptValues, script: string): Supply {
  const spelled = new Set(positions && script.slice(0, script.lastIndexOf('randomUUID') + 1).match(UUID));
  // Blank lines in its place keep the positions true.
  const blanked = (line: string): string =>
    spelled.has(line.match(UUID)?.[0] ?? '') ? '\n'.repeat(line.length) : line;
  const shared = (text: string): Uint8Array => {
    const bytes = Buffer.from(new SharedArrayBuffer(Buffer.byteLength(text)));
    bytes.write(spelled.size > 0 ? text.replace(/.+/g, blanked) : text);
    return bytes;
  };
  return Object.fromEntries(Object.entries(values).map(([kind, text]) => [kind, shared(text)]));
}

export function restOf(supply: Supply, { taken }: Drawn): Supply {
  return Object.fromEntries(Object.entries(supply).map(([kind, bytes]) => [kind, bytes.subarray(taken?.[kind])]));
}

export function firstLine(bytes: Uint8Array | undefined): string | undefined {
  return bytes?.length ? Buffer.from(bytes.subarray(0, bytes.indexOf(NEWLINE))).toString() : undefined;
}

/** One step's draws. Each earlier value is given once, and after the last they are fresh. */
export class Drawing {
  readonly draws: Drawn = { fresh: {}, isRandom: false };
  /** The length of the fresh values. */
  length = 0;
  #times = 0;

  draw(kind: string, supply: Supply | undefined, make: () => string): string {
    this.draws.isRandom ||= kind !== TIME;
    for (;;) {
      const taken = this.draws.taken?.[kind] ?? 0;
      const earlier = firstLine(supply?.[kind]?.subarray(taken));
      if (earlier === undefined) return this.note(kind, make());
      this.takeUpTo(kind, taken + Buffer.byteLength(earlier) + 1);
      if (earlier !== '') return earlier;
    }
  }

  /** `length` counts from where the step began. No step goes back. */
  takeUpTo(kind: string, length: number): void {
    this.draws.taken ??= {};
    this.draws.taken[kind] = Math.max(this.draws.taken[kind] ?? 0, length);
  }

  note(kind: string, value: string): string {
    if (kind === TIME && ++this.#times > MAX_TIMES_IN_STEP) return value;
    const { fresh } = this.draws;
    fresh[kind] = `${fresh[kind] ?? ''}${value}\n`;
    this.length += value.length;
    return value;
  }
}
