import { Lifetime } from '../base/lifetime.ts';
import { withTimeout } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import { jsonResult, type ToolResult } from '../core/result.ts';
import { found, type Runs, type RunView } from '../core/runs.ts';
import { runReply } from './replies.ts';
import type { ListArguments, RunArguments, RunHandlers } from './tools.ts';

/** Within a script's usual time limit. */
const USUAL_WAIT_MS = 25_000;
/** Hosts give up on a call after a minute. */
const MAX_WAIT_MS = 50_000;
const PAGE_LENGTH = 50;

/** Puts a run's questions to the client that waits for it, until the wait is over. */
export async function waitAndAsk(runs: Runs, id: string, context: CallContext, limitMs: number): Promise<RunView> {
  const deadline = performance.now() + limitMs;
  const leftMs = (): number => Math.max(0, deadline - performance.now());
  const { client, caller } = context;
  const known: string[] = [];
  context.noteWait();
  for (;;) {
    const view = found(await runs.wait(id, context, leftMs(), known), id);
    const fresh = Object.entries(view.questions ?? {}).filter(([key]) => !known.includes(key));
    if (fresh.length === 0 || leftMs() === 0) return view;
    known.push(...fresh.map(([key]) => key));
    if (!client?.capabilities.elicitation) continue;
    const open = new Lifetime();
    const work = context.child();
    const answered = client.ask(Object.fromEntries(fresh), open).then(
      (answers) => runs.answer(id, caller, answers),
      () => {},
    );
    await withTimeout(Promise.race([answered, runs.wait(id, work, leftMs(), known)]), leftMs(), undefined).finally(
      () => {
        open.end();
        work.cancel();
      },
    );
  }
}

export function runHandlers(runs: Runs): RunHandlers {
  return {
    async wait({ run, timeout_ms = USUAL_WAIT_MS }: RunArguments, context: CallContext): Promise<ToolResult> {
      return runReply(await waitAndAsk(runs, run, context, Math.min(timeout_ms, MAX_WAIT_MS)));
    },

    async list({ before }: ListArguments, { caller }: CallContext): Promise<ToolResult> {
      const all = await runs.list(caller, PAGE_LENGTH + 1, before);
      const page = all.slice(0, PAGE_LENGTH);
      const result = { ...jsonResult({ runs: page }), structuredContent: { runs: page } };
      const remark = (text: string): unknown => result.content.push({ type: 'text', text });
      if (all.length > PAGE_LENGTH) remark(`There are more. Call again with {"before": "${page.at(-1)?.run}"}.`);
      if (all.length === 0 && caller.isAnonymous) remark('Without a token, a run can be reached only by its id.');
      return result;
    },

    async cancel({ run }: RunArguments, { caller }: CallContext): Promise<ToolResult> {
      return runReply(found(await runs.cancel(run, caller), run));
    },
  };
}
