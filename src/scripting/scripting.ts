import { UserError } from '../base/user-error.ts';
import type { Budget } from '../core/budget.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { SessionClaims } from '../core/session-claims.ts';
import type { Tool } from '../core/tool.ts';
import type { Store } from '../store/store.ts';
import { FailedScripts } from './engine/failed-scripts.ts';
import type { ScriptLimits } from './engine/limits.ts';
import type { RunScript } from './engine/runner.ts';
import { executeTools } from './execute-tools.ts';
import { RunnerOnDemand } from './on-demand.ts';
import type { ReadToolFile } from './saved/services.ts';
import { savedToolTools } from './saved/tools.ts';
import { UserTools } from './saved/user-tools.ts';
import { guideTool } from './tcl/guide-tool.ts';
import { findTclsh, NO_TCLSH } from './tcl/native/locate.ts';
import { NativeRuntime } from './tcl/native/native-runtime.ts';
import { runtimeInfoTool } from './tcl/runtime-info-tool.ts';

export interface ScriptingSettings {
  runtime: 'wasm' | 'tcl';
  store: Store;
  limits: ScriptLimits;
  budget: Budget;
  /** Wraps how callers' own scripts and tools are run. */
  wrapScripts?: (run: RunScript) => RunScript;
  /** Gives nothing unless other instances serve the same callers. */
  sessionClaims?(): SessionClaims | undefined;
  /** Loaded on the first discovery. */
  toolFileReader(): Promise<ReadToolFile>;
}

export interface Scripting {
  runner: RunnerOnDemand;
  failed: FailedScripts;
  userTools: UserTools;
  /** The built-in tools that run, save and explain scripts. */
  tools: Tool[];
  close(): Promise<void>;
}

function runnerFor(pipeline: Pipeline, settings: ScriptingSettings, failed: FailedScripts): RunnerOnDemand {
  const { runtime, limits, budget } = settings;
  const tclsh = runtime === 'tcl' ? findTclsh() : undefined;
  if (runtime === 'tcl' && tclsh === undefined) throw new UserError(NO_TCLSH);
  return new RunnerOnDemand(limits, async () => {
    const { Runner } = await import('./engine/runner.ts');
    const sandbox = new (await import('./engine/sandbox.ts')).Sandbox(limits, budget);
    return new Runner(pipeline, limits, { tcl: tclsh ? new NativeRuntime(tclsh) : sandbox, js: sandbox }, failed);
  });
}

function claimingSessions(run: RunScript, { sessionClaims, limits }: ScriptingSettings): RunScript {
  return (request, context) => {
    const { session: name, language, sessionIdleMs: idleMs = limits.sessionIdleMs, endSession = false } = request;
    const claims = sessionClaims?.();
    if (name === undefined || claims === undefined) return run(request, context);
    const use = { kind: `${language} session`, name, owner: context.caller.owner, idleMs, isLast: endSession };
    return claims.use(use, context, () => run(request, context));
  };
}

/** Wires scripts and saved tools together. No interpreter is loaded and no file read until a tool is used. */
export function createScripting(pipeline: Pipeline, settings: ScriptingSettings): Scripting {
  const { runtime, limits, store, wrapScripts, toolFileReader } = settings;
  const failed = new FailedScripts();
  const runner = runnerFor(pipeline, settings, failed);
  const inItsInstance = claimingSessions(runner.run, settings);
  const run = wrapScripts?.(inItsInstance) ?? inItsInstance;
  const userTools = new UserTools(run, store, pipeline.rightsOn);
  return {
    runner,
    failed,
    userTools,
    tools: [
      ...executeTools(run, runner, runtime),
      runtimeInfoTool(runner, runtime, limits),
      guideTool,
      ...savedToolTools({ pipeline, runner, userTools, run, toolFileReader }),
    ],
    close(): Promise<void> {
      userTools.store.close();
      return runner.close();
    },
  };
}
