import { Semaphore } from '../../base/semaphore.ts';
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import type { Registry } from '../../core/registry.ts';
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
  endSession?: boolean;
  hint?: PlacementHint;
  /** Runs fresh even where calls share a session. */
  isolated?: boolean;
}

export interface RunnerSettings {
  limits: TclLimits;
  /** The session of calls that name none. */
  sharedSession: string | undefined;
}

export interface Census {
  workers: number;
  sessions: number;
}

type Outcome = ToolResult | Promise<ToolResult>;

/** Runs scripts for callers, in whichever runtime: their sessions, their turn, and their result. */
export class Runner {
  readonly #registry: Registry;
  readonly #limits: TclLimits;
  readonly #sharedSession: string | undefined;
  readonly #startRuntime: () => Runtime;
  readonly #sessions: ScriptSessions;
  /** A script only ever waits for deeper ones, so with slots for each depth nested calls cannot deadlock. */
  readonly #slotsByDepth: Semaphore[] = [];
  #runtime: Runtime | undefined;

  constructor(registry: Registry, { limits, sharedSession }: RunnerSettings, startRuntime: () => Runtime) {
    this.#registry = registry;
    this.#limits = limits;
    this.#sharedSession = sharedSession;
    this.#startRuntime = startRuntime;
    this.#sessions = new ScriptSessions(limits, sharedSession, (image: Image) => this.#runtime?.discard(image));
  }

  census(): Census {
    return { workers: this.#runtime?.workers ?? 0, sessions: this.#sessions.count };
  }

  run(request: ScriptRequest, context: CallContext): Outcome {
    const { nesting, caller } = context;
    const inherited = nesting && Math.max(1, Math.ceil(nesting.deadline - performance.now()));
    const job: Job = {
      script: request.script,
      timeoutMs: Math.min(request.timeoutMs ?? inherited ?? this.#limits.timeoutMs, inherited ?? Infinity),
      variables: request.variables,
      session: undefined,
      trusted: caller.rights.has('admin'),
    };
    const name = request.session ?? (nesting || request.isolated ? undefined : this.#sharedSession);
    if (name === undefined) return this.#start(job, request, context, undefined, 0);

    const session = this.#sessions.open(caller, name);
    if (session.turn.tryAcquire()) return this.#start(job, request, context, session, 0);
    // The script that holds the session may be waiting for this one.
    if (nesting) throw new UserError(`The session "${name}" is busy, and a script cannot wait for one. Use another.`);
    return this.#awaitTurn(job, request, context, session);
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
  ): Outcome {
    if (session) {
      job.session = { image: session.image };
      job.variables = [...(job.variables ?? []), [HELD_VARIABLE, undefined]];
    }
    const finish = (printed: string, result: JobResult): ToolResult =>
      report(printed, session ? this.#settle(session, result, request) : result, job, this.#limits);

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
    const live = new LiveRun(this.#registry, this.#limits, context, deadline);
    return this.#runInTurn(job, live, request.hint, context.nesting?.depth ?? 0, deadline)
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
    depth: number,
    deadline: number,
  ): Promise<JobResult> {
    this.#slotsByDepth[depth] ??= new Semaphore(this.#limits.workers, this.#limits.queueLength);
    const slots = this.#slotsByDepth[depth];
    const reason = await slots.acquire(deadline, live.signal);
    if (reason !== 'acquired') return { kind: 'stopped', reason };
    try {
      return await (this.#runtime as Runtime).run({ ...job, timeoutMs: deadline - performance.now() }, live, hint);
    } finally {
      slots.release();
    }
  }

  /** A script that was stopped leaves its session as it was. */
  #settle(session: ScriptSession, result: JobResult, { endSession }: ScriptRequest): JobResult {
    const fits = result.kind === 'stopped' || this.#sessions.advance(session, result.image);
    if (endSession) this.#sessions.advance(session, undefined);
    this.#sessions.release(session);
    return fits || endSession ? result : { kind: 'stopped', reason: 'unsaved' };
  }
}

function crashed(error: unknown): JobResult {
  return { kind: 'stopped', reason: 'crash', detail: (error as Error).message };
}
