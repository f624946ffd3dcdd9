// Tells each shell from the others that have had its session's name, for the runs that outlast it.
import type { Owner } from '../../core/caller.ts';
import type { ShellMark, ShellMarks } from '../../runs/shells.ts';
import type { Outcome } from '../../shell/messages.ts';

interface Known {
  mark: ShellMark;
  usedAt: number;
}

export class ShellMarker {
  readonly #byOwner: WeakMap<Owner, Map<string, Known>> = new WeakMap();
  readonly #mayHaveShell: (owner: Owner) => boolean;
  readonly #idleMs: number;
  readonly #start: string;

  constructor(mayHaveShell: (owner: Owner) => boolean, idleMs: number, start: string) {
    this.#start = start;
    this.#mayHaveShell = mayHaveShell;
    this.#idleMs = idleMs;
  }

  marksOf(owner: Owner): ShellMarks {
    const sessions = this.#byOwner.get(owner) ?? new Map<string, Known>();
    for (const [session, { usedAt }] of sessions) {
      if (!this.#mayHaveShell(owner) || performance.now() - usedAt > this.#idleMs) sessions.delete(session);
    }
    return Object.fromEntries(Array.from(sessions, ([session, { mark }]) => [session, mark]));
  }

  /** Gives the session's mark after the outcome. */
  note(owner: Owner, session: string, outcome: Outcome): ShellMark | undefined {
    const sessions = this.#byOwner.get(owner) ?? new Map<string, Known>();
    this.#byOwner.set(owner, sessions);
    if ('closed' in outcome) sessions.delete(session);
    if ('result' in outcome) {
      const id = sessions.get(session)?.mark.id ?? crypto.randomUUID();
      sessions.set(session, { mark: { id, hasMoved: outcome.result.cwd !== this.#start }, usedAt: performance.now() });
    }
    return sessions.get(session)?.mark;
  }
}
