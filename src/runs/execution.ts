// One life of a run: from being taken up, until it ends, falls asleep, or is left for later.
import { sharedNow } from '../base/clock.ts';
import { Lifetime } from '../base/lifetime.ts';
import type { Reason } from '../base/reasons.ts';
import { messageOf } from '../base/shortage.ts';
import { withTimeout } from '../base/waiting.ts';
import type { Call } from '../core/call.ts';
import type { Caller } from '../core/caller.ts';
import { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import { type Entry, Journal } from '../core/journal.ts';
import type { Pipeline } from '../core/pipeline.ts';
import { errorResult, type ToolResult, withRemark } from '../core/result.ts';
import { type Asking, enforce, type Ruling } from '../policy/approvals.ts';
import type { Asker, RunApprovals } from './approvals.ts';
import { RunClient } from './client.ts';
import { type Header, type Outcome, type RunRecord, readJournal } from './format.ts';
import type { RunLog } from './log.ts';
import type { Patience } from './patience.ts';
import { RunShells } from './shells.ts';

/** A run is looked at this long after its latest entry, and then at this interval, to see whether it rests. */
const FIRST_LOOK_MS = 10;
const LATER_LOOK_MS = 250;
/** A run leaves memory for a wait that is long beside the time of its replay. */
const LEAST_SLEEP_MS = 2000;
const SLEEP_MS_PER_ENTRY = 20;
const OUTPUT_LENGTH = 4000;

export type Ending =
  | { kind: 'ended'; outcome: Outcome }
  | { kind: 'asleep'; wakeAt: number; awaited: Asker['awaited'] }
  /** The run is unfinished, and goes on in its next life. */
  | { kind: 'left' };

export interface Surroundings {
  pipeline: Pipeline;
  approvals: RunApprovals;
  patience: Patience;
  log: RunLog;
  /** Says why a journal of this size is too large, if it is. */
  checkSize(bytes: number): string | undefined;
  /** Whether other runs wait for this one's place in memory. */
  isCrowded(): boolean;
  onQuestions(): void;
}

const LEFT: Ending = { kind: 'left' };

export class Execution {
  readonly client: RunClient;
  readonly shells: RunShells;
  readonly ending: Promise<Ending>;
  readonly #id: string;
  readonly #tool: string;
  readonly #callerId: string;
  /** What the record has of the output, for until a replay has printed it again. */
  readonly #earlierOutput: string;
  readonly #header: Header;
  readonly #around: Surroundings;
  readonly #journal: Journal;
  readonly #asker: Asker;
  readonly #life: Lifetime = new Lifetime();
  #resolve: (ending: Ending) => void = (): void => {};
  #nextLook: NodeJS.Timeout | undefined;
  #isLookSoon = false;
  #activeAt = 0;
  /** Set once the run has fallen asleep. */
  #wakeAt: number | undefined;

  /** Throws if the texts are not a journal that this release can replay. */
  constructor(id: string, record: RunRecord, texts: readonly string[], around: Surroundings) {
    const { header, entries, shells } = readJournal(texts, record);
    this.#id = id;
    this.#tool = record.tool;
    this.#callerId = record.credential.id;
    this.#earlierOutput = record.output;
    this.#header = header;
    this.#around = around;
    this.client = new RunClient(id, Date.parse(record.created_at), header, around.onQuestions);
    this.shells = new RunShells(header.shells, shells, this.#append);
    const sync = (): Promise<void> =>
      this.#life.ended ? Promise.reject(new Error('The run has stopped.')) : around.log.sync();
    this.#journal = new Journal(
      {
        past: entries,
        append: this.#append,
        sync,
        earlierApproval: this.#earlierApproval,
        isPaused: (): boolean => this.isPaused,
      },
      id,
    );
    // The journal has taken what it needs.
    entries.length = 0;
    const expiresAt = Date.parse(record.expires_at);
    this.#asker = { id, expiresAt, patience: around.patience, awaited: new Map(), onWait: this.#lookSoon };
    this.ending = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  get calls(): number {
    const { succeeded, failed } = this.#journal.counts;
    return succeeded + failed;
  }

  get output(): string {
    const output = this.#journal.output || this.client.message || this.#earlierOutput;
    return output.length > OUTPUT_LENGTH ? `…${output.slice(-OUTPUT_LENGTH).toWellFormed()}` : output;
  }

  /** `undefined` while the run works. Otherwise the time of its next timer, or `Infinity`. */
  get restsUntil(): number | undefined {
    return this.#wakeAt ?? this.#journal.restsUntil(this.#asker.awaited.size);
  }

  get isPaused(): boolean {
    return this.#around.patience.isWaiting;
  }

  begin(caller: Caller): void {
    if (this.#life.ended) return;
    const context = new CallContext(caller);
    context.reportTo(this.client);
    this.client.work = context;
    context.openHold().resize(2 * this.#around.log.bytes);
    this.#life.onEnd(() => context.cancel());
    // The next life finds out whether the credential was revoked, or only changed.
    this.#life.onEnd(caller.owner.onEnd(() => this.leave()));
    const finish = (result: ToolResult, error?: Outcome['error']): void =>
      this.#end({ kind: 'ended', outcome: { status: result.isError ? 'failed' : 'done', result, error } });
    const fail = (error: unknown): void => {
      const message = messageOf(error);
      finish(
        this.#journal.withDoubts(errorResult(message)),
        error instanceof McpError ? { code: error.code, message, data: error.data } : undefined,
      );
    };
    this.#journal.run(this.#around.pipeline, this.#tool, this.#header.arguments, context).then(finish, fail);
    this.#lookSoon();
  }

  /** Ends the run from outside. The calls that are under way are cancelled, and named. */
  stop(
    status: 'failed' | 'cancelled',
    why: string,
    reason: Reason = status === 'failed' ? 'limit' : 'cancelled',
  ): void {
    const caller = this.client.work?.caller ?? this.#callerId;
    if (!this.#life.ended)
      void this.#around.pipeline.report({ caller, tool: '(run)', reason, run: this.#id, message: why });
    if (!this.client.work && !this.#life.ended) this.#around.pipeline.tracer?.stopped(this.client, this.#tool, why);
    const output = this.#journal.output || this.output;
    const printed = output === '' || output.endsWith('\n') ? output : `${output}\n`;
    const result = withRemark(errorResult(`${printed}Error: ${why}`), `Calls answered in ${this.#id}: ${this.calls}.`);
    this.#end({ kind: 'ended', outcome: { status, result: this.#journal.withDoubts(result) } });
  }

  leave(): void {
    this.#end(LEFT);
  }

  /** Lets the calls that are under way finish, and starts no more. */
  async drain(limitMs: number): Promise<void> {
    const isClean = await withTimeout(Promise.race([this.#journal.drain(), this.ending]), limitMs, false);
    if (!this.#life.ended) this.client.run.isAsleep = isClean !== false;
    this.leave();
  }

  /** Gives nothing for a call that a handler makes by itself, which no replay would make again. */
  decide(call: Call, asking: Asking): Promise<Ruling | undefined> | undefined {
    const { journal } = call;
    if (journal === undefined) return undefined;
    const { approved } = this.#header;
    if (journal.key === '' && approved) return Promise.resolve({ outcome: 'approved', ...approved });
    return this.#around.approvals.decide(call, journal.key, asking, this.#asker, journal.wasAdmitted);
  }

  /** A question stands even if its rule has gone, as it does for a call outside a run. */
  readonly #earlierApproval = (call: Call): Promise<void> | undefined => {
    const { approvals, pipeline } = this.#around;
    const rules = pipeline.gate?.rules;
    return approvals.earlierRuling(call, call.journal?.key as string, this.#asker)?.then((ruling) => {
      // The next life puts the call to the rules as they have become during the wait.
      if (pipeline.gate?.rules !== rules) this.leave();
      call.isAdmitted = ruling.outcome === 'approved';
      enforce(ruling, call, '(removed)');
    });
  };

  readonly #append = (entry: Entry | { type: 'shell' }): void => {
    const { log, checkSize } = this.#around;
    // What a stop does to the calls is not their outcome. But a call that it kept from being sent is not in doubt.
    if (!this.#life.ended || entry.type === 'unsent') log.append(entry);
    if (this.#life.ended) return;
    if (entry.type === 'call' && entry.isRecalled) this.shells.recall(entry);
    // A read does not wait for the journal, but the answer before it has nothing more to wait for.
    if (entry.type === 'call' && entry.effect === 'reads') void log.sync();
    this.#lookSoon();
    const problem = checkSize(log.bytes);
    if (problem) this.stop('failed', problem);
  };

  #end(ending: Ending): void {
    if (this.#life.ended) return;
    clearTimeout(this.#nextLook);
    this.client.run.isLeft = ending.kind !== 'ended';
    this.#resolve(ending);
    this.#life.end();
  }

  readonly #lookSoon = (): void => {
    if (this.#isLookSoon || this.#life.ended) return;
    this.#isLookSoon = true;
    this.#activeAt = sharedNow();
    clearTimeout(this.#nextLook);
    this.#nextLook = setTimeout(this.#look, FIRST_LOOK_MS);
  };

  readonly #look = (): void => {
    this.#isLookSoon = false;
    this.#nextLook = setTimeout(this.#look, LATER_LOOK_MS);
    const { restsUntil } = this;
    if (restsUntil === undefined || this.isPaused) return;
    const { log, isCrowded } = this.#around;
    const awaited = new Map(this.#asker.awaited);
    const wakeAt = Math.min(restsUntil, ...awaited.values());
    const leastMs = isCrowded() ? LATER_LOOK_MS : LEAST_SLEEP_MS + SLEEP_MS_PER_ENTRY * log.stored;
    // A person may be about to answer.
    const mayWakeSoon = awaited.size > 0 && sharedNow() - this.#activeAt < leastMs;
    if (wakeAt - sharedNow() < leastMs || mayWakeSoon) return;
    this.client.run.isAsleep = true;
    this.#wakeAt = Math.min(wakeAt, this.#asker.expiresAt);
    this.#end({ kind: 'asleep', wakeAt: this.#wakeAt, awaited });
  };
}
