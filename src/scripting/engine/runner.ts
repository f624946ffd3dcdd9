import { UserError } from '../../base/user-error.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { CallContext } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { ToolResult } from '../../core/result.ts';
import type { Job, JobResult, Language, PlacementHint, Program } from './job.ts';
import type { ScriptLimits } from './limits.ts';
import { LiveRun, type RunServices, type Runtime } from './live-run.ts';
import { familyOf } from './remarks.ts';
import { explain, report } from './report.ts';
import { type ScriptSession, ScriptSessions } from './sessions.ts';
import { crashed } from './stop.ts';

export interface ScriptRequest extends Program {
  language: Language;
  hidesSource?: boolean;
  timeoutMs?: number;
  session?: string;
  /** How long the session is kept unused, in place of the usual limit. */
  sessionIdleMs?: number;
  endSession?: boolean;
  hint?: PlacementHint;
}

export type RunScript = (request: ScriptRequest, context: CallContext) => MaybePromise<ToolResult>;

/** Runs scripts for callers, in whichever language and runtime: their sessions, their time, and their result. */
export class Runner implements RunServices {
  readonly pipeline: Pipeline;
  readonly limits: ScriptLimits;
  readonly workersByDepth: RunServices['workersByDepth'] = [];
  readonly #runtimes: Record<Language, Runtime>;
  readonly #sessions: ScriptSessions;

  /** Languages may share a runtime. */
  constructor(pipeline: Pipeline, limits: ScriptLimits, runtimes: Record<Language, Runtime>) {
    this.pipeline = pipeline;
    this.limits = limits;
    this.#runtimes = runtimes;
    this.#sessions = new ScriptSessions(limits, runtimes);
  }

  get workerCount(): number {
    return [...new Set(Object.values(this.#runtimes))].reduce((sum, { workers }) => sum + workers, 0);
  }

  get sessionCount(): number {
    return this.#sessions.count;
  }

  readonly run: RunScript = (request, context) => {
    const { nesting, caller, clock } = context;
    const { language, script, variables, checkOnly, hint } = request;
    const now = performance.now();
    const inheritedMs = clock && Math.max(1, Math.ceil(clock.deadline - now));
    const job: Job = {
      language,
      program: { script, variables, checkOnly },
      timeoutMs: Math.min(request.timeoutMs ?? inheritedMs ?? this.limits.timeoutMs, inheritedMs ?? Infinity),
      hidesSource: request.hidesSource,
      session: undefined,
      trusted: caller.rights.has('admin'),
      hint,
    };
    const live = new LiveRun(this, language, context, now, job.timeoutMs);
    const name = request.session;
    if (name === undefined) return this.#start(job, request, live, undefined);

    const session = this.#sessions.open(caller, language, name, request.sessionIdleMs);
    if (session.turn.tryAcquire()) return this.#start(job, request, live, session);
    // The script that holds the session may be waiting for this one.
    if (nesting) throw new UserError(`The session "${name}" is busy, and a script cannot wait for one. Use another.`);
    return this.#awaitTurn(job, request, live, session);
  };

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#runtimes).map((runtime) => runtime.close()));
  }

  async #awaitTurn(job: Job, request: ScriptRequest, live: LiveRun, session: ScriptSession): Promise<ToolResult> {
    live.turnTo('session');
    const reason = await session.turn.acquire(live.deadline, live.context.signal);
    live.time.turnTo('running');
    if (reason === 'acquired') return live.context.inTurn(() => this.#start(job, request, live, session));
    throw new UserError(
      `The session "${session.name}" is busy with other scripts, so this one did not run. Try again later.`,
    );
  }

  #start(
    job: Job,
    request: ScriptRequest,
    live: LiveRun,
    session: ScriptSession | undefined,
  ): MaybePromise<ToolResult> {
    // Only to end a session must take no memory, since that is how a caller gets some back.
    if (session && !(request.endSession && request.script.trim() === '')) job.session = { image: session.image };
    const finish = (given: JobResult): ToolResult => {
      const result = live.close(given);
      const settled = session ? this.#settle(session, result, request) : result;
      const reported = this.#withRemarks(report(live.allPrinted, settled, job, this.limits), settled, job, live);
      return live.calls?.notices?.addTo(reported) ?? reported;
    };
    let result: MaybePromise<JobResult>;
    live.clock.setComputing(true);
    try {
      result = this.#runtimes[job.language].run(job, live);
    } catch (error) {
      result = crashed(error);
    }
    if (!(result instanceof Promise)) return finish(result);
    live.takesTime();
    return result.then(finish, (error: unknown) => finish(crashed(error)));
  }

  /** The script that called this one may catch its error, so a stop is among the remarks of the outermost. */
  #withRemarks(reported: ToolResult, result: JobResult, job: Job, live: LiveRun): ToolResult {
    const { nesting } = live.context;
    if (nesting === undefined) return live.calls?.family.remarks.appendTo(reported) ?? reported;
    const family = familyOf(nesting);
    if (result.kind === 'stopped' && result !== family.stopped && result.reason !== 'cancelled') {
      family.remarks.add(`In a script that it called: ${explain(result, job, this.limits)}`);
    }
    return reported;
  }

  /** A script that was stopped leaves its session as it was. */
  #settle(session: ScriptSession, result: JobResult, { endSession }: ScriptRequest): JobResult {
    const fits = result.kind === 'stopped' || this.#sessions.save(session, result.image);
    if (endSession) this.#sessions.clear(session);
    this.#sessions.release(session);
    return fits || endSession ? result : { kind: 'stopped', reason: 'unsaved' };
  }
}
