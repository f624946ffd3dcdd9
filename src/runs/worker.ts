// Takes a run whose lease this instance has through one life, and stores what came of it.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { sharedNow } from '../base/clock.ts';
import { parseExact, stringifyExactCopies } from '../base/exact-json.ts';
import { log } from '../base/log.ts';
import { instanceName } from '../base/peers.ts';
import type { Reason } from '../base/reasons.ts';
import { withTimeout } from '../base/waiting.ts';
import type { Caller } from '../core/caller.ts';
import type { CallEntry, Entry } from '../core/journal/entries.ts';
import type { Pipeline } from '../core/pipeline.ts';
import { errorResult } from '../core/result.ts';
import { type HeldLog, StoreFailure } from '../store/store.ts';
import type { RunApprovals } from './approvals.ts';
import type { Standing } from './credentials.ts';
import { type Ending, Execution } from './execution.ts';
import { hasEnded, isoTime, MAX_QUESTION_LENGTH, type Outcome, type RunRecord } from './format.ts';
import { MAX_CRASHES, type RunLimits, whyTooLarge } from './limits.ts';
import { RunLog } from './log.ts';
import { lossOf, lostCallsIn } from './lost-calls.ts';
import { Patience } from './patience.ts';
import type { Roster, Slot } from './roster.ts';
import type { TickShells } from './schedules/tick-shells.ts';
import type { RunTables } from './tables.ts';

const PROGRESS_MS = 2000;

export interface WorkerParts {
  tables: RunTables;
  roster: Roster;
  pipeline: Pipeline;
  approvals: RunApprovals;
  limits: RunLimits;
  totals: Record<Outcome['status'], number>;
  tickShells: TickShells;
  onChange(id: string): void;
}

export interface Lease {
  log: HeldLog;
  entries: string[];
}

type Verdict = [status: 'failed' | 'cancelled', why: string, reason?: Reason];

/** Why a run must end without going on, if it must. */
export function verdictOn(record: RunRecord, standing: Standing): Verdict | undefined {
  if (record.stop) return ['cancelled', record.stop];
  if (standing === 'revoked')
    return ['cancelled', 'The run was cancelled, as its credential has been revoked or has expired.'];
  if (sharedNow() < Date.parse(record.expires_at)) return undefined;
  const limitMs = Date.parse(record.expires_at) - Date.parse(record.created_at);
  return [
    'failed',
    `The run was stopped at its time limit of ${limitMs} ms. Raise timeout_ms (at most 30 days).`,
    'timeout',
  ];
}

const NO_QUESTIONS: Partial<RunRecord> = { questions: undefined, answers: undefined };

/** Questions that are too long for a record are asked only by this instance. */
function questionsOf({ client: { questions } }: Execution): Partial<RunRecord> {
  const text = stringifyExactCopies(questions);
  return text === '{}' || text.length > MAX_QUESTION_LENGTH ? NO_QUESTIONS : { questions: text };
}

export class RunWorker {
  execution: Execution | undefined;
  readonly #id: string;
  readonly #slot: Slot;
  readonly #parts: WorkerParts;
  readonly #patience: Patience;
  #verdict: Verdict | undefined;
  #isDraining = false;
  #storeProgressNow: () => void = (): void => {};

  constructor(id: string, slot: Slot, parts: WorkerParts) {
    this.#id = id;
    this.#slot = slot;
    this.#parts = parts;
    this.#patience = new Patience(id);
  }

  /** A new run comes with its lease. Returns false if another instance has the lease. */
  async work(record: RunRecord, standing: Standing, given?: Lease): Promise<boolean> {
    let lease = given;
    try {
      lease ??= await this.#parts.tables.journals.take(this.#id);
    } catch (error) {
      if (!(error instanceof StoreFailure && error.kind === 'damaged')) throw error;
      await this.#failAsDamaged(record, error);
      return true;
    }
    if (lease === undefined) return false;
    try {
      // Whoever had the lease may have changed the record since it was read.
      const current = given ? record : await this.#parts.tables.records.get(this.#id);
      // It may also have died between the run's result and its record.
      const outcome = given ? undefined : await this.#parts.tables.results.get(this.#id);
      if (current === undefined) await this.#parts.tables.journals.remove(this.#id);
      else if (outcome) await this.#store(current, { kind: 'ended', outcome }, {});
      else if (!hasEnded(current)) await this.#live(current, standing, lease, given !== undefined);
    } finally {
      await lease.log.release();
    }
    return true;
  }

  /** Ends the run if it has been cancelled, revoked or is out of time. Gives it the answers that others have left. */
  judge(record: RunRecord, standing: Standing): void {
    this.#verdict ??= verdictOn(record, standing);
    if (this.#verdict) this.#stop(...this.#verdict);
    for (const [key, text] of Object.entries(record.answers ?? {}))
      this.execution?.client.answer(key, parseExact(text));
  }

  async drain(limitMs: number): Promise<void> {
    this.#isDraining = true;
    this.#patience.end();
    await this.execution?.drain(limitMs);
  }

  #stop(...[status, why, reason]: Verdict): void {
    const run = this.execution?.client.run;
    if (run && !run.isLeft) run.stop ??= { reason: reason ?? 'cancelled', why };
    this.execution?.stop(status, why, reason);
  }

  async #live(before: RunRecord, standing: Standing, lease: Lease, isNew: boolean): Promise<void> {
    const { tables, roster, pipeline, approvals, limits, onChange } = this.#parts;
    const { usage } = this.#slot.holder;
    const texts = lease.entries.splice(0);
    const journalLog = new RunLog(lease.log, texts, this.#patience, () => this.execution?.leave());
    let execution: Execution;
    let lost: CallEntry[];
    try {
      lost = isNew ? [] : lostCallsIn(texts, before);
      execution = new Execution(this.#id, before, texts.splice(0), {
        pipeline,
        approvals,
        patience: this.#patience,
        log: journalLog,
        checkSize: (bytes: number): string | undefined => {
          roster.resize(this.#slot, bytes);
          return whyTooLarge(bytes, usage.bytes, limits);
        },
        isCrowded: (): boolean => usage.queue.size > 0,
        onQuestions: (): void => {
          onChange(this.#id);
          this.#storeProgressNow();
        },
      });
    } catch (error) {
      return this.#failAsDamaged(before, error as Error);
    }
    const progress = (): Partial<RunRecord> => ({
      calls: execution.calls,
      output: execution.output,
      bytes: journalLog.bytes,
      entries: journalLog.stored,
    });

    const crashes = execution.calls > before.calls ? 0 : before.crashes;
    const taken = {
      ...progress(),
      ...NO_QUESTIONS,
      status: 'running',
      wake_at: undefined,
      home: undefined,
      lives: before.lives + 1,
      crashes: crashes + 1,
    } as const;
    const record = isNew ? before : await tables.change(this.#id, before.lives, taken);
    if (record === undefined) return;
    this.execution = execution;
    for (const call of lost) {
      void pipeline.report(lossOf(call, this.#id, record, standing));
      journalLog.append({ type: 'reported', key: call.key } satisfies Entry);
    }
    this.judge(record, standing);
    if (crashes >= MAX_CRASHES) {
      const problem = `Pinion died ${crashes} times in a row while this run made no progress, so the run may be the cause.`;
      execution.stop('failed', `${problem} It will not be tried again.`, 'crashed');
    }
    if (this.#isDraining || typeof standing === 'string') execution.leave();
    const isTick = record.schedule !== undefined && typeof standing !== 'string';
    execution.begin(isTick ? this.#parts.tickShells.callerFor(this.#id, standing) : (standing as Caller));

    const ending = await this.#untilEnding(execution, record, progress);
    // The calls that were cancelled have their last word first.
    await nextTurn();
    await journalLog.sync();
    const home = ending.kind === 'asleep' && execution.shells.knowsAny ? instanceName() : undefined;
    await this.#store(record, ending, { ...progress(), ...NO_QUESTIONS, crashes: 0, home });
  }

  /** Meanwhile keeps the record's counts and questions current, for the commands and for other instances. */
  async #untilEnding(execution: Execution, record: RunRecord, progress: () => Partial<RunRecord>): Promise<Ending> {
    let latest = record;
    const nextQuestion = (): Promise<undefined> =>
      new Promise((resolve) => {
        this.#storeProgressNow = (): void => resolve(undefined);
      });
    for (let asked = nextQuestion(); ; ) {
      const ending = await withTimeout(Promise.race([execution.ending, asked]), PROGRESS_MS, undefined);
      if (ending) return ending;
      asked = nextQuestion();
      const changes = { ...progress(), ...questionsOf(execution) };
      if ((['calls', 'output', 'questions'] as const).every((key) => changes[key] === latest[key])) continue;
      if (changes.calls !== latest.calls) changes.crashes = 1;
      // The run does not depend on this write, which is tried again.
      latest = (await this.#parts.tables.change(this.#id, record.lives, changes).catch(() => {})) ?? latest;
    }
  }

  async #store(record: RunRecord, ending: Ending, changes: Partial<RunRecord>): Promise<void> {
    const { tables, approvals, roster, totals } = this.#parts;
    const id = this.#id;
    const wake_at = ending.kind === 'asleep' ? isoTime(ending.wakeAt) : undefined;
    const written = await this.#patience.write(() =>
      ending.kind === 'ended'
        ? tables.finish(id, record, ending.outcome, changes)
        : tables.change(id, record.lives, { ...changes, status: wake_at ? 'waiting' : 'running', wake_at }),
    );
    if (written === undefined) return;
    roster.note(id, written);
    if (ending.kind === 'ended') totals[ending.outcome.status]++;
    if (ending.kind !== 'left') await approvals.forget(id, ending.kind === 'asleep' ? ending.awaited : undefined);
  }

  #failAsDamaged(record: RunRecord, { message }: Error): Promise<void> {
    log('error', `the journal of ${this.#id} cannot be replayed, so that run has failed: ${message}`);
    const problem = "Error: The run's journal is damaged, or is a newer Pinion's, so the run cannot go on.";
    void this.#parts.pipeline.report({
      caller: record.credential.id,
      tool: '(run)',
      reason: 'unavailable',
      run: this.#id,
      message: problem,
    });
    const result = errorResult(`${problem} Any of its calls may have been made. The server's log has the cause.`);
    return this.#store(record, { kind: 'ended', outcome: { status: 'failed', result } }, {});
  }
}
