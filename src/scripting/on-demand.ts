import type { MaybePromise } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import type { Language } from './engine/job.ts';
import type { ScriptLimits } from './engine/limits.ts';
import type { RunArguments, Runner, RunScript } from './engine/runner.ts';

/** What the tools need of the runner. */
export type ScriptRunner = Pick<Runner, 'limits' | 'run' | 'startRun'>;

/** Loads the engine for the first script, since its code would add milliseconds to every start. */
export class RunnerOnDemand implements ScriptRunner {
  readonly limits: ScriptLimits;
  loaded: Runner | undefined;
  readonly #create: () => Promise<Runner>;
  #loading: Promise<Runner> | undefined;

  constructor(limits: ScriptLimits, create: () => Promise<Runner>) {
    this.limits = limits;
    this.#create = create;
  }

  readonly run: RunScript = (request, context) =>
    this.loaded?.run(request, context) ?? this.#load((runner) => context.measure(() => runner.run(request, context)));

  startRun(language: Language, args: RunArguments, context: CallContext): Promise<ToolResult> {
    return this.#load((runner) => runner.startRun(language, args, context));
  }

  async close(): Promise<void> {
    await (await this.#loading)?.close();
  }

  /** The scripts that have waited all begin in one go, so that no later one of their session overtakes them. */
  async #load(use: (runner: Runner) => MaybePromise<ToolResult>): Promise<ToolResult> {
    this.#loading ??= this.#create();
    this.loaded = await this.#loading;
    return use(this.loaded);
  }
}
