import type { ToolView } from '../../../views.ts';

interface Entry {
  tool: ToolView;
  name: string;
  /** The name and the description. */
  text: string;
}

/** Sorts and lowers once for each list, so that a keystroke takes one pass over it. */
export function indexOf(tools: ToolView[]): Entry[] {
  return tools
    .toSorted((one, other) => (one.id < other.id ? -1 : 1))
    .map((tool) => ({ tool, name: tool.id.toLowerCase(), text: `${tool.id} ${tool.description}`.toLowerCase() }));
}

/** Best first: the exact name, the end of a name, words in the name, and then words in the description. */
export function search(index: Entry[], typed: string): ToolView[] {
  const query = typed.trim();
  const words = query.toLowerCase().split(/\s+/);
  const joined = words.join('_');
  const hasWords = (text: string): boolean => words.every((word) => text.includes(word));
  const tests: ((entry: Entry) => boolean)[] = [
    ({ tool }) => tool.id === query || tool.alias === query,
    ({ name }) => name === joined,
    ({ name }) => name.endsWith(`__${joined}`),
    ({ name }) => hasWords(name),
    ({ text }) => hasWords(text),
  ];
  const ranks = tests.map((): ToolView[] => []);
  for (const entry of index) ranks[tests.findIndex((test) => test(entry))]?.push(entry.tool);
  return ranks.flat();
}
