// The three places where a run is stored, and the order in which they are written.
import { stringifyExactCopies } from '../base/exact-json.ts';
import type { HeldLog, Logs, Store, Table } from '../store/store.ts';
import { hasEnded, isoTime, type Outcome, RESULTS, RUNS, type RunRecord, readOutcome, readRun } from './format.ts';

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
    const lease = await this.journals.take(id);
    if (lease === undefined) return undefined;
    const isFirst = lease.entries.length === 0;
    try {
      if (isFirst) await lease.log.append([header]);
      if (await this.records.create(id, record)) return lease.log;
    } catch (error) {
      await lease.log.release();
      if (isFirst) await this.remove(id).catch(() => {});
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

  /** The result comes first, so that a run which has ended has one. The first to be stored stands. */
  async finish(
    id: string,
    { lives, bytes }: RunRecord,
    outcome: Outcome,
    changes: Partial<RunRecord>,
  ): Promise<RunRecord | undefined> {
    const text = stringifyExactCopies(outcome);
    const isFirst = await this.results.create(id, { format: 1, outcome: text });
    const { status } = (isFirst ? undefined : await this.results.get(id)) ?? outcome;
    const size = (changes.bytes ?? bytes) + Buffer.byteLength(text);
    return this.change(id, lives, { ...changes, status, bytes: size, output: '', wake_at: undefined });
  }

  /** The record goes last, since nothing else leads to the rest. */
  async remove(id: string): Promise<void> {
    await Promise.all([this.journals.remove(id), this.results.remove(id)]);
    await this.records.remove(id);
  }
}
