import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { CallContext } from '../../core/context.ts';
import type { Schedules } from '../../runs/schedules/schedules.ts';
import type { ScheduleSummary } from '../../runs/schedules/summary.ts';
import { type Command, type Invocation, print, printJson, withApp } from '../command.ts';
import { printable, table } from '../table.ts';
import { withTypedCall } from './run.ts';

export function add(invocation: Invocation): Promise<number> {
  const [id, cron = '', ...words] = invocation.words;
  if (!/^@|\s/.test(cron)) throw new UserError("Give the cron as one word, in quotes, such as '30 9 * * mon-fri'.");
  return withTypedCall({ ...invocation, words }, async (app, name, argumentsFor) => {
    const context = new CallContext(app.localCaller);
    const tool = await app.pipeline.describeTool(name, context);
    const entry = { id, cron, timezone: invocation.flags.timezone, tool: name, arguments: argumentsFor(tool) };
    const added = await (await app.openSchedules()).add(entry, context);
    const where = invocation.settings.databaseUrl
      ? "It fires while a Pinion serves with this database and config file, so this command needs the servers' file"
      : 'It fires while a Pinion serves with this data folder and config file';
    await print(
      `Added the schedule ${added.id}, in ${added.timezone}. Its first tick is at ${added.next_tick}. ${where}.`,
    );
    return 0;
  });
}

export function list(invocation: Invocation): Promise<number> {
  return withApp(invocation, async (app) => {
    const { schedules, damaged } = await (await app.openSchedules()).list(new CallContext(app.localCaller));
    const head = ['ID', 'CRON', 'ZONE', 'TOOL', 'CALLER', 'NEXT', 'LAST RUN', 'STATUS'];
    const keys = ['id', 'cron', 'timezone', 'tool', 'caller', 'next_tick', 'last_run', 'last_status'] as const;
    const row = (schedule: ScheduleSummary): string[] =>
      keys.map((key) => schedule[key] ?? (key === 'next_tick' && schedule.paused ? 'paused' : '-'));
    const notes = schedules.flatMap(({ id, note }) => (note ? printable(`${id}: ${note}`) : []));
    for (const problem of damaged) log('warning', problem);
    if (invocation.flags.json) await printJson({ schedules });
    else if (schedules.length === 0) await print('There are no schedules.');
    else await print([table([head, ...schedules.map(row)]), ...notes].join('\n'));
    return 0;
  });
}

/** A command that changes the schedule which its word names, and prints the sentence that `change` gives. */
const changing =
  (change: (schedules: Schedules, id: string) => Promise<string>): Command['run'] =>
  (invocation: Invocation): Promise<number> =>
    withApp(invocation, async (app) => {
      await print(await change(await app.openSchedules(), invocation.words[0] as string));
      return 0;
    });

export const pause: Command['run'] = changing((schedules, id) => schedules.setPaused(id, true));
export const resume: Command['run'] = changing((schedules, id) => schedules.setPaused(id, false));
export const run: Command['run'] = changing((schedules, id) => schedules.runNow(id));
export const remove: Command['run'] = changing(async (schedules, id) => {
  await schedules.remove(id);
  return `Removed the schedule ${id}.`;
});
