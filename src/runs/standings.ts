// Keeps track of whether the credentials of stored runs still hold.
import type { RunCredentials, Standing } from './credentials.ts';
import type { Holder, Roster } from './roster.ts';

const kindOf = (standing: Standing): string => (typeof standing === 'string' ? standing : 'here');

export class Standings {
  readonly #credentials: RunCredentials;
  readonly #roster: Roster;
  readonly #onChange: (run: string) => void;

  /** `onChange` gets each unfinished run of a credential that is revoked, or comes to be known here. */
  constructor(credentials: RunCredentials, roster: Roster, onChange: (run: string) => void) {
    this.#credentials = credentials;
    this.#roster = roster;
    this.#onChange = onChange;
  }

  async of(holder: Holder): Promise<Standing> {
    const { standing } = holder;
    const isCurrent = standing !== undefined && (typeof standing === 'string' || !standing.owner.ended);
    return isCurrent ? standing : this.recheck(holder);
  }

  async recheck(holder: Holder): Promise<Standing> {
    const standing = await this.#credentials.callerFor(holder.credential);
    const hasChanged = holder.standing !== undefined && kindOf(holder.standing) !== kindOf(standing);
    holder.standing = standing;
    if (!hasChanged) return standing;
    for (const [id, slot] of this.#roster.slots) if (slot.holder === holder && !slot.isEnded) this.#onChange(id);
    return standing;
  }
}
