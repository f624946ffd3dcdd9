import { fitsWildcard } from '../base/glob.ts';
import type { Tool } from '../core/tool.ts';
import { namespaceOf } from './views.ts';

export interface Filters {
  namespace?: string;
  server?: string;
  search?: string;
  /** Like `search`, but `*` stands for any text. */
  filter?: string;
}

/** `user` matches every user's tools; `user:NAME`, or the name alone, matches one user's. */
function inNamespace(tool: Tool, wanted: string): boolean {
  const own = namespaceOf(tool).toLowerCase();
  return [own, ...own.split(':')].includes(wanted === 'mcp' ? 'xmcp' : wanted);
}

const searchedText = ({ name, description }: Tool): string => `${name}\n${description}`.toLowerCase();

/** The tools that pass every filter that is given. */
export function filtered(tools: Tool[], { namespace, server, search, filter }: Filters): Tool[] {
  return tools.filter(
    (tool) =>
      (!namespace || inNamespace(tool, namespace.toLowerCase())) &&
      (!server || (tool.origin?.kind === 'member' && tool.origin.group === server)) &&
      (!search || searchedText(tool).includes(search.toLowerCase())) &&
      (!filter || fitsWildcard(searchedText(tool), `*${filter.toLowerCase()}*`)),
  );
}
