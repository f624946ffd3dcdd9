// Scripts, a pipeline and a few tools in this process, with a journal that a test can cut off anywhere.
import { parseExact, stringifyExact } from '../../src/base/exact-json.ts';
import { Account, Budget } from '../../src/core/budget.ts';
import { Caller } from '../../src/core/caller.ts';
import { CallContext } from '../../src/core/context.ts';
import { Unanswered } from '../../src/core/errors.ts';
import { Journal } from '../../src/core/journal.ts';
import { Pipeline } from '../../src/core/pipeline.ts';
import { Registry } from '../../src/core/registry.ts';
import { errorResult, textResult } from '../../src/core/result.ts';
import { FailedScripts } from '../../src/scripting/engine/failed-scripts.ts';
import { Runner } from '../../src/scripting/engine/runner.ts';
import { Sandbox } from '../../src/scripting/engine/sandbox.ts';
import { executeTools } from '../../src/scripting/execute-tools.ts';
import { scriptTool } from '../../src/scripting/saved/script-tool.ts';

const MB = 2 ** 20;
const LIMITS = {
  timeoutMs: 30_000,
  memoryBytes: 64 * MB,
  outputBytes: MB,
  requestBytes: 4 * MB,
  workers: 2,
  queueLength: 16,
  calls: 100,
  sessions: 4,
  sessionIdleMs: 60_000,
  sessionBytes: 16 * MB,
};

export const textsOf = ({ content }) => content.map(({ text }) => text);

/** `made` has each call that reached `write`, `put` (idempotent) or `read`. They answer with their `id` after `ms`. */
export function journalBench(t, limits = {}) {
  const budget = new Budget(512 * MB);
  const registry = new Registry('all');
  const pipeline = new Pipeline(registry, new Set(['basic']));
  const sandbox = new Sandbox({ ...LIMITS, ...limits }, budget);
  const runner = new Runner(pipeline, { ...LIMITS, ...limits }, { js: sandbox, tcl: sandbox }, new FailedScripts());
  const caller = new Caller(new Account(budget, 'test'), ['basic']);
  const made = [];
  const saved = { script: '' };
  const tool = (name, handler, more) => ({
    name,
    description: name,
    inputSchema: { type: 'object' },
    right: 'basic',
    check: () => undefined,
    handler,
    ...more,
  });
  const counting = (name, annotations) =>
    tool(
      name,
      async ({ id, ms, fail, dies }) => {
        made.push(`${name} ${id}`);
        if (ms) await new Promise((resolve) => setTimeout(resolve, Number(ms)));
        if (dies) throw new Unanswered('The server has gone.');
        return fail ? errorResult(`no ${id}`) : textResult(String(id));
      },
      { annotations },
    );
  const savedNow = () => scriptTool(runner.run, 'saved', 'basic', { description: '', language: 'js', ...saved });
  registry.add([
    ...executeTools(runner.run, runner, 'wasm').map((each) => ({ ...each, check: () => undefined })),
    counting('write'),
    counting('put', { idempotentHint: true }),
    counting('read', { readOnlyHint: true }),
    tool('saved', (args, context) => savedNow().handler(args, context), { delegates: true }),
    tool('forward', ({ name, args }, context) => pipeline.callTool(name, args, context), { delegates: true }),
  ]);
  // Workers and idle timers do not keep a process alive.
  const alive = setInterval(() => {}, 1000);
  t.after(() => {
    clearInterval(alive);
    caller.owner.end();
    return runner.close();
  });

  /** Takes a run up from `lines`, and adds to them. The run dies as it tries to add line number `diesAt`. */
  function start(name, args, lines = [], diesAt = Infinity) {
    const context = new CallContext(caller);
    const kill = () => {
      diesAt = 0;
      context.cancel();
    };
    const append = (entry) => (lines.length < diesAt ? lines.push(stringifyExact(entry)) : kill());
    const journal = new Journal({ past: lines.map(parseExact), append, sync: async () => {} }, 'run_test');
    const result = journal.run(pipeline, name, args, context).then(
      (value) => (context.isCancelled ? undefined : value),
      (error) => (context.isCancelled ? undefined : Promise.reject(error)),
    );
    return { journal, lines, result, kill };
  }
  return { start, made, saved };
}
