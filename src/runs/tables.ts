// The three places where a run is stored, and the order in which they are written.

import { setTimeout as sleep } from 'node:timers/promises';
import { stringifyExactCopies } from '../base/exact-json.ts';
import { UserError } from '../base/user-error.ts';
import { gistOf } from '../core/result.ts';
import { type HeldLog, type Logs, type Store, StoreFailure, type Table } from '../store/store.ts';
import {
  hasEnded,
  isoTime,
  lineOf,
  MAX_QUESTION_LENGTH,
  type Outcome,
  RESULTS,
  RUNS,
  type RunRecord,
  readOutcome,
  readRun,
} from './format.ts';

const RETRY_MS = 100;

export class RunTables {
  readonly records: Table<RunRecord>;
  readonly results: Table<Outcome>;
  readonly journals: Logs;

  constructor(store: Store, journals: Logs) {
    this.records = store.table(RUNS, readRun);
    this.results = store.table(RESULTS, readOutcome);
    this.journals = journals;
  }

  /** Gives the new run's journal with its lease, or nothing if the id is taken. A record is never without a journal. */
  async create(id: string, record: RunRecord, header: string): Promise<HeldLog | undefined> {
    let lease = await this.journals.take(id);
    // Another instance is storing the run, and may die before it has.
    while (lease === undefined) {
      if (await this.records.get(id)) return undefined;
      await sleep(RETRY_MS);
      lease = await this.journals.take(id);
    }
    const isFirst = lease.entries.length === 0;
    try {
      if (isFirst) await lease.log.append([header]);
      if (await this.records.create(id, record)) return lease.log;
    } catch (error) {
      // A record that may have been stored may also have been seen.
      const isInDoubt = error instanceof StoreFailure && error.kind === 'doubt';
      if (isFirst && !isInDoubt) await this.remove(id).catch(() => {});
      await lease.log.release();
      throw error;
    }
    await lease.log.release();
    return undefined;
  }

  /** Writes nothing, and gives nothing, if the run has ended or has had another life since `lives`. */
  change(id: string, lives: number | undefined, changes: Partial<RunRecord>): Promise<RunRecord | undefined> {
    return this.records.update(id, (record) => {
      const isCurrent = record !== undefined && !hasEnded(record) && (lives ?? record.lives) === record.lives;
      return isCurrent ? { ...record, ...changes, updated_at: isoTime() } : undefined;
    });
  }

  /** Leaves the answer to a question for the instance that has the run. */
  async answer(id: string, key: string, response: unknown): Promise<void> {
    await this.records.update(id, (record) => {
      const questions = JSON.parse(record?.questions ?? '{}') as object;
      if (record === undefined || !Object.hasOwn(questions, key)) return undefined;
      const open = Object.entries(record.answers ?? {}).filter(([each]) => Object.hasOwn(questions, each));
      const answers = Object.fromEntries([...open, [key, stringifyExactCopies(response)]]);
      if (JSON.stringify(answers).length <= MAX_QUESTION_LENGTH) return { ...record, answers };
      throw new UserError('An answer by way of another instance may have 1 MB. Send less.');
    });
  }

  /** The result comes first, so that a run which has ended has one. The first to be stored stands. */
  async finish(
    id: string,
    { lives, bytes }: RunRecord,
    outcome: Outcome,
    changes: Partial<RunRecord>,
  ): Promise<RunRecord | undefined> {
    const text = stringifyExactCopies(outcome);
    const isFirst = await this.results.create(id, { format: 1, outcome: text });
    const { status, result } = (isFirst ? undefined : await this.results.get(id)) ?? outcome;
    const size = (changes.bytes ?? bytes) + Buffer.byteLength(text);
    const failure = status === 'failed' && result ? lineOf(gistOf(result)) : undefined;
    return this.change(id, lives, { ...changes, status, failure, bytes: size, output: '', wake_at: undefined });
  }

  /** The record goes last, since nothing else leads to the rest. */
  async remove(id: string): Promise<void> {
    await Promise.all([this.journals.remove(id), this.results.remove(id)]);
    await this.records.remove(id);
  }
}
