import type { ToolView } from '../../../views.ts';

/** Lower is better: the exact name, the end of a name, words in the name, and then words in the description. */
function rankOf({ id, alias, description }: ToolView, query: string): number | undefined {
  const name = id.toLowerCase();
  const words = query.toLowerCase().split(/\s+/);
  const isIn = (text: string): boolean => words.every((word) => text.includes(word));
  const tests = [
    id === query || alias === query,
    name === words.join('_'),
    name.endsWith(`__${words.join('_')}`),
    isIn(name),
    isIn(`${name} ${description.toLowerCase()}`),
  ];
  return tests.includes(true) ? tests.indexOf(true) : undefined;
}

export function search(tools: ToolView[], query: string): ToolView[] {
  return tools
    .flatMap((tool) => {
      const rank = rankOf(tool, query.trim());
      return rank === undefined ? [] : { tool, rank };
    })
    .sort((one, other) => one.rank - other.rank || (one.tool.id < other.tool.id ? -1 : 1))
    .map(({ tool }) => tool);
}
