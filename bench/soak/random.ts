/** Gives whole numbers below a bound, the same ones for the same seed (xorshift). */
export function seededBelow(seed: number): (bound: number) => number {
  let state = seed;
  return (bound: number): number => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
}
