import { sharedNow } from '../../base/clock.ts';
import { parseExact, stringifyExact, stringifyExactCopies } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { messageOf } from '../../base/shortage.ts';
import { attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Call, CallArguments, Target } from '../call.ts';
import { CallContext, type JournalPlace } from '../context.ts';
import { CallFailed, McpError, Unanswered } from '../errors.ts';
import type { Pipeline } from '../pipeline.ts';
import { errorResult, type ToolResult } from '../result.ts';
import type { Tool } from '../tool.ts';
import { canonical, digestOf } from './digest.ts';
import type { Draws } from './draws.ts';
import type { EarlierCalls } from './earlier-calls.ts';
import type { CallEntry, EarlierCall, Effect, JournalLog, Written } from './entries.ts';
import { CannotGoOn, INTERNAL, InDoubt } from './errors.ts';
import { effectOf, handlerAbove, isChange, lastingNameOf, shellOf } from './targets.ts';

const MAX_SHOWN_LENGTH = 500;

/** What the records of one journal share. */
export interface Book {
  readonly log: JournalLog | undefined;
  /** The calls that were admitted or refused, in that order. */
  readonly records: Set<CallRecord>;
  /** Those of them that have no answer, or none yet. */
  readonly unanswered: Set<CallRecord>;
  readonly earlier: EarlierCalls | undefined;
  /** Unset until a script draws a time or a random value. */
  readonly draws: Draws | undefined;
  readonly isDraining: boolean;
  /** The calls that are in the pipeline. */
  open: number;
  /** The writes and reads that are with their handlers, or are about to be. */
  inFlight: number;
  /** Whether the answer to a write has come since the last sync. */
  owesSync: boolean;
  recordAt(key: string): CallRecord;
  /** Only a stored run finds any. */
  find(key: string): CallRecord | undefined;
  /** Whether there is room to keep the value in memory, which is then taken. */
  keeps(value: unknown, effect: Effect | undefined): boolean;
}

type Identity = Pick<EarlierCall, 'signature' | 'shell'>;

const cancelled = (): Error => new CallFailed('The call was cancelled before it began.');

/** One call in a journal. The pipeline finds it on the call's context. */
export class CallRecord implements JournalPlace {
  readonly key: string;
  readonly book: Book;
  /** The name as it was written, until the tool is known. */
  tool = '';
  /** `unanswered` is for a call that was sent, and then cancelled or cut off by a restart. */
  state: 'new' | 'running' | 'unanswered' | 'succeeded' | 'failed' = 'new';
  effect: Effect | undefined;
  written: Written | undefined;
  /** The call is made by a script that the run's caller may not see into. */
  isPrivate = false;
  /** In a stored run, only until a replay has used it. A message stands for a call that threw. */
  outcome: ToolResult | string | undefined;
  /** What `EarlierCalls.take` gave for this call. */
  recalled: EarlierCall[] | undefined;
  /** How many steps had drawn fresh values before the call. Unset if nothing had been drawn. */
  drawsBefore: number | undefined;
  /** The call that runs this one, or this script. */
  caller: CallRecord | undefined;
  #arguments: JsonObject | undefined;
  #lastingName: string | undefined;
  #identity: Identity | undefined;
  /** For a program's handler: how many calls it has made, and what aborts when the script that called it ends. */
  #innerCalls = 0;
  #scriptEnd: AbortSignal | undefined;

  constructor(book: Book, key: string) {
    this.book = book;
    this.key = key;
  }

  get wasAdmitted(): boolean {
    return this.effect !== undefined;
  }

  get lastingName(): string {
    return this.#lastingName ?? this.tool;
  }

  get isRecalled(): boolean {
    return this.recalled !== undefined;
  }

  /** Whether the call may have changed something, without a result to say so. */
  get isInDoubt(): boolean {
    return this.effect === 'writes' && (this.state === 'running' || this.state === 'unanswered');
  }

  /** Whether the call is in doubt, or has made a call that is. */
  get leavesDoubt(): boolean {
    if (this.isInDoubt || (this.effect !== 'delegates' && this.#innerCalls === 0)) return this.isInDoubt;
    return [...this.book.unanswered].some(({ isInDoubt, key }) => isInDoubt && key.startsWith(`${this.key}/`));
  }

  /** The signature is the same for calls that `resume` takes to be the same. */
  get identity(): Identity {
    this.#identity ??= {
      signature: this.#signatureAs(this.isPrivate),
      shell: shellOf(this.tool, this.#arguments),
    };
    return this.#identity;
  }

  /** What a call that failed is known by. One that was refused before its tool was found has only what was written. */
  get marks(): string[] {
    return [this.identity.signature, ...(this.written ? [this.written.name + this.written.digest] : [])];
  }

  /** The arguments, or their start and end, for a call in doubt. */
  get shownArguments(): string {
    if (this.isPrivate) return '';
    const text = this.#arguments ? stringifyExact(this.#arguments) : '';
    const half = MAX_SHOWN_LENGTH / 2;
    return text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, half)}…${text.slice(-half)}`.toWellFormed() : text;
  }

  /** Takes up the entry of an earlier process. */
  restore({ tool, lastingName, written, effect, arguments: args, isPrivate = false, isRecalled }: CallEntry): void {
    Object.assign(this, { tool, written, effect, isPrivate, state: 'unanswered' });
    this.#arguments = args;
    this.#lastingName = lastingName;
    if (isRecalled) this.#match();
    this.#join();
  }

  settle(outcome: ToolResult | string, isInDoubt?: true): void {
    if (isInDoubt) this.state = 'unanswered';
    else this.state = typeof outcome === 'string' || outcome.isError ? 'failed' : 'succeeded';
    if (!isInDoubt) this.book.unanswered.delete(this);
  }

  /** Makes the call, unless the journal knows what became of it. */
  make(pipeline: Pipeline, name: string, args: CallArguments, parent: CallContext): MaybePromise<ToolResult> {
    const { outcome, book } = this;
    this.outcome = undefined;
    if (typeof outcome === 'string') throw new CallFailed(outcome);
    if (outcome) return outcome;
    if (this.isInDoubt) throw new InDoubt(this.tool);
    const context = new CallContext(parent.caller, parent);
    context.journal = this;
    this.tool ||= name;
    book.open++;
    const answered = (result: ToolResult): ToolResult => {
      book.open--;
      // The call has failed before its handler, as when its server does not start.
      if (this.state === 'new' && !context.isCancelled) this.#refused(result);
      return result;
    };
    const threw = (error: unknown): never => {
      book.open--;
      if (this.state === 'new' && !context.isCancelled) this.#refused(messageOf(error));
      throw error;
    };
    return attempt(() => pipeline.callTool(name, args, context), answered, threw);
  }

  /**
   * The place for a call that this one's handler makes, while it is at work. A handler is never replayed, so one that
   * runs again after a restart gets new places. The calls are private, since a program may put its secrets in them.
   */
  recordInner(): CallRecord | undefined {
    if (this.state !== 'running' || this.#scriptEnd?.aborted) return undefined;
    let key: string;
    do key = `${this.key}/h${this.#innerCalls++}`;
    while (this.book.find(key));
    return Object.assign(this.book.recordAt(key), { isPrivate: true });
  }

  recall(call: Call): ToolResult | undefined {
    const { earlier } = this.book;
    const shown = this.isPrivate ? 'a tool' : call.name;
    if (this.state === 'new') {
      this.#describe(call);
      if (earlier) this.#match();
      const isNewChange = !this.recalled && isChange(this.effect);
      if (this.recalled) this.#enter();
      else this.effect = undefined;
      if (isNewChange && this.#mayBeMistaken()) {
        const subject = `${shown} ${this.shownArguments}`.trim();
        // Kept as a call that failed, it would be let through in the next attempt.
        this.#arguments = undefined;
        this.written = undefined;
        this.#identity = undefined;
        throw new CannotGoOn(subject, 'mistaken');
      }
    }
    // A call that another passes on is seen here first. A tool may also have lost its hints since the call was sent.
    if (this.state === 'unanswered' && this.effect !== 'delegates') {
      this.effect = this.effect === 'writes' ? 'writes' : effectOf(call.target as Target, call.args as JsonObject);
    }
    const answer = this.recalled?.[0]?.answer;
    if (answer === 'lost' || answer === 'shell gone') throw new CannotGoOn(shown, answer);
    if (this.isInDoubt && !this.outcome) throw new InDoubt(this.tool);
    if (typeof this.outcome === 'string') throw new McpError(INTERNAL, this.outcome);
    return this.outcome && this.#unshared(this.outcome);
  }

  handle(call: Call, work: () => MaybePromise<object>): MaybePromise<object> {
    const approval = call.decision?.approval || this.wasAdmitted ? undefined : this.book.log?.earlierApproval?.(call);
    return approval ? approval.then(() => this.#admit(call, work)) : this.#admit(call, work);
  }

  get #hasOutlivedRun(): boolean {
    const key = handlerAbove(this.key);
    const handler = key === undefined ? undefined : this.book.find(key);
    return handler !== undefined && handler.#scriptEnd?.aborted === true;
  }

  #admit(call: Call, work: () => MaybePromise<object>): MaybePromise<object> {
    const { book } = this;
    // A handler's `pinion.call` may outlive the run, whose journal then takes nothing more.
    if (this.#hasOutlivedRun) {
      call.journal = undefined;
      return work();
    }
    this.#describe(call);
    if (this.effect === 'delegates') {
      const inner = book.recordAt(`${this.key}/`);
      inner.isPrivate = this.isPrivate;
      inner.caller = this;
      call.journal = inner;
      if (this.state === 'new') this.#enter();
      return this.#perform(call, work);
    }
    // What a built-in handler does in turn is part of its one call. And only a script can be resumed.
    if ((call.target as Tool).mayCallTools && call.nesting) this.#scriptEnd = call.signal;
    else call.journal = undefined;
    if (book.log) return this.#send(call, work, book.log);
    this.#enter();
    return this.#perform(call, work);
  }

  /** A write is sent only once the journal will remember it, and a read once it will remember the writes' answers. */
  async #send(call: Call, work: () => MaybePromise<object>, log: JournalLog): Promise<object> {
    const { book } = this;
    const unlessCancelled = (wait: Promise<void> | undefined): Promise<void> =>
      new Promise((resolve, reject) => {
        const stopListening = call.onCancel(() => reject(cancelled()));
        wait?.then(resolve, reject).finally(stopListening);
      });
    // A drain waits for the handlers, which need their calls to finish.
    if (book.isDraining && handlerAbove(this.key) === undefined) await unlessCancelled(undefined);
    const isFirstTry = this.state === 'new';
    this.#enter();
    this.state = 'running';
    book.inFlight++;
    try {
      if (this.effect !== 'reads' || book.owesSync || log.isPaused?.()) {
        book.owesSync = false;
        await unlessCancelled(log.sync());
      }
      if (call.isCancelled) throw cancelled();
    } catch (error) {
      book.inFlight--;
      this.state = isFirstTry ? 'new' : 'unanswered';
      if (isFirstTry) log.append({ type: 'unsent', key: this.key });
      throw error;
    }
    try {
      return await this.#perform(call, () => call.measure(work));
    } finally {
      book.inFlight--;
    }
  }

  #perform(call: Call, work: () => MaybePromise<object>): MaybePromise<object> {
    this.state = 'running';
    const answered = (result: object): object => {
      const { isError, _meta } = result as ToolResult;
      // The error of a call that was cut short does not say whether it took effect, and nor does a proxy's.
      if (call.isCancelled && isError) this.#cutShort();
      else this.#finish(result as ToolResult, _meta?.['pinion/unanswered'] === true);
      return result;
    };
    const threw = (error: unknown): never => {
      const isPassedOn = this.effect === 'delegates' && (error instanceof InDoubt || error instanceof CannotGoOn);
      if (call.isCancelled || isPassedOn) this.#cutShort();
      else if (error instanceof McpError) this.#finish(error.message);
      else this.#finish(errorResult(`Error: ${messageOf(error)}`), error instanceof Unanswered);
      throw error;
    };
    return attempt(work, answered, threw);
  }

  /** The pipeline records the failure. If the run's life is over it does not, and nor does the log take this entry. */
  #cutShort(): void {
    this.state = 'unanswered';
    if (isChange(this.effect)) this.book.log?.append({ type: 'reported', key: this.key });
  }

  #describe({ name, target, args }: Call): void {
    this.tool = name;
    this.#lastingName = lastingNameOf(target as Target);
    this.#arguments = this.#unshared(args as JsonObject);
    this.#identity = undefined;
    this.effect = effectOf(target as Target, args as JsonObject);
  }

  /** A program's handler may change what it has given or got, and may give a BigInt. */
  #unshared<Value>(value: Value): Value {
    return handlerAbove(this.key) === undefined ? value : (parseExact(stringifyExactCopies(value)) as Value);
  }

  #signatureAs(isPrivate: boolean): string {
    return digestOf(canonical([isPrivate, this.lastingName, this.#arguments]));
  }

  /** A change that failed before, with these very arguments, is in its old place. */
  #mayBeMistaken(): boolean {
    const { earlier, draws } = this.book;
    if (!earlier?.mayBeMistaken(this.lastingName, draws?.hasDrawnRandom ?? false)) return false;
    return !this.marks.some((mark) => earlier.failed.has(mark));
  }

  /** A private call's result is never a public call's. But a saved tool may have been given grants since. */
  #match(): void {
    const take = (isPrivate: boolean): EarlierCall[] | undefined =>
      this.book.earlier?.take(this.#signatureAs(isPrivate));
    const taken = take(this.isPrivate) ?? (this.isPrivate ? take(false) : undefined);
    const answer = taken?.[0]?.answer;
    if (answer === undefined || (answer === 'in doubt' && this.effect !== 'writes')) return;
    this.recalled = taken;
    this.book.draws?.noteAnswered(this.key, taken as EarlierCall[]);
    this.state = answer === 'in doubt' ? 'unanswered' : 'succeeded';
    if (typeof answer === 'object') this.outcome = answer;
  }

  #join(): void {
    const { records, earlier, draws } = this.book;
    records.add(this);
    if (draws?.hasDrawn) this.drawsBefore ??= draws.steps.length;
    if (isChange(this.effect) && !this.recalled) earlier?.noteChange();
    if (this.state !== 'succeeded') this.book.unanswered.add(this);
  }

  #enter(): void {
    const { book, key, tool, written, effect } = this;
    this.#join();
    if (book.log) {
      const flags = {
        lastingName: this.#lastingName,
        isPrivate: this.isPrivate || undefined,
        isRecalled: this.isRecalled || undefined,
      };
      book.log.append({
        type: 'call',
        key,
        tool,
        written,
        effect,
        arguments: this.#arguments,
        ...flags,
        at: sharedNow(),
      });
    } else if (this.#arguments && !book.keeps(this.#arguments, effect)) {
      this.#identity = this.identity;
      this.#arguments = undefined;
    }
  }

  #refused(outcome: ToolResult | string): void {
    this.effect = undefined;
    this.#enter();
    this.#finish(outcome);
  }

  #finish(outcome: ToolResult | string, isUnanswered: boolean = false): void {
    const { book, key } = this;
    const isInDoubt = (isUnanswered && this.effect === 'writes') || undefined;
    this.settle(outcome, isInDoubt);
    book.owesSync ||= isChange(this.effect);
    if (book.log && !isInDoubt) this.#arguments = undefined;
    if (typeof outcome === 'string') book.log?.append({ type: 'error', key, message: outcome, at: sharedNow() });
    else if (book.log) book.log.append({ type: 'result', key, result: outcome, isInDoubt, at: sharedNow() });
    else if (this.state === 'succeeded' && book.keeps(outcome, this.effect)) this.outcome = this.#unshared(outcome);
  }
}
