import { stringifyExact } from '../base/exact-json.ts';
import type { HeldLog } from '../store/store.ts';
import type { Patience } from './patience.ts';

/** An answer waits this long for the next call, so that one sync carries both. */
const LINGER_MS = 2;

export const sizeOf = (texts: readonly string[]): number =>
  texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0);

/** Writes a run's journal: in order, with one append in flight, and many entries in each. */
export class RunLog {
  /** Of all entries, stored or not. */
  bytes: number;
  /** How many entries are stored. */
  stored: number;
  readonly #held: HeldLog;
  readonly #patience: Patience;
  readonly #onFailure: (error: Error) => void;
  #buffer: string[] = [];
  /** The append under way, or the last. After a failure, every later one fails too. */
  #latest: Promise<void> = Promise.resolve();
  /** The append that will take the buffer. */
  #next: Promise<void> | undefined;
  #linger: NodeJS.Timeout | undefined;

  constructor(held: HeldLog, past: readonly string[], patience: Patience, onFailure: (error: Error) => void) {
    this.bytes = sizeOf(past);
    this.stored = past.length;
    this.#held = held;
    this.#patience = patience;
    this.#onFailure = onFailure;
  }

  append(entry: object): void {
    const text = stringifyExact(entry);
    this.bytes += Buffer.byteLength(text);
    this.#buffer.push(text);
    this.#linger ??= setTimeout(() => this.sync(), LINGER_MS);
  }

  /** Resolves once all that has been appended is durable. */
  sync(): Promise<void> {
    if (this.#buffer.length > 0 && this.#next === undefined) {
      this.#next = this.#latest.then(() => this.#write());
      this.#latest = this.#next;
      this.#latest.catch(this.#onFailure);
    }
    return this.#latest;
  }

  async #write(): Promise<void> {
    const texts = this.#buffer;
    this.#buffer = [];
    this.#next = undefined;
    clearTimeout(this.#linger);
    this.#linger = undefined;
    await this.#patience.write(() => this.#held.append(texts));
    this.stored += texts.length;
  }
}
