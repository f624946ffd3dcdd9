// The tools that manage saved and discovered tools.
import type { JsonObject } from '../../base/json.ts';
import type { CallContext } from '../../core/context.ts';
import { jsonResult, type ToolResult, textResult } from '../../core/result.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import { MAX_TIMEOUT_MS } from '../engine/limits.ts';
import type { NewTool, Removal } from './changes.ts';
import { TOOL_FIELDS } from './format.ts';
import type { RevisionArguments } from './restore.ts';
import { ADD_TOOL, RESTORE_TOOL, type SavedToolServices } from './services.ts';

const TIME_LIMIT: JsonObject = field('integer', 'Its time limit in milliseconds', {
  minimum: 1,
  maximum: MAX_TIMEOUT_MS,
});
const REPLACE: JsonObject = field('boolean', 'Replaces the saved tool of this name and version');
const PATH: JsonObject = field('string', 'Its name; without a version, the newest');

export function savedToolTools(services: SavedToolServices): Tool[] {
  const { userTools } = services;
  return [
    {
      name: ADD_TOOL,
      description:
        'Saves a Tcl or JavaScript script as the tool user__USER__PACKAGE__NAME, for everyone and for good. ' +
        'If it does not appear among your tools, call it through bin__exec_tool.',
      inputSchema: objectOf({ ...TOOL_FIELDS, timeout_ms: TIME_LIMIT, replace: REPLACE }, [
        'user',
        'package',
        'name',
        'description',
        'script',
      ]),
      // What a tool's file has besides, so that one can be saved again as it is. The handler refuses the last itself.
      unlistedArguments: ['format', 'author', 'restored_by', 'created_at', 'grantor', 'json_arguments', 'inputSchema'],
      right: 'admin',
      handler: async (given: NewTool, context: CallContext): Promise<ToolResult> =>
        textResult(await (await import('./changes.ts')).addTool(given, services, context)),
    },
    {
      name: 'sbin__tcl_tool_remove',
      description: 'Removes one version of a saved tool, and keeps it as a revision.',
      inputSchema: objectOf({ path: PATH, purge: field('boolean', 'Deletes it for good, with its revisions') }, [
        'path',
      ]),
      annotations: { destructiveHint: true, openWorldHint: false },
      right: 'admin',
      handler: async (removal: Removal, { caller }: CallContext): Promise<ToolResult> =>
        textResult(await (await import('./changes.ts')).removeTool(removal, userTools, caller)),
    },
    {
      name: 'sbin__tcl_tool_revisions',
      description: "Lists a saved tool's author, and its earlier revisions with who replaced or removed each.",
      inputSchema: objectOf({ path: PATH, revision: field('integer', 'Shows this one whole') }, ['path']),
      annotations: { readOnlyHint: true, openWorldHint: false },
      right: 'admin',
      handler: async (args: RevisionArguments): Promise<ToolResult> =>
        jsonResult(await (await import('./restore.ts')).showRevisions(args, services)),
    },
    {
      name: RESTORE_TOOL,
      description: 'Brings back an earlier revision of a replaced or removed tool, and keeps the present one.',
      inputSchema: objectOf({ path: PATH, revision: field('integer', 'By default, the latest') }, ['path']),
      annotations: { destructiveHint: false, openWorldHint: false },
      right: 'admin',
      handler: async (args: RevisionArguments, context: CallContext): Promise<ToolResult> =>
        textResult(await (await import('./restore.ts')).restoreRevision(args, services, context)),
    },
    {
      name: 'sbin__tcl_tool_reload',
      description: 'Reads the saved tools from disk again, and names any damaged file.',
      inputSchema: objectOf({}),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
      right: 'admin',
      async handler(): Promise<ToolResult> {
        const { store } = userTools;
        await store.rescan();
        return textResult(
          [`Reloaded ${store.records.size} tools from persistent storage`, ...store.damaged.values()].join('\n'),
        );
      },
    },
    {
      name: 'bin__discover_tools',
      description:
        "Makes tools of the .tcl, .js and .ts files under tools/ in the server's working directory, until it stops.",
      inputSchema: objectOf({}),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
      right: 'basic',
      handler: async (_args: JsonObject, context: CallContext): Promise<ToolResult> =>
        textResult(await (await import('./discovery.ts')).discover(services, context)),
    },
  ];
}
