import type { App } from '../../app/app.ts';
import { callOfFile } from '../../app/script-file.ts';
import { stringifyExact } from '../../base/exact-json.ts';
import { UserError } from '../../base/user-error.ts';
import { Caller } from '../../core/caller.ts';
import { CallContext } from '../../core/context.ts';
import { textOf } from '../../core/result.ts';
import type { RunSummary } from '../../core/run-summary.ts';
import type { RunView } from '../../core/runs.ts';
import { visible } from '../../policy/question.ts';
import type { RunService } from '../../runs/service.ts';
import { type Invocation, print, printJson, withApp } from '../command.ts';
import { table } from '../table.ts';
import { printResult } from './run.ts';

type Use = (runs: RunService, operator: Caller, app: App) => Promise<number>;

/** Whoever can run a command on the data folder can read every run there. */
function withRuns(invocation: Invocation, use: Use): Promise<number> {
  return withApp(invocation, async (app) => {
    const { account, rights, owner } = app.localCaller;
    return use(await app.openRuns(), new Caller(account, [...rights, 'admin'], { owner }), app);
  });
}

function known(view: RunView | undefined, { words: [id], settings }: Invocation): RunView {
  if (view) return view;
  throw new UserError(
    `There is no run ${visible(id as string)} in ${settings.databaseUrl ? 'the database' : settings.dataDir}. See pinion runs list.`,
  );
}

/** A run's texts are its caller's, and must not drive the terminal. */
const section = (title: string, text: string | undefined): string[] =>
  text
    ? [
        `\n${title}:`,
        ...text
          .trimEnd()
          .split('\n')
          .map((line) => `  ${visible(line)}`),
      ]
    : [];

export function list(invocation: Invocation): Promise<number> {
  return withRuns(invocation, async (service, operator) => {
    const runs = await service.list(operator, Infinity);
    const head = ['RUN', 'STATUS', 'TOOL', 'CALLER', 'SCHEDULE', 'CREATED'];
    const row = (run: RunSummary): string[] => [
      run.run,
      run.status,
      run.tool,
      run.caller,
      run.schedule ?? '-',
      run.created_at,
    ];
    if (invocation.flags.json) await printJson({ runs });
    else await print(runs.length === 0 ? 'There are no runs.' : table([head, ...runs.map(row)]));
    return 0;
  });
}

export function show(invocation: Invocation): Promise<number> {
  return withRuns(invocation, async (runs, operator) => {
    const view = known(await runs.get(invocation.words[0] as string, operator), invocation);
    // A damaged run has no arguments to show, and its result says so.
    const args = (await runs.callOf(view.run, operator).catch(() => undefined))?.arguments;
    const { output, result } = view;
    const text = result && textOf(result);
    const facts = Object.entries(view).filter(
      ([key, value]) => key !== 'output' && !['object', 'undefined'].includes(typeof value),
    );
    const lines = [
      table(facts.map(([key, value]) => [key, String(value)])),
      ...section('Arguments', args && stringifyExact(args, 2)),
      ...section('Output so far', output),
      ...section('Result', text),
    ];
    await (invocation.flags.json ? printJson({ ...view, arguments: args, text }) : print(lines.join('\n')));
    return 0;
  });
}

export function cancel(invocation: Invocation): Promise<number> {
  return withRuns(invocation, async (runs, operator) => {
    const { run, status, result } = known(await runs.cancel(invocation.words[0] as string, operator), invocation);
    if (status === 'done' || status === 'failed')
      throw new UserError(`${run} had already ended. Its status is ${status}.`);
    const outcome =
      status === 'cancelled' ? `Cancelled ${run}.` : `${run} is marked, and stops when its Pinion answers.`;
    // The result names the calls that were under way.
    await print([outcome, ...section('Result', result && textOf(result))].join('\n'));
    return 0;
  });
}

export function resume(invocation: Invocation): Promise<number> {
  const { words, settings, flags } = invocation;
  return withRuns(invocation, async (runs, operator, { localCaller }) => {
    const earlier = known(await runs.get(words[0] as string, operator), invocation);
    const mended = words[1] === undefined ? undefined : callOfFile(words[1], settings.maxMessageMb);
    if (mended && mended.tool !== earlier.tool) {
      throw new UserError(`${earlier.run} is a call of ${earlier.tool}, so ${words[1]} cannot take its place.`);
    }
    const context = new CallContext(operator);
    const { run, caller } = await runs.resume(earlier.run, mended?.script, context);
    // Only a server knows the callers that come over HTTP.
    if (caller !== localCaller.id || !(await runs.belongsHere(run))) {
      await (flags.json
        ? printJson({ run })
        : print(`Resumed as ${run}, which waits for a server with the config file and shell root of ${earlier.run}.`));
      return 0;
    }
    await print(`Resumed as ${run}. It outlasts this command: to stop it, use pinion runs cancel.`, process.stderr);
    const { result } = known(await runs.wait(run, context, Infinity, 'all'), invocation);
    return result ? printResult(result, invocation) : 1;
  });
}
