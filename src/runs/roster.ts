// The little that is kept in memory of every stored run: whose it is, its size, and when to look at it again.
import type { RunStatus } from '../core/run-summary.ts';
import type { Standing, StoredCredential } from './credentials.ts';
import { hasEnded, type RunRecord } from './format.ts';

/** A run's files take this much of a disk, however little they hold. */
const BYTES_PER_RUN: number = 12 * 1024;
/** Times are whole seconds since this one, as an object holds a small integer in place. */
const EPOCH_MS: number = Date.UTC(2030, 0);
const NEVER: number = 2 ** 31 - 1;

export const inSeconds = (ms: number): number => Math.min(Math.floor((Math.max(ms, 0) - EPOCH_MS) / 1000), NEVER) | 0;

/** What the runs of one credential take, with those of its OAuth clients. */
export interface Usage {
  unfinished: number;
  bytes: number;
  /** How many are in this instance's memory, and the ids of those that are due and wait to be. */
  awake: number;
  queue: Set<string>;
}

/** A credential as some runs have stored it. */
export interface Holder {
  key: string;
  credential: StoredCredential;
  usage: Usage;
  runs: number;
  unfinished: number;
  /** As of the last look. */
  standing?: Standing;
}

export interface Slot {
  holder: Holder;
  isEnded: boolean;
  /** As the record last had it. */
  status: RunStatus;
  schedule: string | undefined;
  bytes: number;
  createdS: number;
  dueS: number;
}

export class Roster {
  readonly slots: Map<string, Slot> = new Map();
  readonly holders: Map<string, Holder> = new Map();
  readonly #usages: Map<string, Usage> = new Map();

  usageOf(account: string): Usage {
    const usage = this.#usages.get(account) ?? { unfinished: 0, bytes: 0, awake: 0, queue: new Set() };
    this.#usages.set(account, usage);
    return usage;
  }

  note(id: string, record: RunRecord): Slot {
    const slot = this.slots.get(id) ?? this.#add(id, record);
    // A record that was read late must not undo the growth of a journal, or the end of a run.
    if (slot.isEnded) return slot;
    slot.status = record.status;
    this.resize(slot, hasEnded(record) ? record.bytes : Math.max(record.bytes, slot.bytes));
    if (hasEnded(record)) this.#end(slot);
    return slot;
  }

  /** The ids of these holders' runs, newest first. */
  newestOf(holders: ReadonlySet<Holder>): string[] {
    const own = [...this.slots].filter(([, { holder }]) => holders.has(holder)).reverse();
    return own.sort(([, one], [, other]) => other.createdS - one.createdS).map(([id]) => id);
  }

  resize(slot: Slot, bytes: number): void {
    slot.holder.usage.bytes += bytes - slot.bytes;
    slot.bytes = bytes;
  }

  forget(id: string): void {
    const slot = this.slots.get(id);
    if (slot === undefined) return;
    const { holder } = slot;
    if (!slot.isEnded) this.#end(slot);
    holder.usage.bytes -= BYTES_PER_RUN + slot.bytes;
    this.slots.delete(id);
    if (--holder.runs === 0) this.holders.delete(holder.key);
  }

  #add(id: string, { credential, created_at, status, schedule }: RunRecord): Slot {
    const key = JSON.stringify(credential);
    const usage = this.usageOf(credential.account);
    const holder = this.holders.get(key) ?? { key, credential, usage, runs: 0, unfinished: 0 };
    this.holders.set(key, holder);
    holder.runs++;
    holder.unfinished++;
    usage.unfinished++;
    usage.bytes += BYTES_PER_RUN;
    const slot = {
      holder,
      status,
      schedule,
      isEnded: false,
      bytes: 0,
      createdS: inSeconds(Date.parse(created_at)),
      dueS: NEVER,
    };
    // The id may be a slice of a longer text, which it would keep in memory.
    this.slots.set(Buffer.from(id).toString(), slot);
    return slot;
  }

  #end(slot: Slot): void {
    slot.isEnded = true;
    slot.holder.unfinished--;
    slot.holder.usage.unfinished--;
  }
}
