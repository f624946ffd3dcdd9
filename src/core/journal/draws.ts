// A script may derive a write's id from the clock or from randomness. So `resume` gives a script the values that it drew
// before, in order. An unchanged beginning then makes equal calls, however it computes their arguments. A mended one may
// draw less, so once an earlier change is answered, the script skips what had been drawn by then.
import type { Drawn, DrawPosition, EarlierCall, ScriptValues } from './entries.ts';

/** Values past this length are not kept. A write that needs one then misses, and the script is stopped. */
const MAX_LENGTH: number = 8 * 2 ** 20;

/** A change that this attempt has made after `steps` steps that drew. */
export interface Change {
  key: string;
  serial: number;
  steps: number;
}

/** The scripts that a call is part of, each with the key of its request that led to the call. */
const scriptsAbove = (key: string): [script: string, request: string][] =>
  Array.from(key.matchAll(/\/(\w+)/g), ({ 0: part, index }) => [
    key.slice(0, index + 1),
    key.slice(0, index + part.length),
  ]);

function after(before: DrawPosition | undefined, { fresh, taken, generator }: Drawn): DrawPosition {
  const offsets = { ...before?.offsets };
  for (const [kind, length] of Object.entries(taken ?? {})) offsets[kind] = (offsets[kind] ?? 0) + length;
  for (const [kind, { length }] of Object.entries(fresh)) offsets[kind] = (offsets[kind] ?? 0) + length;
  return { offsets, generator: generator ?? before?.generator };
}

/** What the scripts of one attempt draw. A script is known by its key, and to later attempts by its call's signature. */
export class Draws {
  /** Whether any script has drawn anything, and whether anything but the time. */
  hasDrawn = false;
  hasDrawnRandom = false;
  /** What each step has drawn, with the key of its script. */
  readonly steps: [key: string, drawn: Drawn][] = [];
  /** By the key of a request, where its script goes on once it has the answer. */
  readonly skips: Map<string, DrawPosition> = new Map();
  earlier: readonly ScriptValues[] = [];
  /** The index in `earlier` of the values that each script was given, and how many of their positions it has passed. */
  readonly #sources: Map<string, { source: number; passed: number }> = new Map();
  readonly #taken: Set<number> = new Set();
  /** The serials of the earlier changes that have been answered. */
  readonly #answered: Set<number | undefined> = new Set();
  #length = 0;

  note(key: string, drawn: Drawn, keeps?: (value: unknown) => boolean): void {
    this.hasDrawn = true;
    this.hasDrawnRandom ||= drawn.isRandom;
    const length = Object.values(drawn.fresh).reduce((sum, text) => sum + text.length, 0);
    this.#length += length;
    if ((length === 0 && !drawn.taken) || this.#length > MAX_LENGTH) return;
    if (keeps?.(drawn) === false) this.#length = Infinity;
    else this.steps.push([key, drawn]);
  }

  get isFull(): boolean {
    return this.#length > MAX_LENGTH;
  }

  sourceOf(key: string): number | undefined {
    return this.#sources.get(key)?.source;
  }

  /** The first values of such a script that no other has been given, or -1. */
  nextSource(script: string): number {
    return this.earlier.findIndex((each, index) => each.script === script && !this.#taken.has(index));
  }

  give(key: string, source: number): void {
    this.#sources.set(key, { source, passed: 0 });
    this.#taken.add(source);
  }

  /**
   * The call with this key is answered with these. Calls that ran side by side may now come in another order, so no
   * script skips past a change that is still unanswered, and may need its values.
   */
  noteAnswered(key: string, calls: readonly EarlierCall[]): void {
    for (const { serial } of calls) this.#answered.add(serial);
    for (const [script, request] of scriptsAbove(key)) {
      const given = this.#sources.get(script);
      if (given === undefined) continue;
      const positions = this.earlier[given.source]?.positions ?? [];
      for (let next = positions[given.passed]; next && this.#answered.has(next[0]); next = positions[++given.passed])
        this.skips.set(request, next[1]);
    }
  }

  /**
   * The values for a later attempt: the earlier ones, and those of this one's first `count` steps. `serials` are those
   * of the changes that it may be answered with. `scriptAt` gives nothing for a script that will not run again.
   */
  forResume(
    count: number,
    changes: readonly Change[],
    serials: ReadonlySet<number | undefined>,
    scriptAt: (key: string) => string | undefined,
  ): ScriptValues[] {
    type Own = Required<Omit<ScriptValues, 'script'>> & { now?: DrawPosition };
    const earlier = this.earlier.map(({ script, values, positions = [] }) => ({
      script,
      values: { ...values },
      positions: positions.filter(([serial]) => serials.has(serial)),
    }));
    const byKey = new Map<string, Own>([...this.#sources].map(([key, { source }]) => [key, earlier[source] as Own]));
    const changesAfter = new Map<number, Change[]>();
    for (const change of changes)
      if (!changesAfter.get(change.steps)?.push(change)) changesAfter.set(change.steps, [change]);
    for (const [index, [key, drawn]] of this.steps.slice(0, count).entries()) {
      const own = byKey.get(key) ?? { values: {}, positions: [] };
      byKey.set(key, own);
      for (const [kind, text] of Object.entries(drawn.fresh)) own.values[kind] = (own.values[kind] ?? '') + text;
      own.now = after(own.now, drawn);
      for (const change of changesAfter.get(index + 1) ?? []) {
        for (const [script] of scriptsAbove(change.key)) {
          const above = byKey.get(script);
          if (above?.now) above.positions.push([change.serial, above.now]);
        }
      }
    }
    const own = [...byKey].flatMap(([key, { values, positions }]) => {
      const script = scriptAt(key);
      return script === undefined ? [] : [{ script, values, positions }];
    });
    return [...own, ...earlier.filter((_, index) => !this.#taken.has(index))];
  }
}
