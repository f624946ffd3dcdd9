import { isObject, type JsonObject } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import type { RunSummary } from '../../core/run-summary.ts';
import { found } from '../../core/runs.ts';
import type { Schedules } from '../../runs/schedules/schedules.ts';
import type { ScheduleEntry, ScheduleSummary } from '../../runs/schedules/summary.ts';
import type { RunService } from '../../runs/service.ts';
import type { PinionRuns, PinionSchedules, Run } from '../api.ts';
import { withBigInts } from '../library/big-integers.ts';

/** For programs in plain JavaScript. */
function checkText(value: unknown, what: string): void {
  if (typeof value !== 'string') throw new UserError(`${what} must be a string.`);
}

/** Each method has the rights that `call` would have at that moment. */
export function libraryRuns(open: () => Promise<RunService>, currentContext: () => CallContext): PinionRuns {
  const use = async <Value>(work: (runs: RunService, context: CallContext) => Promise<Value>): Promise<Value> => {
    const context = currentContext();
    return work(await open(), context).finally(() => context.cancel());
  };
  const useRun = (
    id: string,
    work: (runs: RunService, context: CallContext) => Promise<Run | undefined>,
  ): Promise<Run> =>
    use(async (runs, context) => {
      checkText(id, "A run's id, which is its field `run`,");
      return found(await work(runs, context), id);
    });
  return {
    start: (tool: string, args: JsonObject = {}, { timeoutMs }: { timeoutMs?: number } = {}): Promise<Run> =>
      use((runs, context) => {
        checkText(tool, "A tool's name");
        if (!isObject(args)) throw new UserError(`The arguments of ${tool} must be an object.`);
        return runs.start({ tool, arguments: args, timeoutMs }, context);
      }),
    get: (id: string): Promise<Run> => useRun(id, (runs, { caller }) => runs.get(id, caller)),
    list: (): Promise<RunSummary[]> => use((runs, { caller }) => runs.list(caller, Infinity)),
    wait: (id: string, timeoutMs: number = Infinity): Promise<Run> =>
      useRun(id, (runs, context) => runs.wait(id, context, timeoutMs, 'all')),
    cancel: (id: string): Promise<Run> => useRun(id, (runs, { caller }) => runs.cancel(id, caller)),
    resume: (id: string, script?: string): Promise<Run> =>
      useRun(id, (runs, context) => runs.resume(id, script, context)),
  };
}

/** The program itself needs no right to manage schedules, as a command needs none. */
export function librarySchedules(
  open: () => Promise<Schedules>,
  currentContext: () => CallContext,
  program: Caller,
): PinionSchedules {
  const use = async <Value>(work: (schedules: Schedules, context: CallContext) => Promise<Value>): Promise<Value> => {
    const context = currentContext();
    if (context.caller !== program && !context.caller.rights.has('admin')) {
      throw new UserError("Schedules need the admin right, which this handler's caller lacks.");
    }
    return work(await open(), context).finally(() => context.cancel());
  };
  return {
    add: (entry: ScheduleEntry): Promise<ScheduleSummary> =>
      use(async (schedules, context) => withBigInts(await schedules.add(entry, context), undefined) as ScheduleSummary),
    async list(): Promise<ScheduleSummary[]> {
      const { schedules, damaged } = await use((all, context) => all.list(context));
      for (const problem of damaged) log('warning', problem);
      return withBigInts(schedules, undefined) as ScheduleSummary[];
    },
    remove: (id: string): Promise<void> =>
      use((schedules) => {
        checkText(id, "A schedule's id");
        return schedules.remove(id);
      }),
  };
}
