// `resume`: a mended script is run from the top, and the calls that have succeeded before are answered, not made.
import type { EarlierCall } from './entries.ts';
import { LookAlikes } from './look-alikes.ts';

/**
 * Gives each earlier call to one later call with its signature, in order. Calls that failed are not among them, so a
 * retry loop whose second try succeeded is answered at its first.
 */
export class EarlierCalls {
  /** The calls that no later call has been matched with. */
  readonly unmatched: Set<EarlierCall>;
  readonly lookAlikes: LookAlikes;
  /** By signature, with the next one last. */
  readonly #stacks: Map<string, EarlierCall[]> = new Map();

  constructor(calls: readonly EarlierCall[]) {
    this.unmatched = new Set(calls);
    this.lookAlikes = new LookAlikes(calls);
    for (const call of calls.toReversed()) {
      const stack = this.#stacks.get(call.signature) ?? [];
      this.#stacks.set(call.signature, stack);
      stack.push(call);
    }
  }

  /** Gives the match, and then the calls that it made in turn, which no other call may be answered with. */
  take(signature: string): EarlierCall[] | undefined {
    const match = this.#stacks.get(signature)?.pop();
    if (match === undefined) return undefined;
    if (match.answer === 'in doubt' && match.effect === 'writes') this.#forgetReadsBefore(match);
    const taken = [match, ...match.inner.flatMap((inner) => this.#stacks.get(inner)?.pop() ?? [])];
    for (const call of taken) {
      this.unmatched.delete(call);
      this.lookAlikes.noteMatched(call);
    }
    return taken;
  }

  /** A script that looks whether a write in doubt took effect must not be told how things were before it. */
  #forgetReadsBefore(write: EarlierCall): void {
    for (const call of this.unmatched) {
      if (call === write) return;
      if (call.effect !== 'reads') continue;
      this.#stacks.get(call.signature)?.pop();
      this.unmatched.delete(call);
    }
  }
}
