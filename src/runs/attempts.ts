// A run and those that resume it are a chain of attempts. Each knows the calls of all before it, so a further attempt
// always goes on from the last, whichever id it was given.
import type { JsonObject } from '../base/json.ts';
import { UserError } from '../base/user-error.ts';
import type { CallContext } from '../core/context.ts';
import { found } from '../core/runs.ts';
import { hasEnded, type RunRecord, readJournal, type StoredJournal } from './format.ts';
import type { RunTables } from './tables.ts';

type Attempt = [id: string, record: RunRecord];

/** The id that a run's script was to resume, if any. */
const resumedBy = ({ header: { arguments: args } }: StoredJournal): unknown =>
  args.resume ?? (args.params as JsonObject | undefined)?.resume;

export class Attempts {
  readonly #tables: RunTables;
  readonly #find: (id: string, context: CallContext) => Promise<RunRecord | undefined>;

  /** `find` gives only the runs that the caller may see. */
  constructor(tables: RunTables, find: (id: string, context: CallContext) => Promise<RunRecord | undefined>) {
    this.#tables = tables;
    this.#find = find;
  }

  /** Throws unless a new run could resume this one now. */
  async check(id: string, context: CallContext): Promise<void> {
    await this.#latestJournal(await this.#chainFrom(id, undefined, context), context);
  }

  /** Makes the run `next` the last of the chain, and gives the journal that it goes on from. */
  async join(id: string, next: string, context: CallContext): Promise<StoredJournal> {
    for (;;) {
      const chain = await this.#chainFrom(id, next, context);
      const journal = await this.#latestJournal(chain, context);
      const isJoined = await this.#tables.records.update((chain.at(-1) as Attempt)[0], (last) =>
        last && (last.resumed_as ?? next) === next ? { ...last, resumed_as: next } : undefined,
      );
      if (isJoined) return journal;
    }
  }

  async #chainFrom(first: string, upTo: string | undefined, context: CallContext): Promise<Attempt[]> {
    const chain: Attempt[] = [];
    for (let id: string | undefined = first; id !== undefined && id !== upTo; id = chain.at(-1)?.[1].resumed_as) {
      const record = found(await this.#find(id, context), id);
      if (!hasEnded(record)) {
        const subject = id === first ? id : `${first} has been resumed as ${id}, which`;
        throw new UserError(
          `${subject} has not ended, so nothing was run. Wait for it, or stop it with bin__run_cancel.`,
        );
      }
      chain.push([id, record]);
    }
    return chain;
  }

  /** An attempt that ended before it took over the earlier calls has made none, and is passed over. */
  async #latestJournal(chain: Attempt[], context: CallContext): Promise<StoredJournal> {
    let resumed: unknown;
    for (const [id, record] of chain.toReversed()) {
      context.hold(4 * record.bytes);
      const journal = await this.#tables.journals
        .read(id)
        .then((texts) => readJournal(texts, record))
        .catch(() => {
          throw new UserError(
            `The journal of ${id} cannot be read, so nothing was run: its writes could be made twice.`,
          );
        });
      resumed = resumedBy(journal);
      if (!resumed || journal.entries.some(({ type }) => type === 'earlier')) return journal;
    }
    throw new UserError(`${chain[0]?.[0]} ended before it began, so nothing was run. Resume ${resumed} instead.`);
  }
}
