import type { Tool } from '../core/tool.ts';

const MAX_WORDS = 16;

/** `shortName` is the last part of `fullName`, without a version. */
function namePoints(word: string, shortName: string, fullName: string): number {
  if (shortName.split(/[_-]/).includes(word)) return 8;
  if (shortName.includes(word)) return 5;
  return fullName.includes(word) ? 3 : 0;
}

function score({ name, description }: Tool, phrase: string, words: string[]): number {
  const fullName = name.toLowerCase();
  const shortName = fullName.replace(/__v\d[\w-]*$/, '').replace(/.*__/, '');
  const text = description.toLowerCase();
  const found = words.filter((word) => fullName.includes(word) || text.includes(word));
  if (found.length === 0) return 0;
  // The number of words found counts most, then a match in the name, then one in the description.
  let points = 100 * found.length;
  if (fullName === phrase || shortName === words.join('_')) points += 90;
  for (const word of found) {
    points += namePoints(word, shortName, fullName);
    if (text.includes(word)) points += 1;
  }
  if (text.includes(phrase)) points += 2;
  return points;
}

/** The tools whose name or description has any word of the query, in any case, best first. */
export function search(tools: Tool[], query: string): Tool[] {
  const phrase = query.trim().toLowerCase();
  if (phrase === '') return tools;
  const words = [...new Set(phrase.split(/[\s,]+/, MAX_WORDS).filter(Boolean))];
  return tools
    .map((tool) => ({ tool, points: score(tool, phrase, words) }))
    .filter(({ points }) => points > 0)
    .sort((one, other) => other.points - one.points)
    .map(({ tool }) => tool);
}
