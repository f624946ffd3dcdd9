const MAX_SUGGESTIONS = 3;
/** No more of a mistyped name is compared. */
const MAX_COMPARED_LENGTH = 128;

/** The share of one name's letter pairs that the other has too. */
function likeness(pairs: Set<string>, other: string): number {
  const others = pairsOf(other);
  return (2 * [...others].filter((pair) => pairs.has(pair)).length) / (pairs.size + others.size);
}

function pairsOf(name: string): Set<string> {
  const padded = ` ${name.toLowerCase()} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, at) => padded.slice(at, at + 2)));
}

/** A sentence that offers the names nearest to a mistyped one, or nothing. */
export function didYouMean(mistyped: string, names: string[]): string {
  const pairs = pairsOf(mistyped.slice(0, MAX_COMPARED_LENGTH));
  const short = !mistyped.includes('__');
  const lastPart = (name: string): string => name.replace(/__v\d\w*$/, '').replace(/.*__/, '');
  const near = names
    .map((name) => ({ name, score: likeness(pairs, short ? lastPart(name) : name) }))
    .filter(({ score }) => score >= 0.4)
    .sort((one, other) => other.score - one.score);
  const best = near.filter(({ score }) => score >= (near[0]?.score ?? 0) - 0.1).slice(0, MAX_SUGGESTIONS);
  return best.length > 0 ? ` Did you mean ${best.map(({ name }) => name).join(' or ')}?` : '';
}
