import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { andThen, type MaybePromise } from '../../base/waiting.ts';
import type { CallContext } from '../../core/context.ts';
import type { CallRecord } from '../../core/journal/call-record.ts';
import { handlerAbove } from '../../core/journal/targets.ts';
import { Journal } from '../../core/journal.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { type ToolResult, textResult, withRemark } from '../../core/result.ts';
import { MAX_RUN_MS } from '../../core/runs.ts';
import { type FailedScripts, isStoredRun } from './failed-scripts.ts';
import type { Job, JobResult, Language, ScriptRequest } from './job.ts';
import { MAX_TIMEOUT_MS, type ScriptLimits } from './limits.ts';
import { LiveRun, type RunServices, type Runtime } from './live-run.ts';
import { noteOnNewSession, notesOnFailure, notesOnSuccess } from './notes.ts';
import { familyOf } from './remarks.ts';
import { explain, report } from './report.ts';
import { type ScriptSession, ScriptSessions } from './sessions.ts';
import { crashed } from './stop.ts';

export type { ScriptRequest };

export type RunScript = (request: ScriptRequest, context: CallContext) => MaybePromise<ToolResult>;

export type RunArguments = { script: string; session?: string; resume?: string };

const NO_SESSION_IN_RUN: string =
  'A run cannot use a session, since a session does not outlast a restart. Leave out session, and put what the script needs into the script.';
const NO_TCLSH_IN_RUN: string =
  'A run cannot use --runtime tcl, since what tclsh does cannot be replayed. Use JavaScript, or the default runtime.';

/** Runs scripts for callers, in whichever language and runtime: their sessions, their time, and their result. */
export class Runner implements RunServices {
  readonly pipeline: Pipeline;
  readonly limits: ScriptLimits;
  readonly workersByDepth: RunServices['workersByDepth'] = [];
  readonly failed: FailedScripts;
  readonly #runtimes: Record<Language, Runtime>;
  readonly #sessions: ScriptSessions;

  /** Languages may share a runtime. */
  constructor(pipeline: Pipeline, limits: ScriptLimits, runtimes: Record<Language, Runtime>, failed: FailedScripts) {
    this.failed = failed;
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
    const { language, script, variables, checkOnly, isDraft, hint } = request;
    const now = performance.now();
    // A program's handler is never replayed, so it may run what a run's journal cannot hold, as one whole call.
    const record = context.journal as CallRecord | undefined;
    const isUnderHandler = record?.book.log && handlerAbove(record.key) !== undefined;
    if (isUnderHandler && (request.session || !this.#runtimes[language].canReplay)) context.journal = undefined;
    const isInRun = (context.journal as CallRecord | undefined)?.book.log !== undefined;
    const inheritedMs = clock && Math.max(1, Math.ceil(clock.deadline - now));
    const job: Job = {
      language,
      program: { script, variables, checkOnly, isDraft },
      timeoutMs: Math.min(request.timeoutMs ?? inheritedMs ?? this.limits.timeoutMs, inheritedMs ?? Infinity),
      hidesSource: request.hidesSource,
      session: undefined,
      trusted: caller.rights.has('admin'),
      hint,
    };
    // The outermost script's clock counts only computing, which includes that of the scripts that it calls.
    if (isInRun) job.timeoutMs = nesting ? (request.timeoutMs ?? MAX_RUN_MS) : MAX_TIMEOUT_MS;
    // A session that the caller did not ask for is left out of a run.
    const name = isInRun && request.sessionIdleMs ? undefined : request.session;
    if (isInRun) this.checkCanReplay(language, name);
    if (nesting && request.resume)
      throw new UserError('A script that another calls cannot resume. Resume the outermost.');
    if (!isInRun && request.resume && isStoredRun(request.resume)) return this.#asRun(request, request.resume, context);
    const live = new LiveRun(this, job, context, now);
    if (request.resume === undefined) return this.#inSession(name, request, live);
    return this.#resume(request.resume, live, () => this.#inSession(name, request, live));
  };

  /** Throws unless such a script can be part of a run. */
  checkCanReplay(language: Language, session: string | undefined): void {
    if (session !== undefined) throw new UserError(NO_SESSION_IN_RUN);
    if (!this.#runtimes[language].canReplay) throw new UserError(NO_TCLSH_IN_RUN);
  }

  /** For `background: true`. A failed script's calls are stored with the run that resumes it. */
  async startRun(language: Language, args: RunArguments, context: CallContext): Promise<ToolResult> {
    const { session, resume } = args;
    const tool = `bin__${language}_execute`;
    this.checkCanReplay(language, session);
    const runs = await this.pipeline.runs();
    if (resume === undefined || isStoredRun(resume)) {
      if (resume) await runs.checkCanResume(resume, context);
      return runs.background(tool, args, context);
    }
    const failed = this.failed.find(context.caller, resume);
    failed.resumedAs = resume;
    let run: string | undefined;
    try {
      const reply = await runs.background(tool, args, context, this.failed.attemptOf(failed, context.caller));
      run = (reply.structuredContent as JsonObject).run as string;
      return reply;
    } finally {
      failed.resumedAs = run;
    }
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#runtimes).map((runtime) => runtime.close()));
  }

  /** Only a run may resume a run, or a later attempt would not know what this one has done. */
  async #asRun(request: ScriptRequest, resume: string, context: CallContext): Promise<ToolResult> {
    const { language, script, timeoutMs } = request;
    this.checkCanReplay(language, request.sessionIdleMs ? undefined : request.session);
    const runs = await this.pipeline.runs();
    await runs.checkCanResume(resume, context);
    const args = timeoutMs ? { script, resume, timeout_ms: timeoutMs } : { script, resume };
    const waitMs = timeoutMs ? Infinity : this.limits.timeoutMs;
    return runs.foreground(`bin__${language}_execute`, args, context, waitMs);
  }

  async #resume(id: string, live: LiveRun, run: () => MaybePromise<ToolResult>): Promise<ToolResult> {
    const { context } = live;
    const { journal } = live.place;
    // A run that is replayed has the earlier calls in its own journal.
    const failed = journal.earlier || isStoredRun(id) ? undefined : this.failed.find(context.caller, id, journal.id);
    if (failed) {
      failed.resumedAs = journal.id ?? id;
      journal.resume(this.failed.attemptOf(failed, context.caller));
    } else if (!journal.earlier) {
      journal.resume(Journal.of(await (await this.pipeline.runs()).takeOver(id, context)).forResume());
    }
    try {
      return await run();
    } finally {
      // The end of an ordinary script has replaced this, unless the script could not begin.
      if (failed && !journal.log) failed.resumedAs = undefined;
    }
  }

  #inSession(name: string | undefined, request: ScriptRequest, live: LiveRun): MaybePromise<ToolResult> {
    if (name === undefined) return this.#start(request, live, undefined);
    const { caller, nesting } = live.context;
    const session = this.#sessions.open(caller, request.language, name, request.sessionIdleMs);
    if (session.turn.tryAcquire()) return this.#start(request, live, session);
    // The script that holds the session may be waiting for this one.
    if (nesting) throw new UserError(`The session "${name}" is busy, and a script cannot wait for one. Use another.`);
    return this.#awaitTurn(request, live, session);
  }

  async #awaitTurn(request: ScriptRequest, live: LiveRun, session: ScriptSession): Promise<ToolResult> {
    live.turnTo('session');
    const reason = await session.turn.acquire(live.deadline, live.context.signal);
    live.time.turnTo('running');
    if (reason === 'acquired') return live.context.inTurn(() => this.#start(request, live, session));
    throw new UserError(
      `The session "${session.name}" is busy with other scripts, so this one did not run. Try again later.`,
    );
  }

  #start(request: ScriptRequest, live: LiveRun, session: ScriptSession | undefined): MaybePromise<ToolResult> {
    const { job } = live;
    // Only to end a session must take no memory, since that is how a caller gets some back.
    if (session && !(request.endSession && request.script.trim() === '')) job.session = { image: session.image };
    const finish = (given: JobResult): MaybePromise<ToolResult> => {
      const result = live.close(given);
      const settled = session ? this.#settle(session, result, request) : result;
      return andThen(this.#withKeptValue(settled, live), (final) => this.#report(final, request, live));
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

  /** A script that was stopped leaves its session as it was. */
  #settle(session: ScriptSession, result: JobResult, { endSession }: ScriptRequest): JobResult {
    const fits = result.kind === 'stopped' || this.#sessions.save(session, result.image);
    if (endSession) this.#sessions.clear(session);
    this.#sessions.release(session);
    return fits || endSession ? result : { kind: 'stopped', reason: 'unsaved' };
  }

  /** A value that is too large to give is kept, so that the work need not be done again. */
  #withKeptValue(result: JobResult, live: LiveRun): MaybePromise<JobResult> {
    if (result.kind !== 'stopped' || result.value === undefined) return result;
    const { value } = result;
    const { context } = live;
    const { id, log } = live.place.journal;
    const preview = log
      ? import('./stored-values.ts').then(({ storeValue }) => storeValue(value, id as string, log))
      : this.pipeline.kept().then((kept) => context.inTurn(() => kept.keep(textResult(value), context)));
    return preview
      .catch((refusal: Error) => `Its value could not be kept. ${refusal.message}`)
      .then((detail) => ({ ...result, detail }));
  }

  #report(result: JobResult, request: ScriptRequest, live: LiveRun): ToolResult {
    const { job, calls } = live;
    const { nesting } = live.context;
    let reported = report(live.allPrinted, result, job, this.limits);
    if (request.isDraft && result.kind === 'error') reported._meta = { 'pinion/line': result.line };
    const notes = noteOnNewSession(request, job);
    if (nesting) {
      const family = familyOf(nesting);
      // The script that called this one may catch its error, so a stop is among the remarks of the outermost.
      if (result.kind === 'stopped' && result !== family.stopped && result.reason !== 'cancelled') {
        notes.push(`In a script that it called: ${explain(result, job, this.limits)}`);
      }
      for (const note of notes) family.remarks.add(note);
    } else {
      reported = calls?.family.remarks.appendTo(reported) ?? reported;
      if (result.kind === 'value') notes.push(...notesOnSuccess(request, live, this.failed));
      else notes.push(...notesOnFailure(result, request, live, this.failed));
      if (notes.length > 0) reported = withRemark(reported, notes.join('\n'));
    }
    return calls?.notices?.addTo(reported) ?? reported;
  }
}
