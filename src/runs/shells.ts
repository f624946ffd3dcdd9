// A shell cannot be stored. A run remembers which shells it has met, so that it never takes a new one for an old one.
import { UserError } from '../base/user-error.ts';
import type { CallEntry } from '../core/journal/entries.ts';
import { shellOf } from '../core/journal/targets.ts';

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
  /** The mark is that of the run which this one resumes. */
  isInherited?: true;
}

/** Fits no shell. */
const GONE: ShellMark = { id: '', hasMoved: true };

function latestOf(first: ShellMarks, later: readonly ShellEntry[]): Map<string, ShellMark | undefined> {
  return new Map([...Object.entries(first), ...later.map(({ session, mark }) => [session, mark] as const)]);
}

export class RunShells {
  readonly #marks: Map<string, ShellMark | undefined>;
  readonly #inherited: Map<string, ShellMark | undefined>;
  readonly #append: (entry: ShellEntry) => void;

  constructor(first: ShellMarks, later: readonly ShellEntry[], append: (entry: ShellEntry) => void) {
    const inherited = later.filter(({ isInherited }) => isInherited);
    this.#marks = latestOf(first, later);
    this.#inherited = latestOf({}, inherited);
    this.#append = append;
  }

  get knowsAny(): boolean {
    return [...this.#marks.values()].some((mark) => mark !== undefined);
  }

  /** A run that resumes another knows the shells that the other knew. */
  inherit(first: ShellMarks, later: readonly ShellEntry[]): void {
    for (const [session, mark] of latestOf(first, later)) {
      if (mark === undefined) continue;
      this.#marks.set(session, mark);
      this.#inherited.set(session, mark);
      this.#append({ type: 'shell', session, mark, isInherited: true });
    }
  }

  /** A command that is answered from an earlier attempt has left its directory and variables in that attempt's shell. */
  recall({ tool, arguments: args }: CallEntry): void {
    const session = shellOf(tool, args);
    if (session !== undefined) this.note(session, this.#inherited.get(session) ?? GONE);
    if (tool === 'shell_close') this.note((args?.session as string | undefined) ?? 'default', undefined);
  }

  /** Throws if the run knew another shell under this name than the one that is there now. */
  check(session: string, now: ShellMarks): void {
    const known = this.#marks.get(session);
    if (known === undefined || known.id === now[session]?.id) return;
    const loss = `The shell session "${session}" has ended since this run knew it, as when Pinion restarts.`;
    const advice = 'Call shell_close just before this call to begin again, or use another session.';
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
