// Puts entries into the store, holds them while it fails, and prunes it.
import { log } from '../../base/log.ts';
import { messageOf } from '../../base/shortage.ts';
import { andThen, attempt, type MaybePromise, withTimeout } from '../../base/waiting.ts';
import type { HistoryEntry, HistoryStore } from '../../store/history.ts';
import { keptSince, MAX_HISTORY_MB } from './record.ts';

const MAX_HELD_RECORDS = 10_000;
const RETRY_MS = 1000;
/** A slow store delays an answer by no more than this. */
const WAIT_MS = 250;
const CLOSE_MS = 3000;
const PRUNE_EVERY_MS = 3_600_000;
const PRUNE_EVERY_RECORDS = 10_000;

export class HistoryWriter {
  readonly #open: () => Promise<HistoryStore>;
  readonly #onCrowdedOut: (credential: string) => void;
  readonly #prunings: NodeJS.Timeout = setInterval(() => this.#prune(), PRUNE_EVERY_MS).unref();
  #store: HistoryStore | undefined;
  #held: HistoryEntry[] = [];
  #writing: Promise<void> | undefined;
  #nextWrite: Promise<void> | undefined;
  /** Set while the store fails. */
  #retries: NodeJS.Timeout | undefined;
  #lost = 0;
  #pruning: Promise<void> | undefined;
  #recordsUntilPruning = 0;
  #isClosed = false;

  constructor(open: () => Promise<HistoryStore>, onCrowdedOut: (credential: string) => void) {
    this.#open = open;
    this.#onCrowdedOut = onCrowdedOut;
  }

  /** Gives a promise, which never rejects, if the entry is not stored yet and soon may be. */
  add(entry: HistoryEntry): MaybePromise<void> {
    if (this.#isClosed) return;
    if (this.#held.length < MAX_HELD_RECORDS) this.#held.push(entry);
    else this.#lost++;
    const writing = this.#retries ? undefined : this.#write();
    return writing && withTimeout(writing, WAIT_MS, undefined);
  }

  async close(): Promise<void> {
    const finish = async (): Promise<void> => {
      await this.#write();
      await this.#pruning;
      await this.#writing;
    };
    await withTimeout(finish(), CLOSE_MS, undefined);
    this.#isClosed = true;
    clearInterval(this.#prunings);
    clearInterval(this.#retries);
    this.#lost += this.#held.length;
    this.#logLost();
  }

  /** One write at a time takes all that is held. */
  #write(): MaybePromise<void> {
    if (this.#writing) {
      this.#nextWrite ??= this.#writing.then(() => {
        this.#nextWrite = undefined;
        return this.#write();
      });
      return this.#nextWrite;
    }
    if (this.#held.length === 0 || this.#isClosed) return;
    const batch = [...this.#held];
    const append = (store: HistoryStore): MaybePromise<void> => {
      this.#store = store;
      return store.append(batch);
    };
    const writing = attempt(
      () => andThen(this.#store ?? this.#open(), append),
      () => this.#written(batch.length),
      (error) => this.#failed(error),
    );
    if (!writing) return;
    this.#writing = writing.then(() => {
      this.#writing = undefined;
    });
    return this.#writing;
  }

  #written(count: number): void {
    this.#held.splice(0, count);
    clearInterval(this.#retries);
    this.#retries = undefined;
    this.#logLost();
    this.#recordsUntilPruning -= count;
    if (this.#recordsUntilPruning < 0) this.#prune();
  }

  #failed(error: unknown): void {
    if (this.#retries || this.#isClosed) return;
    log('warning', `the history is held in memory until it can be written. ${messageOf(error)}`);
    this.#retries = setInterval(() => this.#write(), RETRY_MS).unref();
  }

  #logLost(): void {
    if (this.#lost > 0) log('warning', `the history lacks records that could not be written: ${this.#lost}.`);
    this.#lost = 0;
  }

  #prune(): void {
    if (this.#isClosed) return;
    this.#recordsUntilPruning = PRUNE_EVERY_RECORDS;
    this.#pruning ??= this.#store
      ?.prune({ since: keptSince(), maxBytes: MAX_HISTORY_MB * 2 ** 20 })
      .then((credentials) => credentials.forEach(this.#onCrowdedOut))
      .catch((error: unknown) => log('warning', `the history was not pruned. ${messageOf(error)}`))
      .finally(() => {
        this.#pruning = undefined;
      });
  }
}
