// Counts calls for the console's plots. The counts go to the store, so every instance shows the same hour, restarts included.
import { sharedNow } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import { type Call, type CallObserver, type CallOutcome, TOOL_CALL } from '../../core/call.ts';
import type { Store, Table } from '../../store/store.ts';
import {
  ACTIVITY,
  bucketOf,
  KEPT_MINUTES,
  MINUTE_MS,
  type Minute,
  minuteAt,
  minuteIn,
  newTally,
  readMinute,
  type Tally,
} from './minute.ts';

const SAVE_AFTER_MS = 5000;
/** The calls of any more credentials in one minute count only towards the whole server's plots. */
const MAX_PLOTTED_CREDENTIALS = 1000;
const OTHERS = '';

type Tallies = Map<string, Tally>;

interface OwnMinute {
  tallies: Tallies;
  memoryBytes: number;
}

export class Activity implements CallObserver {
  readonly #store: Store;
  /** The present minute, and earlier ones until they are stored. */
  readonly #minutes: Map<number, OwnMinute> = new Map();
  /** The present minute, once it has a call. A timer unsets it, so that no call reads a clock. */
  #counting: OwnMinute | undefined;
  /** Set while a save is due. Without calls there is no timer. */
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<void> = Promise.resolve();
  #instance: string | undefined;
  #prunedAt = 0;
  #hasWarned = false;

  constructor(store: Store) {
    this.#store = store;
  }

  get table(): Table<Minute> {
    return this.#store.table(ACTIVITY, readMinute);
  }

  /** This instance's records that are newer than the store's, by name. */
  get latest(): [name: string, record: Minute][] {
    this.#instance ??= crypto.randomUUID();
    return Array.from(this.#minutes, ([minute, { tallies, memoryBytes }]) => [
      `${minute}-${this.#instance}`,
      { format: 1, memoryBytes, tallies: [...tallies] },
    ]);
  }

  ended(call: Call, outcome: CallOutcome, milliseconds: number): void {
    if (call.method !== TOOL_CALL || !call.isCounted(outcome)) return;
    const { tallies } = this.#counting ?? this.#beginCounting();
    this.#timer ??= setTimeout(() => this.#save(), SAVE_AFTER_MS).unref();
    const { party } = call.caller;
    const tally = tallies.get(party) ?? addTo(tallies, party);
    tally.calls++;
    if (outcome !== 'ok') tally.errors++;
    if (outcome === 'refused' || (call.waitedAt ?? -Infinity) >= call.began) return;
    const bucket = bucketOf(milliseconds);
    tally.latencies[bucket] = (tally.latencies[bucket] ?? 0) + 1;
  }

  /**
   * Stores the last counts. Never rejects. A server that stops before its first save, with its plots unseen, does not
   * load the store's writing for them: it loses no more than a killed one does.
   */
  close(): Promise<void> {
    if (this.#timer && this.#instance) this.#save();
    clearTimeout(this.#timer);
    return this.#saving;
  }

  #save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#counting) this.#counting.memoryBytes = Math.max(this.#counting.memoryBytes, process.memoryUsage.rss());
    this.#saving = this.#saving.then(() => this.#write()).catch(this.#warn);
  }

  #beginCounting(): OwnMinute {
    const now = sharedNow();
    const own = this.#minutes.get(minuteAt(now)) ?? { tallies: new Map(), memoryBytes: process.memoryUsage.rss() };
    this.#minutes.set(minuteAt(now), own);
    const endMinute = (): void => {
      this.#counting = undefined;
    };
    setTimeout(endMinute, MINUTE_MS - (now % MINUTE_MS)).unref();
    this.#counting = own;
    return own;
  }

  async #write(): Promise<void> {
    const { table } = this;
    const present = minuteAt(sharedNow());
    const isOld = (minute: number): boolean => minute <= present - KEPT_MINUTES;
    for (const minute of this.#minutes.keys()) if (isOld(minute)) this.#minutes.delete(minute);
    const ended = [...this.#minutes].filter(([minute, own]) => minute < present && own !== this.#counting);
    for (const [name, record] of this.latest) await table.replace(name, record);
    for (const [minute] of ended) this.#minutes.delete(minute);
    this.#hasWarned = false;
    if (this.#prunedAt === present) return;
    this.#prunedAt = present;
    for await (const [name] of table.scan()) if (isOld(minuteIn(name))) await table.remove(name);
  }

  readonly #warn = ({ message }: Error): void => {
    if (!this.#hasWarned) log('warning', `the console's plots cannot be stored for now: ${message}`);
    this.#hasWarned = true;
  };
}

function addTo(tallies: Tallies, party: string): Tally {
  const key = tallies.size < MAX_PLOTTED_CREDENTIALS ? party : OTHERS;
  const tally = tallies.get(key) ?? newTally();
  tallies.set(key, tally);
  return tally;
}
