// The tools that manage saved and discovered tools.
import { resolve } from 'node:path';
import type { CallContext } from '../../core/context.ts';
import type { Registry } from '../../core/registry.ts';
import type { ToolResult } from '../../core/result.ts';
import { textResult } from '../../core/result.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import type { Runner } from '../engine/runner.ts';
import type { NewTool } from './changes.ts';
import { TOOL_FIELDS } from './format.ts';
import type { UserTools } from './user-tools.ts';

export function savedToolTools(registry: Registry, runner: Runner, userTools: UserTools): Tool[] {
  return [
    {
      name: 'sbin__tcl_tool_add',
      description:
        'Saves a Tcl script as the tool user__USER__PACKAGE__NAME, for everyone and for good. ' +
        'If it does not appear among your tools, call it through bin__exec_tool.',
      inputSchema: objectOf(TOOL_FIELDS, ['user', 'package', 'name', 'description', 'script']),
      right: 'admin',
      handler: async (given: NewTool, context: CallContext): Promise<ToolResult> =>
        textResult(await (await import('./changes.ts')).addTool(given, userTools, runner, context)),
    },
    {
      name: 'sbin__tcl_tool_remove',
      description: 'Removes one version of a saved tool.',
      inputSchema: objectOf({ path: field('string', 'Its name; without a version, the newest') }, ['path']),
      annotations: { destructiveHint: true, openWorldHint: false },
      right: 'admin',
      handler: async ({ path }: { path: string }): Promise<ToolResult> =>
        textResult(await (await import('./changes.ts')).removeTool(path, userTools)),
    },
    {
      name: 'sbin__tcl_tool_reload',
      description: 'Reads the saved tools from disk again, and names any damaged file.',
      inputSchema: objectOf({}),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
      right: 'admin',
      handler(): ToolResult {
        const { store } = userTools;
        store.rescan();
        return textResult(
          [`Reloaded ${store.records.size} tools from persistent storage`, ...store.damaged.values()].join('\n'),
        );
      },
    },
    {
      name: 'bin__discover_tools',
      description: "Makes tools of the .tcl files under tools/ in the server's working directory, until it stops.",
      inputSchema: objectOf({}),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
      right: 'basic',
      handler: async (): Promise<ToolResult> =>
        textResult(await (await import('./discovery.ts')).discover(resolve('tools'), registry, runner, userTools)),
    },
  ];
}
