import { seededBelow } from '../../bench/soak/random.ts';

/** A seeded generator, so that a failure can be run again. */
export function seeded(seed) {
  const below = seededBelow(seed);
  const pick = (items) => items[below(items.length)];
  const several = (most, make) => Array.from({ length: below(most + 1) }, make);
  const AWKWARD = [...'ab01 \t\n\r{}[]"\\$#;-é\0', '😀', '\\n', '\\\n', '{*}', '\u001a', '\u2028'];
  return { below, pick, several, text: (most = 8) => several(most, () => pick(AWKWARD)).join('') };
}
