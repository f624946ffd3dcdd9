// The tools that manage schedules. The code that they call loads on first use.
import type { CallContext } from '../../core/context.ts';
import { jsonResult, type ToolResult, textResult, withRemark } from '../../core/result.ts';
import { field, objectOf } from '../../core/schema.ts';
import type { Tool } from '../../core/tool.ts';
import type { Schedules } from './schedules.ts';
import type { ScheduleEntry } from './summary.ts';

export function scheduleTools(load: () => Promise<Schedules>): Tool[] {
  return [
    {
      name: 'sbin__schedule_add',
      description: 'Calls a tool at set times, each time as a background run with your rights.',
      inputSchema: objectOf(
        {
          id: field('string', 'A name for it'),
          cron: field('string', 'Five fields, or six with seconds first'),
          timezone: field('string', 'Such as Europe/Paris (UTC)'),
          tool: field('string', "The tool's whole name"),
          arguments: field('object', "The tool's arguments"),
        },
        ['id', 'cron', 'tool'],
      ),
      annotations: { destructiveHint: false },
      right: 'admin',
      async handler(
        { id, cron, timezone, tool, arguments: args }: ScheduleEntry,
        context: CallContext,
      ): Promise<ToolResult> {
        const added = await (await load()).add({ id, cron, timezone, tool, arguments: args }, context);
        return textResult(
          `Added the schedule ${added.id}, in ${added.timezone}. Its first tick is at ${added.next_tick}.`,
        );
      },
    },
    {
      name: 'sbin__schedule_list',
      description: 'Lists the schedules, with the next tick and last run of each.',
      inputSchema: objectOf({}),
      annotations: { readOnlyHint: true, openWorldHint: false },
      right: 'admin',
      async handler(_args: object, context: CallContext): Promise<ToolResult> {
        const { schedules, damaged } = await (await load()).list(context);
        return damaged.reduce(withRemark, jsonResult({ schedules }));
      },
    },
    {
      name: 'sbin__schedule_remove',
      description: 'Removes a schedule. A run that it has started goes on.',
      inputSchema: objectOf({ id: field('string', "The schedule's name") }, ['id']),
      annotations: { openWorldHint: false },
      right: 'admin',
      async handler({ id }: { id: string }): Promise<ToolResult> {
        await (await load()).remove(id);
        return textResult(`Removed the schedule ${id}.`);
      },
    },
  ];
}
