import { readdirSync, readFileSync } from 'node:fs';
import { addToReaper, INSTANCE_TAG, removeFromReaper, TREE_VARIABLE } from './reaper.ts';

const SWEEPS = 5;

let families = 0;

/** A negative id is a process group. */
export function signal(id: number, name: NodeJS.Signals): void {
  try {
    process.kill(id, name);
  } catch {
    // It has already ended.
  }
}

/** Empty, if the process has ended or is another user's. */
export function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

export function processState(pid: number): { alive: boolean; session: number; foregroundGroup: number } {
  const stat = procFile(pid, 'stat');
  const [state, , , session, , foregroundGroup] = stat.slice(stat.lastIndexOf(') ') + 2).split(' ');
  return { alive: stat !== '' && state !== 'Z', session: Number(session), foregroundGroup: Number(foregroundGroup) };
}

/**
 * A child and all that it starts. The child leads a session, and a tag in its environment finds the processes that
 * leave that session, as daemons do.
 */
export class ProcessTree {
  readonly #tag: string = `${INSTANCE_TAG}-${++families}`;
  #leader: number | undefined;

  /** For the child's environment. */
  get variables(): Record<string, string> {
    return { [TREE_VARIABLE]: this.#tag };
  }

  adopt(leader: number): void {
    this.#leader = leader;
    addToReaper(leader);
  }

  /** Says whether there was anyone to signal. */
  signal(name: NodeJS.Signals): boolean {
    const members = this.#leader === undefined ? [] : this.#members();
    for (const pid of members) signal(pid, name);
    return members.length > 0;
  }

  /** `stayedTogether` saves the search, for a child that cannot start programs. */
  kill(stayedTogether: boolean = false): void {
    if (this.#leader === undefined) return;
    signal(-this.#leader, 'SIGKILL');
    for (let sweep = 0; sweep < SWEEPS && !stayedTogether && this.signal('SIGKILL'); ) sweep++;
    removeFromReaper(this.#leader);
    this.#leader = undefined;
  }

  #members(): number[] {
    const entry = `${TREE_VARIABLE}=${this.#tag}\0`;
    return readdirSync('/proc')
      .map(Number)
      .filter((pid) => {
        if (!pid) return false;
        const { alive, session } = processState(pid);
        return alive && (session === this.#leader || procFile(pid, 'environ').includes(entry));
      });
  }
}
