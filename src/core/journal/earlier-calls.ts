// `resume`: a mended script is run from the top, and the calls that have succeeded before are answered, not made.
import { longDigitsAt } from '../../base/exact-json.ts';
import { isObject } from '../../base/json.ts';
import type { EarlierCall } from './entries.ts';

export function digestOf(text: string): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

/** A text that is the same for equal values. The order of an object's keys does not count, and every digit does. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((each, index) => longDigitsAt(value, index) ?? canonical(each))}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${longDigitsAt(value, name) ?? canonical(value[name])}`)}}`;
}

/**
 * Gives each earlier call to one later call with its signature, in order. Calls that failed are not among them, so a
 * retry loop whose second try succeeded is answered at its first.
 */
export class EarlierCalls {
  /** The calls that no later call has been matched with. */
  readonly unmatched: Set<EarlierCall>;
  /** By signature, with the next one last. */
  readonly #stacks: Map<string, EarlierCall[]> = new Map();

  constructor(calls: readonly EarlierCall[]) {
    this.unmatched = new Set(calls);
    for (const call of calls.toReversed()) {
      const stack = this.#stacks.get(call.signature) ?? [];
      this.#stacks.set(call.signature, stack);
      stack.push(call);
    }
  }

  /** Gives the match, and then the calls that it made in turn, which no other call may be answered with. */
  take(signature: string): EarlierCall[] {
    const match = this.#stacks.get(signature)?.pop();
    if (match === undefined) return [];
    const taken = [match, ...match.inner.flatMap((inner) => this.#stacks.get(inner)?.pop() ?? [])];
    for (const call of taken) this.unmatched.delete(call);
    return taken;
  }
}
