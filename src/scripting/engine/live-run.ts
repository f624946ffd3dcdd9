import type { JsonObject } from '../../base/json.ts';
import { Semaphore } from '../../base/semaphore.ts';
import { attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Hold } from '../../core/budget.ts';
import type { CallContext } from '../../core/context.ts';
import type { CallRecord } from '../../core/journal/call-record.ts';
import type { Delivery, Drawn, Readings } from '../../core/journal/entries.ts';
import { Journal, type RunningScript } from '../../core/journal.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { MAX_RUN_MS } from '../../core/runs.ts';
import { WorkClock } from '../../core/work-clock.ts';
import { LANGUAGES } from '../languages.ts';
import { ScriptCalls, type ScriptPlace, type ScriptRequestState } from './calls.ts';
import { checkedValue } from './checked-value.ts';
import { restOf, type SkippingAnswer, type Supply, supplyOf } from './drawing.ts';
import type { Evaluation, HostAnswer, Image, Job, JobResult, Stopped } from './job.ts';
import { checkRequestLength, MAX_TIMEOUT_MS, maxCallsIn, type ScriptLimits } from './limits.ts';
import type { Printed } from './printout.ts';
import { StepRecorder } from './replay.ts';
import type { RequestId } from './step.ts';
import type { Cue } from './tape.ts';
import { type Activity, TimeSpent } from './time-spent.ts';

/** Hosts that restart their own timeout on progress then keep waiting for a silent script. */
const HEARTBEAT_MS = 1000;

/** What all the scripts of one server share. */
export interface RunServices {
  readonly pipeline: Pipeline;
  readonly limits: ScriptLimits;
  /** The right to use a thread or a tclsh, by depth. A script waits only for deeper ones, so nesting cannot deadlock. */
  readonly workersByDepth: Semaphore[];
}

/** Stands between a running script and its caller: passes its output on, makes its calls, and holds its memory. */
export class LiveRun implements RunningScript {
  allPrinted = '';
  /** How many more bytes the script may print and return. */
  outputRoom: number;
  /** A script has none until it asks for something, or leaves work undone. */
  calls: ScriptCalls | undefined;
  /** What the script waits for between its steps. */
  waits: RunningScript | undefined;
  /** What is left of the times and random values of an earlier attempt. */
  supply: Supply | undefined;
  readonly job: Job;
  /** Only a script of a stored run has one. */
  readonly recorder: StepRecorder | undefined;
  readonly context: CallContext;
  readonly limits: ScriptLimits;
  readonly clock: WorkClock;
  readonly #services: RunServices;
  readonly #start: number;
  // Most scripts end in their first step, so the rest is made when it is needed.
  #place: ScriptPlace | undefined;
  #memory: Hold | undefined;
  #output: Hold | undefined;
  #time: TimeSpent | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #reports = 0;
  #blockingRequests = 0;

  constructor(services: RunServices, job: Job, context: CallContext, start: number) {
    this.#start = start;
    this.#services = services;
    this.job = job;
    this.context = context;
    this.limits = services.limits;
    this.outputRoom = services.limits.outputBytes;
    this.clock = new WorkClock(start + job.timeoutMs, context.clock);
    if (!(context.journal as CallRecord | undefined)?.book.log) return;
    const { journal, key } = this.place;
    this.recorder = new StepRecorder(journal, key, job);
    journal.scripts?.add(this);
    // A run's waits are limited by whoever keeps it, so the outermost clock runs only while a script computes.
    if (context.nesting === undefined) this.clock.hold();
  }

  /** A script that no journal knows of begins one. */
  get place(): ScriptPlace {
    if (this.#place) return this.#place;
    const { context, job } = this;
    const record = context.journal as CallRecord | undefined;
    this.#place = {
      journal: (record?.book as Journal | undefined) ?? Journal.inMemory(context),
      key: record?.key ?? '/',
      isPrivate: Boolean(record?.isPrivate || job.hidesSource || context.caller.grant),
    };
    return this.#place;
  }

  get maxCalls(): number {
    return maxCallsIn(this.#place?.journal, this.limits);
  }

  /** A called script with a time limit of its own stays in memory, where that limit runs. */
  get restsUntil(): number | undefined {
    return this.context.nesting && this.job.timeoutMs < MAX_RUN_MS ? undefined : this.waits?.restsUntil;
  }

  /** How long the script may go on without a wait. */
  get stepMs(): number {
    const leftMs = this.deadline - performance.now();
    return this.recorder ? Math.min(leftMs, this.limits.timeoutMs) : leftMs;
  }

  /** On the clock of `performance.now()`. A wait for a person puts it off. */
  get deadline(): number {
    return this.clock.deadline;
  }

  get time(): TimeSpent {
    this.#time ??= new TimeSpent(this.#start);
    return this.#time;
  }

  /** The limit that the calls have passed, if any. */
  get passedLimit(): Stopped | undefined {
    return this.calls?.family.stopped;
  }

  /** Why the script must not go on, if it must not. */
  get stopped(): Stopped | undefined {
    if (this.passedLimit) return this.passedLimit;
    if (this.context.isCancelled) return { kind: 'stopped', reason: 'cancelled' };
    return performance.now() >= this.deadline ? { kind: 'stopped', reason: 'time' } : undefined;
  }

  findSupply(): void {
    const record = this.context.journal as CallRecord | undefined;
    if (!(this.#place?.journal ?? record?.book)?.earlier) return;
    const values = this.place.journal.valuesFor(this.place.key, record?.caller);
    this.supply = values && supplyOf(values, this.job.program.script);
  }

  /** Records what a step has read. Returns how long ago it first ended, if it is replayed. */
  endStep(readings: Readings | undefined, draws: Drawn | undefined): number {
    if (draws) this.supply &&= restOf(this.supply, draws);
    if (readings) return this.recorder?.end(readings, draws) ?? 0;
    if (draws) this.place.journal.noteDrawn(this.place.key, draws);
    return 0;
  }

  /** Says what the script does from now on. */
  turnTo(activity: Activity): void {
    this.clock.setComputing(activity === 'running');
    this.time.turnTo(activity);
  }

  /** For a script that has no result on the spot. From now on its output is progress too. */
  takesTime(): void {
    this.#heartbeat = setInterval(() => this.context.progress(++this.#reports), HEARTBEAT_MS);
    this.#report(this.allPrinted);
  }

  printed({ all, stderr }: Printed): void {
    if (stderr !== '') this.context.log('info', this.job.language, stderr.replace(/\n$/, ''));
    if (all === '') return;
    this.allPrinted += all;
    if (this.recorder && !this.context.nesting) this.place.journal.output = this.allPrinted;
    this.outputRoom -= Buffer.byteLength(all);
    if (this.#heartbeat) this.#report(all);
  }

  /** Makes sure that this much memory is taken for the script, in all. If there is no room, it says why to stop. */
  reserve(bytes: number): Stopped | undefined {
    this.#memory ??= this.context.openHold();
    try {
      if (bytes > this.#memory.bytes) this.#memory.take(bytes - this.#memory.bytes);
      return undefined;
    } catch (refusal) {
      return { kind: 'stopped', reason: 'budget', detail: (refusal as Error).message };
    }
  }

  shrinkTo(bytes: number): void {
    this.#memory?.resize(bytes);
  }

  /** Answers a request of the script's. A failure is an answer too. */
  ask(words: string[], id: RequestId, replay?: ScriptRequestState['replay']): MaybePromise<HostAnswer> {
    const calls = this.#madeCalls;
    const hold = this.context.openHold();
    const request: ScriptRequestState = { id, replay, calls: 0, results: 0 };
    const work = (): MaybePromise<HostAnswer> => {
      hold.take(2 * checkRequestLength(words, this.limits));
      return this.context.inTurn(() => {
        calls.request = request;
        return LANGUAGES[this.job.language].answer(words, calls, hold);
      });
    };
    const done = (answer: HostAnswer): SkippingAnswer => {
      hold.release();
      if (request.calls > 0 && request.results === request.calls) this.recorder?.noteDerivable(id);
      const skipTo = this.supply && calls.place.journal.draws?.skips.get(calls.place.key + id);
      return skipTo ? { ...answer, skipTo } : answer;
    };
    const failed = (error: unknown): HostAnswer => {
      const { message, fields } = error as Error & { fields?: JsonObject };
      return done({ failed: true, text: message, fields });
    };
    const before = this.time.turnTo('calls');
    const answer = attempt(work, done, failed);
    this.time.turnTo(before);
    return answer;
  }

  /** Gives the answer that a request got before its run was taken up again. Nothing is sent. */
  async askAgain(words: string[] | undefined, [id, recorded]: Delivery): Promise<HostAnswer> {
    const { journal, key } = this.place;
    try {
      if (words === undefined) return this.#madeCalls.diverge(id, 'no call');
      // Which of a request's many calls began before one failed was a matter of timing.
      if (recorded && journal.find(`${key}${id}.1`)) return recorded;
      const answer = await this.ask(words, id, recorded ? 'checked' : 'answered');
      // The script must not go on with an error that it never met, as for want of memory.
      if (!recorded && answer.failed) this.#madeCalls.stop(`The run could not be replayed. ${answer.text}`);
      return recorded ?? answer;
    } catch (error) {
      return { failed: true, text: (error as Error).message };
    }
  }

  /** For the further text block of the outermost script's result. */
  remark(remarks: readonly string[]): void {
    for (const remark of remarks) this.#madeCalls.remark(remark);
  }

  /** Takes the requests that will never start. */
  neverAsked(requests: string[][]): void {
    for (const tool of LANGUAGES[this.job.language].toolsIn(requests)) this.#madeCalls.neverMade.push(tool);
  }

  /** Like `ask`, for a script that can do nothing else until it has the answer. */
  async askAndWait(words: string[], readings?: Readings, draws?: Drawn): Promise<HostAnswer> {
    const id = `b${this.#blockingRequests++}`;
    this.endStep(readings, draws);
    const [past] = this.recorder?.pastAnswers ?? [];
    this.turnTo('calls');
    const answer = await (past ? this.askAgain(past[0] === id ? words : undefined, past) : this.ask(words, id));
    if (!this.calls?.context.isCancelled) this.turnTo('running');
    return answer;
  }

  cueAfterBlocking(answer: HostAnswer): Cue | undefined {
    return this.recorder?.begin([[`b${this.#blockingRequests - 1}`, answer]]);
  }

  /** Runs `work` once the caller may have another worker. `mustQueue` lifts the limit on the queue's length. */
  async inWorkerTurn<Value>(mustQueue: boolean, work: () => Promise<Value>): Promise<Value | Stopped> {
    const { nesting, caller, signal } = this.context;
    const { workersByDepth } = this.#services;
    const depth = nesting?.depth ?? 0;
    workersByDepth[depth] ??= Semaphore.allowingEach(this.limits.workers, this.limits.queueLength);
    const workers = workersByDepth[depth];
    this.time.turnTo('worker');
    const reason = await workers.acquire(this.deadline, signal, caller.account.name, mustQueue);
    if (reason !== 'acquired') return { kind: 'stopped', reason };
    try {
      return await this.context.inTurn(() => {
        this.time.turnTo('running');
        return work();
      });
    } finally {
      workers.release(caller.account.name);
    }
  }

  /**
   * However the script ended, the calls that it still waits for are cancelled, and named. Gives the result with the
   * whole cause of a stop, which a runtime does not know.
   */
  close(given: JobResult): JobResult {
    if (given.kind !== 'stopped') {
      if (given.remarks) this.remark(given.remarks);
      for (const tool of given.neverMade ?? []) this.#madeCalls.neverMade.push(tool);
    }
    const result = given.kind === 'value' ? this.#checked(given) : given;
    clearInterval(this.#heartbeat);
    this.clock.setComputing(false);
    this.calls?.close();
    this.#memory?.release();
    this.#place?.journal.scripts?.delete(this);
    if (result.kind === 'stopped') return this.passedLimit ?? (result.reason === 'time' ? this.#timedOut() : result);
    if (!this.recorder?.pastAnswers) return result;
    const how = result.kind === 'error' && !this.place.isPrivate ? `failed (${result.message})` : 'ended';
    const detail = `The run cannot go on: when it was replayed, a script ${how} where its journal has more.`;
    this.#madeCalls.family.stopped ??= { kind: 'stopped', reason: 'calls', detail };
    return this.passedLimit as Stopped;
  }

  #checked(result: Evaluation & { kind: 'value' }): JobResult {
    const media = this.calls && LANGUAGES[this.job.language].mediaOf?.(result.value, this.calls);
    return checkedValue(result, media, this.outputRoom, this.limits);
  }

  #timedOut(): Stopped {
    const isOwnLimit = this.context.nesting && this.job.timeoutMs < MAX_RUN_MS && performance.now() >= this.deadline;
    if (!this.recorder || isOwnLimit) return { kind: 'stopped', reason: 'time', detail: this.time.explain() };
    const limits = `${this.limits.timeoutMs} ms without a wait, and ${MAX_TIMEOUT_MS} ms in all`;
    const advice = 'Look for an endless loop, split the work, or raise --tcl-timeout-ms.';
    return {
      kind: 'stopped',
      reason: 'calls',
      detail: `The script was stopped at a run's time limit for computing: ${limits}. ${advice}`,
    };
  }

  get #madeCalls(): ScriptCalls {
    this.calls ??= new ScriptCalls(this.#services.pipeline, this.limits, this.context, this.clock, this.place);
    return this.calls;
  }

  #report(text: string): void {
    if (text === '') return;
    // Output is bounded by its own limit, and cannot be refused once it is here.
    this.#output ??= this.context.openHold();
    this.#output.resize(2 * this.allPrinted.length);
    this.context.progress(++this.#reports, text);
  }
}

/** Where scripts run: the sandbox, or tclsh. */
export interface Runtime {
  /** The number of threads or processes, busy or not. */
  readonly workers: number;
  /** Whether its scripts can be part of a stored run. */
  readonly canReplay?: boolean;
  /** A job that needs neither a worker nor a wait gives its result on the spot. */
  run(job: Job, live: LiveRun): MaybePromise<JobResult>;
  /** No job will start from this image. */
  discard(image: Image): void;
  /** Stops the workers. The jobs have been cancelled by then. */
  close(): Promise<void>;
}
