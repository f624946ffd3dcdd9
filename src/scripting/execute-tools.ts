// The tools that run a caller's own script.
import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { MAX_RUN_MS } from '../core/runs.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { programOfDraft } from './draft.ts';
import { isStoredRun } from './engine/failed-scripts.ts';
import { MAX_TIMEOUT_MS } from './engine/limits.ts';
import type { RunScript } from './engine/runner.ts';
import { LANGUAGE_KEYS, LANGUAGES } from './languages.ts';
import type { ScriptRunner } from './on-demand.ts';
import { asSourced, withoutFence } from './source-text.ts';

interface Arguments {
  script: string;
  session?: string;
  end_session?: boolean;
  timeout_ms?: number;
  background?: boolean;
  resume?: string;
  draft?: unknown;
}

const MAX_SESSION_NAME_LENGTH = 128;
const TOO_LONG = `"timeout_ms" must be <= ${MAX_TIMEOUT_MS}. For longer work, add background: true.`;
const DRAFT_IS_NO_RUN = 'To resume a run with "draft", add background: true.';

function schemaOf(script: string, kept: string, timeoutMs: number): JsonObject {
  return objectOf(
    {
      script: field('string', script),
      session: field('string', `A name under which to keep ${kept}`, {
        minLength: 1,
        maxLength: MAX_SESSION_NAME_LENGTH,
      }),
      end_session: field('boolean', 'Ends the session after'),
      timeout_ms: field('integer', `Default ${timeoutMs}`, { minimum: 1, maximum: MAX_RUN_MS }),
      background: field('boolean', 'Gives a run id at once; may take days, survives restarts'),
      resume: field('string', "A failed script's id: skips calls that succeeded", { minLength: 1 }),
    },
    ['script'],
  );
}

export function executeTools(run: RunScript, runner: ScriptRunner, runtime: 'wasm' | 'tcl'): Tool<Arguments>[] {
  return LANGUAGE_KEYS.map((language) => {
    const { name, tool } = LANGUAGES[language];
    return {
      name: `bin__${language}_execute`,
      title: `Run ${name}`,
      description: tool.describe(runtime),
      inputSchema: schemaOf(tool.script, tool.kept, runner.limits.timeoutMs),
      right: 'basic',
      listed: 'minimal',
      delegates: true,
      unlistedArguments: ['draft'],
      handler(args: Arguments, context: CallContext): MaybePromise<ToolResult> {
        if (args.background) {
          const { background: _, ...rest } = args;
          return runner.startRun(language, rest, context);
        }
        const { session, end_session: endSession, timeout_ms: timeoutMs, resume, draft } = args;
        // Only a run's own script has a journal and no script above it.
        const isRun = context.journal !== undefined && context.nesting === undefined;
        if (!isRun && timeoutMs !== undefined && timeoutMs > MAX_TIMEOUT_MS) throw new UserError(TOO_LONG);
        if (draft !== undefined && !isRun && resume && isStoredRun(resume)) throw new UserError(DRAFT_IS_NO_RUN);
        const script = withoutFence(asSourced(args.script));
        const request = { language, script, session, endSession, timeoutMs, resume, isResumable: true };
        return run(
          draft === undefined ? request : { ...request, ...programOfDraft(language, args.script, draft) },
          context,
        );
      },
    };
  });
}
