import { Semaphore } from '../../base/semaphore.ts';
import { messageOf } from '../../base/shortage.ts';
import { UserError } from '../../base/user-error.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { CallContext } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { ToolResult } from '../../core/result.ts';
import { HELD_VARIABLE } from '../tcl/commands/json.ts';
import type { Image, Job, JobResult, PlacementHint, Runtime, Variables } from './job.ts';
import type { TclLimits } from './limits.ts';
import { LiveRun, logStderr } from './live-run.ts';
import { report } from './report.ts';
import { type ScriptSession, ScriptSessions } from './sessions.ts';

export interface ScriptRequest {
  script: string;
  variables?: Variables;
  timeoutMs?: number;
  session?: string;
  /** How long the session is kept unused, in place of the usual limit. */
  sessionIdleMs?: number;
  endSession?: boolean;
  hint?: PlacementHint;
}

export type RunScript = (request: ScriptRequest, context: CallContext) => MaybePromise<ToolResult>;

/** Runs scripts for callers, in whichever runtime: their sessions, their turn, and their result. */
export class Runner {
  readonly limits: TclLimits;
  readonly #pipeline: Pipeline;
  readonly #startRuntime: () => Runtime;
  readonly #sessions: ScriptSessions;
  /** A script only ever waits for deeper ones, so with workers for each depth nested calls cannot deadlock. */
  readonly #workersByDepth: Semaphore[] = [];
  #runtime: Runtime | undefined;

  constructor(pipeline: Pipeline, limits: TclLimits, startRuntime: () => Runtime) {
    this.limits = limits;
    this.#pipeline = pipeline;
    this.#startRuntime = startRuntime;
    this.#sessions = new ScriptSessions(limits, (image: Image) => this.#runtime?.discard(image));
  }

  get workerCount(): number {
    return this.#runtime?.workers ?? 0;
  }

  get sessionCount(): number {
    return this.#sessions.count;
  }

  readonly run: RunScript = (request, context) => {
    const { nesting, caller } = context;
    const inheritedMs = nesting && Math.max(1, Math.ceil(nesting.deadline - performance.now()));
    const job: Job = {
      script: request.script,
      timeoutMs: Math.min(request.timeoutMs ?? inheritedMs ?? this.limits.timeoutMs, inheritedMs ?? Infinity),
      variables: request.variables,
      session: undefined,
      trusted: caller.rights.has('admin'),
    };
    const name = request.session;
    if (name === undefined) return this.#start(job, request, context, undefined, 0);

    const session = this.#sessions.open(caller, name, request.sessionIdleMs);
    if (session.turn.tryAcquire()) return this.#start(job, request, context, session, 0);
    // The script that holds the session may be waiting for this one.
    if (nesting) throw new UserError(`The session "${name}" is busy, and a script cannot wait for one. Use another.`);
    return this.#awaitTurn(job, request, context, session);
  };

  async close(): Promise<void> {
    await this.#runtime?.close();
  }

  async #awaitTurn(
    job: Job,
    request: ScriptRequest,
    context: CallContext,
    session: ScriptSession,
  ): Promise<ToolResult> {
    const asked = performance.now();
    const reason = await session.turn.acquire(asked + job.timeoutMs, context.signal);
    if (reason === 'acquired') return this.#start(job, request, context, session, performance.now() - asked);
    throw new UserError(
      `The session "${session.name}" is busy with other scripts, so this one did not run. Try again later.`,
    );
  }

  #start(
    job: Job,
    request: ScriptRequest,
    context: CallContext,
    session: ScriptSession | undefined,
    waitedMs: number,
  ): MaybePromise<ToolResult> {
    // Only to end a session must take no memory, since that is how a caller gets some back.
    if (session && !(request.endSession && job.script.trim() === '')) {
      job.session = { image: session.image };
      job.variables = [...(job.variables ?? []), [HELD_VARIABLE, undefined]];
    }
    const finish = (printed: string, result: JobResult): ToolResult =>
      report(printed, session ? this.#settle(session, result, request) : result, job, this.limits);

    let quick: ReturnType<Runtime['attempt']>;
    try {
      this.#runtime ??= this.#startRuntime();
      quick = request.hint?.slow ? undefined : this.#runtime.attempt(job);
    } catch (error) {
      return finish('', crashed(error));
    }
    if (quick) {
      logStderr(quick.printed, context);
      return finish(quick.printed.all, quick.result);
    }
    const deadline = performance.now() + job.timeoutMs - waitedMs;
    const live = new LiveRun(this.#pipeline, this.limits, context, deadline);
    return this.#runInTurn(job, live, request.hint, context, deadline)
      .catch(crashed)
      .then((result) => {
        live.close();
        return finish(live.allPrinted, result);
      });
  }

  async #runInTurn(
    job: Job,
    live: LiveRun,
    hint: PlacementHint | undefined,
    { nesting, caller }: CallContext,
    deadline: number,
  ): Promise<JobResult> {
    const { name, time } = caller.account;
    const depth = nesting?.depth ?? 0;
    this.#workersByDepth[depth] ??= Semaphore.allowingEach(this.limits.workers, this.limits.queueLength);
    const workers = this.#workersByDepth[depth];
    const reason = await workers.acquire(deadline, live.signal, name);
    if (reason !== 'acquired') return { kind: 'stopped', reason };
    try {
      const runtime = this.#runtime as Runtime;
      const result = await time.inTurn(() =>
        runtime.run({ ...job, timeoutMs: deadline - performance.now() }, live, hint),
      );
      return result.kind === 'stopped' && result.reason === 'budget' ? { ...result, detail: live.refusal } : result;
    } finally {
      workers.release(name);
    }
  }

  /** A script that was stopped leaves its session as it was. */
  #settle(session: ScriptSession, result: JobResult, { endSession }: ScriptRequest): JobResult {
    const fits = result.kind === 'stopped' || this.#sessions.save(session, result.image);
    if (endSession) this.#sessions.clear(session);
    this.#sessions.release(session);
    return fits || endSession ? result : { kind: 'stopped', reason: 'unsaved' };
  }
}

function crashed(error: unknown): JobResult {
  return { kind: 'stopped', reason: 'crash', detail: messageOf(error) };
}
