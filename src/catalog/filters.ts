import { namespaceOf } from '../core/names.ts';
import type { Tool } from '../core/tool.ts';

export interface Filters {
  namespace?: string;
  server?: string;
  search?: string;
  /** Another name for `search`. */
  filter?: string;
}

/** `user` matches every user's tools; `user:NAME`, or the name alone, matches one user's. */
function inNamespace(tool: Tool, wanted: string): boolean {
  const own = namespaceOf(tool).toLowerCase();
  return [own, ...own.split(':')].includes(wanted === 'mcp' ? 'xmcp' : wanted);
}

/** The id of the MCP server that a tool comes from, or `undefined` for a local tool. */
export function serverOf({ origin }: Tool): string | undefined {
  return origin?.kind === 'mcp' ? origin.server : undefined;
}

/** The tools that pass every filter that is given. */
export function filtered(tools: Tool[], { namespace, server, search, filter }: Filters): Tool[] {
  const texts = [search, filter].flatMap((text) => text?.toLowerCase() ?? []);
  return tools.filter(
    (tool) =>
      (!namespace || inNamespace(tool, namespace.toLowerCase())) &&
      (!server || serverOf(tool) === server) &&
      texts.every((text) => `${tool.name}\n${tool.description}`.toLowerCase().includes(text)),
  );
}
