// A script that puts the time or a random id into a write's arguments never makes the same call twice. So `resume`
// cannot match such a write, and must not take it for a new one either.
import { canonical, digestOf } from './digest.ts';
import type { EarlierCall } from './entries.ts';

const UUID = /[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}/;
const ISO_TIME = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?/;
/** Seconds or milliseconds since 1970. */
const EPOCH_TIME = /(?<![\d.])[12]\d{9}(?:\d{3})?(?!\d)/;
const RANDOM_FRACTION = /(?<!\d)0\.\d{10,}/;
const FLEETING = new RegExp([UUID, ISO_TIME, EPOCH_TIME, RANDOM_FRACTION].map(({ source }) => source).join('|'), 'g');

/** The same for calls that differ only in times and random values. A call that has none has no likeness. */
export function likenessOf(callText: string): string | undefined {
  const masked = callText.replace(FLEETING, '*');
  return masked === callText ? undefined : digestOf(masked);
}

export class LookAlikes {
  /** How many of the earlier writes with each likeness have not been matched. */
  readonly #counts: Map<string, number> = new Map();
  /** The times and ids that were given to the script, as the id of a ticket is. It has made up any other. */
  readonly #given: Set<string> = new Set();

  constructor(calls: readonly EarlierCall[]) {
    for (const { likeness } of calls) if (likeness) this.#counts.set(likeness, (this.#counts.get(likeness) ?? 0) + 1);
    for (const { answer } of calls) this.noteGiven(answer);
  }

  /** Takes a result, or the text of a script. */
  noteGiven(value: unknown): void {
    if (this.#counts.size > 0) for (const [text] of canonical(value).matchAll(FLEETING)) this.#given.add(text);
  }

  noteMatched({ likeness = '' }: EarlierCall): void {
    const count = this.#counts.get(likeness) ?? 0;
    if (count > 1) this.#counts.set(likeness, count - 1);
    else this.#counts.delete(likeness);
  }

  /** Whether the call is an earlier write but for values that the script has made up. */
  has(callText: string): boolean {
    if (this.#counts.size === 0 || !this.#counts.has(likenessOf(callText) ?? '')) return false;
    return Array.from(callText.matchAll(FLEETING)).some(([text]) => !this.#given.has(text));
  }
}
