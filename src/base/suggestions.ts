const MAX_SUGGESTIONS = 3;
const MIN_SCORE = 0.4;
/** A name is offered only if it scores within this of the best one. */
const SCORE_MARGIN = 0.1;
/** Only this much of a mistyped name is compared. */
const MAX_COMPARED_LENGTH = 128;
const SPACE = 0x20;
/** Each letter of a pair is kept in 7 bits. */
const PAIRS = 2 ** 14;

/** Calls `visit` with each pair of neighbouring letters as a number, as if the name had a space at each end. */
function forEachPair(name: string, visit: (pair: number) => void): void {
  const lower = name.toLowerCase();
  let previous = SPACE;
  for (let at = 0; at <= lower.length; at++) {
    const letter = at === lower.length ? SPACE : lower.charCodeAt(at) & 0x7f;
    visit((previous << 7) | letter);
    previous = letter;
  }
}

/**
 * Scores each name from 0 to 1, by the share of letter pairs that it has in common with the mistyped one (the Dice
 * coefficient). There may be thousands of names, so it makes no object for any of them.
 */
function similarities(mistyped: string, names: string[]): number[] {
  const isWanted = new Uint8Array(PAIRS);
  let wanted = 0;
  forEachPair(mistyped, (pair) => {
    if (isWanted[pair] === 0) wanted++;
    isWanted[pair] = 1;
  });
  const lastSeenIn = new Int32Array(PAIRS).fill(-1);
  return names.map((name, index) => {
    let own = 0;
    let shared = 0;
    forEachPair(name, (pair) => {
      if (lastSeenIn[pair] === index) return;
      lastSeenIn[pair] = index;
      own++;
      shared += isWanted[pair] as number;
    });
    return (2 * shared) / (wanted + own);
  });
}

/** What follows the last `__`, not counting a version. */
function lastPart(name: string): string {
  const bare = name.replace(/__v\d\w*$/, '');
  const separator = bare.lastIndexOf('__');
  return separator === -1 ? bare : bare.slice(separator + 2);
}

/** Returns " Did you mean ...?" with the names nearest to a mistyped one, or '' if none is near. */
export function didYouMean(mistyped: string, names: string[]): string {
  const compared = mistyped.slice(0, MAX_COMPARED_LENGTH);
  const scores = similarities(compared, compared.includes('__') ? names : names.map(lastPart));
  const topScore = scores.reduce((top, score) => Math.max(top, score), 0);
  const leastScore = Math.max(MIN_SCORE, topScore - SCORE_MARGIN);
  const best: string[] = [];
  while (best.length < MAX_SUGGESTIONS) {
    const index = scores.reduce((top, score, at) => (score > (scores[top] as number) ? at : top), 0);
    if (!((scores[index] ?? 0) >= leastScore)) break;
    best.push(names[index] as string);
    scores[index] = 0;
  }
  return best.length > 0 ? ` Did you mean ${best.join(' or ')}?` : '';
}
