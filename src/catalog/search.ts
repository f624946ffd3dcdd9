import type { Tool } from '../core/tool.ts';

const MAX_WORDS = 16;

function score({ name, description }: Tool, phrase: string, words: string[]): number {
  const [full, text] = [name.toLowerCase(), description.toLowerCase()];
  const own = full.replace(/__v\d[\w-]*$/, '').replace(/.*__/, '');
  const found = words.filter((word) => full.includes(word) || text.includes(word));
  if (found.length === 0) return 0;
  // All the words count for more than any one, and the name for more than the description.
  let points = 100 * found.length + (full === phrase || own === words.join('_') ? 90 : 0);
  for (const word of found) {
    points += own.split(/[_-]/).includes(word) ? 8 : own.includes(word) ? 5 : full.includes(word) ? 3 : 0;
    if (text.includes(word)) points += 1;
  }
  return points + (text.includes(phrase) ? 2 : 0);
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
