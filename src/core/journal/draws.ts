// A script may derive a write's id from the clock or from randomness. So `resume` gives a script the values that it drew
// before, in order. An unchanged beginning then makes equal calls, however it computes their arguments.
import type { Drawn, ScriptValues } from './entries.ts';

/** Values past this length are not kept. A write that needs one then misses, and the script is stopped. */
const MAX_LENGTH: number = 8 * 2 ** 20;

/** What the scripts of one attempt draw. A script is known by its key, and to later attempts by its call's signature. */
export class Draws {
  /** Whether any script has drawn anything, and whether anything but the time. */
  hasDrawn = false;
  hasDrawnRandom = false;
  /** What each step has drawn afresh, with the key of its script. */
  readonly steps: [key: string, fresh: Record<string, string>][] = [];
  earlier: readonly ScriptValues[] = [];
  /** The index in `earlier` of the values that each script was given. */
  readonly #sources: Map<string, number> = new Map();
  readonly #taken: Set<number> = new Set();
  #length = 0;

  note(key: string, { fresh, isRandom }: Drawn, keeps?: (value: unknown) => boolean): void {
    this.hasDrawn = true;
    this.hasDrawnRandom ||= isRandom;
    const length = Object.values(fresh).reduce((sum, text) => sum + text.length, 0);
    this.#length += length;
    if (length === 0 || this.#length > MAX_LENGTH) return;
    if (keeps?.(fresh) === false) this.#length = Infinity;
    else this.steps.push([key, fresh]);
  }

  get isFull(): boolean {
    return this.#length > MAX_LENGTH;
  }

  sourceOf(key: string): number | undefined {
    return this.#sources.get(key);
  }

  /** The first values of such a script that no other has been given, or -1. */
  nextSource(script: string): number {
    return this.earlier.findIndex((each, index) => each.script === script && !this.#taken.has(index));
  }

  give(key: string, source: number): void {
    this.#sources.set(key, source);
    this.#taken.add(source);
  }

  /**
   * The values for a later attempt: the earlier ones, and those of this one's first `count` steps. `scriptAt` gives
   * nothing for a script that will not run again.
   */
  forResume(count: number, scriptAt: (key: string) => string | undefined): ScriptValues[] {
    const byKey = new Map<string, Record<string, string>>();
    for (const [key, source] of this.#sources) byKey.set(key, { ...this.earlier[source]?.values });
    for (const [key, fresh] of this.steps.slice(0, count)) {
      const values = byKey.get(key) ?? {};
      byKey.set(key, values);
      for (const [kind, text] of Object.entries(fresh)) values[kind] = (values[kind] ?? '') + text;
    }
    const own = [...byKey].flatMap(([key, values]) => {
      const script = scriptAt(key);
      return script === undefined ? [] : [{ script, values }];
    });
    return [...own, ...this.earlier.filter((_, index) => !this.#taken.has(index))];
  }
}
