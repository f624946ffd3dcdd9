import { namespaceOf } from '../core/names.ts';
import type { Tool } from '../core/tool.ts';

export interface Filters {
  namespace?: string;
  server?: string;
  search?: string;
  /** Another name for `search`. */
  filter?: string;
}

/** `user` takes in every user; `user:NAME`, or the name alone, takes one. */
function inNamespace(tool: Tool, wanted: string): boolean {
  const own = namespaceOf(tool).toLowerCase();
  return [own, ...own.split(':')].includes(wanted === 'mcp' ? 'xmcp' : wanted);
}

export function serverOf({ origin }: Tool): string | undefined {
  return origin?.kind === 'mcp' ? origin.server : undefined;
}

export function filtered(tools: Tool[], { namespace, server, search, filter }: Filters): Tool[] {
  const texts = [search, filter].flatMap((text) => text?.toLowerCase() ?? []);
  return tools.filter(
    (tool) =>
      (!namespace || inNamespace(tool, namespace.toLowerCase())) &&
      (!server || serverOf(tool) === server) &&
      texts.every((text) => `${tool.name}\n${tool.description}`.toLowerCase().includes(text)),
  );
}
