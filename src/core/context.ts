import { setMaxListeners } from 'node:events';
import { nowMs } from '../base/clock.ts';
import { Lifetime } from '../base/lifetime.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Hold } from './budget.ts';
import type { Caller } from './caller.ts';
import type { LogLevel, McpClient } from './client.ts';
import type { Span } from './span.ts';
import type { WorkClock } from './work-clock.ts';

/** What a call inherits from the script that made it. */
export interface Nesting {
  /** 1 for a call by a script that a client started. */
  readonly depth: number;
  /** The script's memory limit. A tool gives a script its whole result, or fails if that is larger than this. */
  readonly maxResultBytes: number;
  /** Shared by everything that one outside call sets off. */
  readonly tally: { calls: number };
  /** Tells the outermost script's caller something. In a result, the script would take it for data. */
  readonly remark?: (text: string) => void;
}

/** A call's place in the journal of its script or its run. See journal.ts. */
export interface JournalPlace {
  /** The same each time that a run is replayed. */
  readonly key: string;
  /** Whether the call had passed the policy before its run was taken up again. */
  readonly wasAdmitted: boolean;
  /** Whether `resume` has answered the call from an earlier attempt, so that it is not made. */
  readonly isRecalled: boolean;
  /** Gives the result, if the call has been made before. Throws if it must not be made again. */
  recall(call: CallContext): object | undefined;
  /** Records the call, runs its handler as `work`, and records the outcome. */
  handle(call: CallContext, work: () => MaybePromise<object>): MaybePromise<object>;
}

const nothing = (): void => {};

/** How a part of some work differs from the whole. */
type Differences = Partial<Pick<CallContext, 'caller' | 'nesting' | 'clock'>>;

/**
 * A piece of work, as its handler sees it. The work is not the request that started it: it may outlive that request
 * while it waits for an answer, and work from the library or the command line has no request at all.
 */
export class CallContext {
  readonly caller: Caller;
  readonly nesting: Nesting | undefined;
  /** The nearest time limit that the work is under. */
  readonly clock: WorkClock | undefined;
  /** The record of the call whose handler does this work, if the pipeline traces calls. */
  call: CallContext | undefined;
  /** Set for a script's call and a run's. Only the handler of a tool that delegates gets one. */
  journal: JournalPlace | undefined;
  /** The work's place in a trace, if OpenTelemetry is configured. */
  span: Span | undefined;
  readonly #parent: CallContext | undefined;
  /** The context that is cancelled in this one's place: itself, or for a call, the work that made the call. */
  readonly #scope: CallContext;
  // The fields below are made on first use, since a call that is answered at once needs none.
  #lifetime: Lifetime | undefined;
  #controller: AbortController | undefined;
  #held: Hold | undefined;
  #client: McpClient | undefined;
  #waitedAt: number | undefined;
  #hasEnded = false;

  constructor(caller: Caller, parent?: CallContext, differences?: Differences, call?: CallContext) {
    this.caller = caller;
    this.nesting = differences?.nesting ?? parent?.nesting;
    this.clock = differences?.clock ?? parent?.clock;
    this.call = call ?? parent?.call;
    this.journal = parent?.journal;
    this.span = parent?.span;
    this.#parent = parent;
    this.#scope = parent && !differences ? parent.#scope : this;
  }

  get client(): McpClient | undefined {
    return this.#parent ? this.#parent.client : this.#client;
  }

  /** Whether this is the whole work of a client's request, and not some part of it. */
  get isClientsOwn(): boolean {
    return this.#client !== undefined;
  }

  get isCancelled(): boolean {
    return this.#scope.#hasEnded;
  }

  /** Aborts when the work is cancelled. `onCancel` is cheaper. */
  get signal(): AbortSignal {
    if (this.#scope !== this) return this.#scope.signal;
    if (this.#controller === undefined) {
      const controller = new AbortController();
      this.#controller = controller;
      // Each of a script's calls that run side by side may listen to it.
      if (this.nesting) setMaxListeners(0, controller.signal);
      this.onCancel(() => controller.abort());
    }
    return this.#controller.signal;
  }

  /** When any part of the whole work last began to wait for a person or a run, on the clock of `nowMs`. */
  get waitedAt(): number | undefined {
    return this.#parent ? this.#parent.waitedAt : this.#waitedAt;
  }

  /** Keeps the calls that are under way out of the plots of latency. */
  noteWait(): void {
    if (this.#parent) this.#parent.noteWait();
    else this.#waitedAt = nowMs();
  }

  /** From now on, the progress, logs and questions of this work and its children go to this client. */
  reportTo(client: McpClient): void {
    this.#client = client;
  }

  /** Part of this work, which is cancelled with it. Cancel the child when it is done, which frees what it holds. */
  child(differences: Differences = {}): CallContext {
    const child = new CallContext(differences.caller ?? this.caller, this, differences);
    const unlink = this.onCancel(() => child.cancel());
    child.onCancel(unlink);
    return child;
  }

  /** Takes memory until the call ends, or a child is cancelled. Throws an `OverBudget` if there is no room. */
  hold(bytes: number): void {
    this.#wholeHold.take(bytes);
  }

  /** Like `hold`, for memory that shrinks or is given back early. */
  openHold(): Hold {
    return this.#wholeHold.openPart();
  }

  /**
   * Lets other callers have the main thread, and goes on in this caller's next turn. Give heavy work as `job`: its time
   * is counted against the caller, which that of the code after an `await` cannot be.
   */
  yield<Value = void>(job: () => MaybePromise<Value> = nothing as () => Value): Promise<Value> {
    return this.caller.account.time.inNextTurn(job);
  }

  /** Like `yield`, but runs the job at once, with no promise, unless the caller has used up its turn. */
  inTurn<Value>(job: () => MaybePromise<Value>): MaybePromise<Value> {
    return this.caller.account.time.inTurn(job);
  }

  /** Counts a job that cannot be put off against the caller's turn. */
  measure<Value>(job: () => Value): Value {
    return this.caller.account.time.measure(job);
  }

  /** Returns a function that removes the listener. */
  onCancel(listener: () => void): () => void {
    const scope = this.#scope;
    scope.#lifetime ??= new Lifetime();
    if (scope.#hasEnded) scope.#lifetime.end();
    return scope.#lifetime.onEnd(listener);
  }

  cancel(): void {
    const scope = this.#scope;
    scope.end();
    scope.#lifetime?.end();
  }

  /** Frees what the work holds. Only the pipeline calls this, for a call whose handler has finished. */
  end(): void {
    this.#hasEnded = true;
    this.#held?.close();
  }

  /** Reaches the client only if it asked for progress. A script reports its own, and not that of its calls. */
  progress(done: number, message?: string, total?: number, digitsFrom?: object): void {
    if (this.nesting === undefined) this.client?.progress(done, message, total, digitsFrom);
  }

  /** Reaches the client only if it asked for logs of this level. */
  log(level: LogLevel, logger: string, data: unknown): void {
    this.client?.log(level, logger, data);
  }

  get #wholeHold(): Hold {
    this.#held ??= this.caller.account.openHold();
    if (this.#hasEnded) this.#held.close();
    return this.#held;
  }
}

/** The nesting of the calls that a script makes, when that script runs in this context. */
export function nestedIn({ nesting }: CallContext, maxResultBytes: number, remark?: Nesting['remark']): Nesting {
  return { depth: (nesting?.depth ?? 0) + 1, maxResultBytes, tally: nesting?.tally ?? { calls: 0 }, remark };
}
