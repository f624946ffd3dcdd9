// The generators behind `Math.random` and `rand()`. Nothing counts their draws, which would slow every script. So to tell
// which of two states comes first, `resume` steps on from both.

/** The 32-bit words of a generator's state. */
export type GeneratorState = readonly number[];

export interface Generator {
  readonly words: number;
  next(state: GeneratorState): GeneratorState;
}

/** States that are further apart count as unrelated, as they are after Tcl's `srand`. */
const MAX_DISTANCE: number = 2 ** 20;
const STEPS_PER_CHECK = 4096;

/** QuickJS's xorshift64*, with the low word first. */
export const XORSHIFT: Generator = {
  words: 2,
  next(state: GeneratorState): GeneratorState {
    let [low, high] = state as [number, number];
    low ^= (low >>> 12) | (high << 20);
    high ^= high >>> 12;
    high ^= (high << 25) | (low >>> 7);
    low ^= low << 25;
    return [low ^ ((low >>> 27) | (high << 5)), high ^ (high >>> 27)];
  },
};

/** Tcl's minimal standard generator. */
export const PARK_MILLER: Generator = {
  words: 1,
  next: (state: GeneratorState): GeneratorState => [((state[0] as number) * 16_807) % 0x7fffffff],
};

const isSame = (one: GeneratorState, other: GeneratorState): boolean => one[0] === other[0] && one[1] === other[1];

/** Whether further draws lead from `state` to `target`. `check` holds the search to the script's limits. */
export function isBehind(
  { next }: Generator,
  state: GeneratorState,
  target: GeneratorState,
  check: () => void,
): boolean {
  let [fromState, fromTarget] = [state, target];
  for (let steps = 1; steps <= MAX_DISTANCE && !isSame(fromTarget, state); steps++) {
    fromState = next(fromState);
    if (isSame(fromState, target)) return true;
    fromTarget = next(fromTarget);
    if (steps % STEPS_PER_CHECK === 0) check();
  }
  return false;
}
