import { Semaphore } from '../../base/semaphore.ts';
import { attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Hold } from '../../core/budget.ts';
import type { CallContext } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { WorkClock } from '../../core/work-clock.ts';
import { LANGUAGES } from '../languages.ts';
import { ScriptCalls } from './calls.ts';
import type { HostAnswer, Image, Job, JobResult, Language, Stopped } from './job.ts';
import { checkRequestLength, type ScriptLimits } from './limits.ts';
import type { Printed } from './printout.ts';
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
export class LiveRun {
  allPrinted = '';
  /** How many more bytes the script may print and return. */
  outputRoom: number;
  /** A script has none until it asks for something, or leaves work undone. */
  calls: ScriptCalls | undefined;
  readonly context: CallContext;
  readonly limits: ScriptLimits;
  readonly clock: WorkClock;
  readonly #services: RunServices;
  readonly #language: Language;
  readonly #start: number;
  // Most scripts end in their first step, so the rest is made when it is needed.
  #memory: Hold | undefined;
  #output: Hold | undefined;
  #time: TimeSpent | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #reports = 0;

  constructor(services: RunServices, language: Language, context: CallContext, start: number, timeoutMs: number) {
    this.#start = start;
    this.#services = services;
    this.#language = language;
    this.context = context;
    this.limits = services.limits;
    this.outputRoom = services.limits.outputBytes;
    this.clock = new WorkClock(start + timeoutMs, context.clock);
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
    if (stderr !== '') this.context.log('info', this.#language, stderr.replace(/\n$/, ''));
    if (all === '') return;
    this.allPrinted += all;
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
  ask(words: string[]): MaybePromise<HostAnswer> {
    const calls = this.#madeCalls;
    const hold = this.context.openHold();
    const work = (): MaybePromise<HostAnswer> => {
      hold.take(2 * checkRequestLength(words, this.limits));
      return this.context.inTurn(() => LANGUAGES[this.#language].answer(words, calls, hold));
    };
    const done = (answer: HostAnswer): HostAnswer => {
      hold.release();
      return answer;
    };
    const before = this.time.turnTo('calls');
    const answer = attempt(work, done, (error) => done({ failed: true, text: (error as Error).message }));
    this.time.turnTo(before);
    return answer;
  }

  /** For the further text block of the outermost script's result. */
  remark(remarks: readonly string[]): void {
    for (const remark of remarks) this.#madeCalls.family.remarks.add(remark);
  }

  /** Takes the requests that will never start. */
  neverAsked(requests: string[][]): void {
    for (const tool of LANGUAGES[this.#language].toolsIn(requests)) this.#madeCalls.neverMade.push(tool);
  }

  /** Like `ask`, for a script that can do nothing else until it has the answer. */
  async askAndWait(words: string[]): Promise<HostAnswer> {
    this.turnTo('calls');
    const answer = await this.ask(words);
    if (!this.calls?.context.isCancelled) this.turnTo('running');
    return answer;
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
  close(result: JobResult): JobResult {
    if (result.kind !== 'stopped') {
      if (result.remarks) this.remark(result.remarks);
      for (const tool of result.neverMade ?? []) this.#madeCalls.neverMade.push(tool);
    }
    clearInterval(this.#heartbeat);
    this.clock.setComputing(false);
    this.calls?.close();
    this.#memory?.release();
    if (result.kind !== 'stopped') return result;
    return this.passedLimit ?? (result.reason === 'time' ? { ...result, detail: this.time.explain() } : result);
  }

  get #madeCalls(): ScriptCalls {
    this.calls ??= new ScriptCalls(this.#services.pipeline, this.limits, this.context, this.clock);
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
  /** A job that needs neither a worker nor a wait gives its result on the spot. */
  run(job: Job, live: LiveRun): MaybePromise<JobResult>;
  /** No job will start from this image. */
  discard(image: Image): void;
  /** Stops the workers. The jobs have been cancelled by then. */
  close(): Promise<void>;
}
