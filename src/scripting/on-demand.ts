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
    this.loaded?.run(request, context) ??
    this.#load().then((runner) => context.inTurn(() => runner.run(request, context)));

  async startRun(language: Language, args: RunArguments, context: CallContext): Promise<ToolResult> {
    return (await this.#load()).startRun(language, args, context);
  }

  async close(): Promise<void> {
    await (await this.#loading)?.close();
  }

  async #load(): Promise<Runner> {
    this.#loading ??= this.#create();
    this.loaded = await this.#loading;
    return this.loaded;
  }
}
