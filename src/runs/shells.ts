// A shell cannot be stored. A run remembers which shells it has met, so that it never takes a new one for an old one.
import { UserError } from '../base/user-error.ts';

export interface ShellMark {
  /** Differs for each shell that has had the session's name. */
  id: string;
  /** Set if the shell has left the directory in which it began. */
  hasMoved: boolean;
}

/** By session. */
export type ShellMarks = Record<string, ShellMark>;

export interface ShellEntry {
  type: 'shell';
  session: string;
  /** Absent once the run has closed the session. */
  mark?: ShellMark;
}

export class RunShells {
  readonly #marks: Map<string, ShellMark | undefined>;
  readonly #append: (entry: ShellEntry) => void;

  constructor(first: ShellMarks, later: readonly ShellEntry[], append: (entry: ShellEntry) => void) {
    this.#marks = new Map(Object.entries(first));
    for (const { session, mark } of later) this.#marks.set(session, mark);
    this.#append = append;
  }

  /** Throws if the run knew another shell under this name than the one that is there now. */
  check(session: string, now: ShellMarks): void {
    const known = this.#marks.get(session);
    if (known === undefined || known.id === now[session]?.id) return;
    const loss = `The shell session "${session}" has ended since this run knew it, as when Pinion restarts.`;
    const advice = 'Close it with shell_close to begin again, or use another session.';
    throw new UserError(`${loss} Its directory and variables are gone, so this call was not made. ${advice}`);
  }

  /** The file tools start from the default shell's directory. */
  checkFolder(now: ShellMarks): void {
    if (this.#marks.get('default')?.hasMoved) this.check('default', now);
  }

  note(session: string, mark: ShellMark | undefined): void {
    const known = this.#marks.get(session);
    if (known?.id === mark?.id && known?.hasMoved === mark?.hasMoved) return;
    this.#marks.set(session, mark);
    this.#append({ type: 'shell', session, mark });
  }
}
