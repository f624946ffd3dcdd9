import { UserError } from '../../base/user-error.ts';
import type { Caller } from '../../core/caller.ts';
import type { Attempt, EarlierCall } from '../../core/journal/entries.ts';
import { weigh } from '../../core/journal/weigh.ts';
import { SessionTable, type TableSession } from '../../core/session-table.ts';

const RESUMABLE_MINUTES = 30;
const MAX_RESUMABLE = 32;
/** The part of the memory budget that one credential's failed scripts may hold. */
const SHARE = 1 / 8;
/** No stored run's id begins like this. */
const PREFIX = 'run_m';

/** By session. */
type Shells = Record<string, { id: string } | undefined>;

interface FailedScript extends TableSession {
  readonly attempt: Attempt;
  /** The caller's shells when the script ended. */
  readonly shells: Shells;
  readonly bytes: number;
  /** The attempt that has taken the calls over: the id of a run, or this script's own while an ordinary one is at work. */
  resumedAs?: string;
}

export const isStoredRun = (id: string): boolean => !id.startsWith(PREFIX);

/** The calls of ordinary scripts that have failed, for `resume`. A credential's oldest give way to a new one. */
export class FailedScripts {
  /** False in a short command, which ends before anyone could resume. */
  areKept = true;
  shellsOf: (caller: Caller) => Shells = () => ({});
  readonly #table: SessionTable<FailedScript> = new SessionTable();
  /** By account, and oldest first. */
  readonly #kept: Map<string, Set<FailedScript>> = new Map();

  /**
   * Returns the id. A script that was resumed keeps its id, so that no id stands for only some of its attempts. The
   * results have been counted against the budget until now, so they are not refused.
   */
  keep(caller: Caller, attempt: Attempt, resumed: string | undefined): string {
    const { owner, account } = caller;
    const id = resumed ?? PREFIX + crypto.randomUUID().replaceAll('-', '').slice(0, 20);
    const before = this.#table.find(owner, id);
    if (before) this.#table.end(before);
    const bytes = weigh(attempt, Infinity);
    const own = this.#kept.get(account.name) ?? new Set();
    let total = [...own].reduce((sum, each) => sum + each.bytes, bytes);
    for (const oldest of own) {
      if (own.size < MAX_RESUMABLE && total <= SHARE * account.budget.memory.capacity) break;
      total -= oldest.bytes;
      this.#table.end(oldest);
    }
    const hold = caller.openHold().resize(bytes);
    const end = (): void => {
      hold.release();
      own.delete(script);
      if (own.size === 0) this.#kept.delete(account.name);
    };
    const shells = this.shellsOf(caller);
    const script: FailedScript = { attempt, shells, bytes, busy: false, idleMs: RESUMABLE_MINUTES * 60_000, end };
    this.#kept.set(account.name, own.add(script));
    this.#table.add(owner, id, script);
    return id;
  }

  /** A command cannot be answered once its shell has ended, or the next would run in another directory. */
  attemptOf({ attempt, shells }: FailedScript, caller: Caller): Attempt {
    const now = this.shellsOf(caller);
    const isGone = (session: string): boolean =>
      shells[session] !== undefined && shells[session].id !== now[session]?.id;
    const calls = attempt.calls.map(
      (call): EarlierCall =>
        call.shell !== undefined && call.answer !== 'in doubt' && isGone(call.shell)
          ? { ...call, answer: 'shell gone' }
          : call,
    );
    return { ...attempt, calls };
  }

  /** Throws unless the script can be resumed: by anyone, or by the run that has begun to. */
  find({ owner }: Caller, id: string, run?: string): FailedScript {
    const script = this.#table.find(owner, id);
    if (script && (script.resumedAs ?? run) === run) return script;
    if (script?.resumedAs === id) throw new UserError(`Nothing was run, as another script is resuming ${id} now.`);
    if (script) {
      const advice = 'See bin__run_wait for its result, or resume that.';
      throw new UserError(`Nothing was run, as ${id} has been resumed as ${script.resumedAs}. ${advice}`);
    }
    throw new UserError(
      `Nothing was run, as ${id.slice(0, 60)} has expired or is not this credential's. A failed script can be resumed ` +
        `for ${RESUMABLE_MINUTES} minutes, unless the server restarts or newer ones need its room. Only the instance ` +
        'that ran it can do that, unless it had background: true. Without resume, every call is made again.',
    );
  }
}
