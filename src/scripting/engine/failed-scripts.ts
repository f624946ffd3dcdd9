import { UserError } from '../../base/user-error.ts';
import type { Caller } from '../../core/caller.ts';
import type { EarlierCall } from '../../core/journal/entries.ts';
import { weigh } from '../../core/journal/weigh.ts';
import { SessionTable, type TableSession } from '../../core/session-table.ts';

export const RESUMABLE_MINUTES = 30;
export const MAX_RESUMABLE = 32;
/** The part of the memory budget that one credential's failed scripts may hold. */
const SHARE = 1 / 8;
/** No stored run's id begins like this. */
const PREFIX = 'run_m';

interface FailedScript extends TableSession {
  readonly id: string;
  readonly calls: EarlierCall[];
  readonly bytes: number;
}

/** The calls of ordinary scripts that have failed, for `resume`. A credential's oldest give way to a new one. */
export class FailedScripts {
  readonly #table: SessionTable<FailedScript> = new SessionTable();
  readonly #kept: Map<Caller['owner'], Set<FailedScript>> = new Map();

  /** The results have been counted against the budget until now, so they are not refused. Returns the id. */
  keep(caller: Caller, calls: EarlierCall[]): string {
    const { owner, account } = caller;
    const bytes = weigh(calls, Infinity);
    let total = [...(this.#kept.get(owner) ?? [])].reduce((sum, each) => sum + each.bytes, bytes);
    for (const oldest of this.#kept.get(owner) ?? []) {
      if (this.#table.countOf(owner) < MAX_RESUMABLE && total <= SHARE * account.budget.memory.capacity) break;
      total -= oldest.bytes;
      this.#table.end(oldest);
    }
    const own = this.#kept.get(owner) ?? new Set();
    const hold = caller.openHold().resize(bytes);
    const script: FailedScript = {
      id: PREFIX + crypto.randomUUID().replaceAll('-', '').slice(0, 20),
      calls,
      bytes,
      busy: false,
      idleMs: RESUMABLE_MINUTES * 60_000,
      end: (): void => {
        hold.release();
        own.delete(script);
        if (own.size === 0) this.#kept.delete(owner);
      },
    };
    this.#kept.set(owner, own.add(script));
    return this.#table.add(owner, script.id, script).id;
  }

  /** Gives `undefined` for the id of a stored run. */
  find({ owner }: Caller, id: string): FailedScript | undefined {
    if (!id.startsWith(PREFIX)) return undefined;
    const script = this.#table.find(owner, id);
    if (script) return script;
    throw new UserError(
      `Nothing was run, as ${id.slice(0, 60)} has expired or is not this credential's. A failed script can be resumed for ` +
        `${RESUMABLE_MINUTES} minutes, unless the server restarts or newer ones need its room. Without resume, every call is made again.`,
    );
  }
}
