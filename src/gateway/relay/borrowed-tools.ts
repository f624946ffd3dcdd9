// Tools that were listed with one caller's sign-in. Their words and schemas may tell of that account, as an `enum` of
// its projects does, so each caller is shown only their own account's.
import { memoized } from '../../base/memo.ts';
import type { Caller } from '../../core/caller.ts';
import type { Tool } from '../../core/tool.ts';
import { ownCatalog } from '../accounts/personal.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { ServerTool } from '../catalog/normalize.ts';
import type { Server } from '../server.ts';
import { isVisibleTo } from './apps.ts';

const toolsByName = memoized(({ tools }: Catalog) => new Map(tools.map((tool) => [tool.name, tool])));

/** What a caller needs in order to call the tool, and a rule in order to judge it. */
export function outlineOf(tool: ServerTool): ServerTool {
  const { readOnlyHint, destructiveHint, idempotentHint, openWorldHint } = tool.annotations ?? {};
  const visibility = (['model', 'app'] as const).filter((audience) => isVisibleTo(audience, tool));
  return {
    name: tool.name,
    description: 'Its description and arguments are shown once you have signed in. A call says how.',
    inputSchema: { type: 'object', properties: {} },
    annotations: tool.annotations && { readOnlyHint, destructiveHint, idempotentHint, openWorldHint },
    otherFields: visibility.length < 2 ? { _meta: { ui: { visibility } } } : undefined,
    needsTask: tool.needsTask,
  };
}

/** Makes the tool of an outline, which gives way to a caller's own. `toolOf` makes the tool of any entry. */
export function borrowedTool(server: Server, outline: ServerTool, toolOf: (entry: ServerTool) => Tool): Tool {
  const ownTool = memoized(toolOf);
  const shownTo = (caller: Caller): Tool | undefined => {
    const catalog = ownCatalog(server, caller);
    const entry = catalog && toolsByName(catalog).get(outline.name);
    return entry && ownTool(entry);
  };
  return { ...toolOf(outline), shownTo };
}
