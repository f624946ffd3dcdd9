/** A seeded generator (xorshift), so that a failure can be run again. */
export function seeded(seed) {
  let state = seed;
  const below = (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % bound;
  };
  const pick = (items) => items[below(items.length)];
  const several = (most, make) => Array.from({ length: below(most + 1) }, make);
  const AWKWARD = [...'ab01 \t\n\r{}[]"\\$#;-é\0', '😀', '\\n', '\\\n', '{*}', '\u001a', '\u2028'];
  return { below, pick, several, text: (most = 8) => several(most, () => pick(AWKWARD)).join('') };
}
