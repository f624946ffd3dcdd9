import { Semaphore } from '../../base/semaphore.ts';
import { UserError } from '../../base/user-error.ts';
import type { Caller } from '../../core/caller.ts';
import type { Image } from './job.ts';
import type { TclLimits } from './limits.ts';

export interface ScriptSession {
  readonly owner: string;
  readonly name: string;
  /** One script at a time. */
  readonly turn: Semaphore;
  image: Image | undefined;
  expiry: NodeJS.Timeout | undefined;
}

/** Named sessions, each of which belongs to the credential that made it. */
export class ScriptSessions {
  readonly #limits: TclLimits;
  readonly #lasting: string | undefined;
  readonly #discard: (image: Image) => void;
  readonly #byOwner: Map<string, Map<string, ScriptSession>> = new Map();
  #bytes = 0;

  /** A session with the `lasting` name never expires. */
  constructor(limits: TclLimits, lasting: string | undefined, discard: (image: Image) => void) {
    this.#limits = limits;
    this.#lasting = lasting;
    this.#discard = discard;
  }

  get count(): number {
    return [...this.#byOwner.values()].reduce((sum, own) => sum + own.size, 0);
  }

  open({ id: owner }: Caller, name: string): ScriptSession {
    const own = this.#byOwner.get(owner) ?? new Map<string, ScriptSession>();
    const known = own.get(name);
    if (known) return known;
    if (own.size >= this.#limits.sessions) {
      throw new UserError(
        `The limit of ${this.#limits.sessions} Tcl sessions is reached. End one with end_session, or raise --tcl-sessions. ` +
          `They are: ${[...own.keys()].join(', ')}.`,
      );
    }
    const session = {
      owner,
      name,
      turn: new Semaphore(1, this.#limits.queueLength),
      image: undefined,
      expiry: undefined,
    };
    this.#byOwner.set(owner, own.set(name, session));
    return session;
  }

  /** Says whether there was room. If there was not, the session stays as it was. */
  advance(session: ScriptSession, image: Image | undefined): boolean {
    const growth = (image?.length ?? 0) - (session.image?.length ?? 0);
    const fits = this.#bytes + growth <= this.#limits.sessionBytes;
    const unwanted = fits ? session.image : image;
    if (unwanted) this.#discard(unwanted);
    if (!fits) return false;
    this.#bytes += growth;
    session.image = image;
    return true;
  }

  /** Ends a script's turn. */
  release(session: ScriptSession): void {
    session.turn.release();
    clearTimeout(session.expiry);
    if (session.turn.allTaken) return;
    if (session.image === undefined) this.#forget(session);
    else if (session.name !== this.#lasting) {
      session.expiry = setTimeout(
        () => session.turn.allTaken || this.#forget(session),
        this.#limits.sessionIdleMs,
      ).unref();
    }
  }

  #forget(session: ScriptSession): void {
    this.advance(session, undefined);
    const own = this.#byOwner.get(session.owner);
    own?.delete(session.name);
    if (own?.size === 0) this.#byOwner.delete(session.owner);
  }
}
