const MAX_SUGGESTIONS = 3;
const MIN_SCORE = 0.4;
/** A name is offered only if it scores within this of the best one. */
const SCORE_MARGIN = 0.1;
/** Only this much of a mistyped name is compared. */
const MAX_COMPARED_LENGTH = 128;

/** From 0 to 1: the share of letter pairs that two names have in common (the Dice coefficient). */
function similarity(pairs: Set<string>, other: string): number {
  const others = pairsOf(other);
  const shared = [...others].filter((pair) => pairs.has(pair));
  return (2 * shared.length) / (pairs.size + others.size);
}

function pairsOf(name: string): Set<string> {
  const padded = ` ${name.toLowerCase()} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, at) => padded.slice(at, at + 2)));
}

/** Returns " Did you mean ...?" with the names nearest to a mistyped one, or '' if none is near. */
export function didYouMean(mistyped: string, names: string[]): string {
  const pairs = pairsOf(mistyped.slice(0, MAX_COMPARED_LENGTH));
  const isUnqualified = !mistyped.includes('__');
  const lastPart = (name: string): string => name.replace(/__v\d\w*$/, '').replace(/.*__/, '');
  const near = names
    .map((name) => ({ name, score: similarity(pairs, isUnqualified ? lastPart(name) : name) }))
    .filter(({ score }) => score >= MIN_SCORE)
    .sort((one, other) => other.score - one.score);
  const topScore = near[0]?.score ?? 0;
  const best = near.filter(({ score }) => score >= topScore - SCORE_MARGIN).slice(0, MAX_SUGGESTIONS);
  return best.length > 0 ? ` Did you mean ${best.map(({ name }) => name).join(' or ')}?` : '';
}
