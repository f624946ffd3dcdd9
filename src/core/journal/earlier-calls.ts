// `resume`: a mended script is run from the top, and the calls that have succeeded before are answered, not made.
import type { Attempt, EarlierCall } from './entries.ts';
import { isChange } from './targets.ts';

/**
 * Gives each earlier call to one later call with its signature, in order. Calls that failed are not among them, so a
 * retry loop whose second try succeeded is answered at its first.
 */
export class EarlierCalls {
  /** The marks of the changes that failed, and the tool of each handler that failed after a change. */
  readonly failed: ReadonlySet<string>;
  /** Greater than the serial of any earlier change. */
  readonly nextSerial: number;
  /** The calls that no later call has been matched with, each with its place among all. */
  readonly #unmatched: Map<EarlierCall, number>;
  /** By signature, with the next one last. */
  readonly #stacks: Map<string, EarlierCall[]> = new Map();
  /** The earlier changes, up to the last that is unmatched. */
  readonly #changes: EarlierCall[];
  readonly #changeSignatures: Set<string>;
  /** How many unmatched changes of each tool came after a draw. */
  readonly #afterDraws: Map<string, number> = new Map();
  /** The place of the latest write in doubt that this attempt has met. */
  #doubtAt = -1;
  #hasChanged = false;

  constructor({ calls, failed }: Attempt) {
    this.failed = new Set(failed);
    this.nextSerial = calls.reduce((next, { serial = -1 }) => Math.max(next, serial + 1), 0);
    this.#unmatched = new Map(calls.map((call, place) => [call, place]));
    this.#changes = calls.filter(({ effect }) => isChange(effect));
    this.#changeSignatures = new Set(this.#changes.map(({ signature }) => signature));
    for (const call of calls.toReversed()) {
      const stack = this.#stacks.get(call.signature) ?? [];
      this.#stacks.set(call.signature, stack);
      stack.push(call);
      this.#count(call, 1);
    }
  }

  /** The calls that a later one may yet be matched with. */
  get unmatched(): EarlierCall[] {
    return [...this.#unmatched.keys()].filter((call) => !this.#isStale(call));
  }

  /** Gives the match, and then the calls that it made in turn, which no other call may be answered with. */
  take(signature: string): EarlierCall[] | undefined {
    const match = this.#next(signature);
    if (match === undefined) return undefined;
    const taken = [match, ...match.inner.flatMap((inner) => this.#next(inner) ?? [])];
    for (const call of taken) {
      if (call.answer === 'in doubt') {
        this.#doubtAt = Math.max(this.#doubtAt, this.#unmatched.get(call) as number);
        this.noteChange();
      }
      this.#unmatched.delete(call);
      this.#count(call, -1);
    }
    while (this.#changes.length > 0 && !this.#unmatched.has(this.#changes.at(-1) as EarlierCall)) this.#changes.pop();
    return taken;
  }

  /** This attempt has made a change, or has met one in doubt. */
  noteChange(): void {
    this.#hasChanged = true;
  }

  /**
   * Whether a change that matches nothing may be an unmatched one with another id or time. Once the script has random
   * values, a change of any tool may also have taken those of an unmatched one. But a handler that failed must be let
   * through, whatever its arguments are now, or its own calls could never be matched.
   */
  mayBeMistaken(tool: string, hasDrawnRandom: boolean): boolean {
    return hasDrawnRandom && !this.failed.has(tool) ? this.#afterDraws.size > 0 : this.#afterDraws.has(tool);
  }

  #next(signature: string): EarlierCall | undefined {
    const stack = this.#stacks.get(signature);
    let call = stack?.pop();
    while (call && this.#isStale(call)) call = stack?.pop();
    return call;
  }

  /**
   * After a change, a read is made afresh. But the old answer is what makes the old changes after it match, so it stands
   * while one of them is still to come, unless the script has gone past it to a write in doubt.
   */
  #isStale(call: EarlierCall): boolean {
    if (!this.#hasChanged || !this.#onlyReads(call)) return false;
    const place = this.#unmatched.get(call) as number;
    return place < this.#doubtAt || place > (this.#unmatched.get(this.#changes.at(-1) as EarlierCall) ?? -1);
  }

  #onlyReads({ effect, inner }: EarlierCall): boolean {
    if (effect !== 'delegates') return effect === 'reads';
    return inner.length > 0 && !inner.some((signature) => this.#changeSignatures.has(signature));
  }

  #count({ afterDraw: tool }: EarlierCall, by: number): void {
    if (tool === undefined) return;
    const count = (this.#afterDraws.get(tool) ?? 0) + by;
    if (count > 0) this.#afterDraws.set(tool, count);
    else this.#afterDraws.delete(tool);
  }
}
