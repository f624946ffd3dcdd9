import { because } from '../../base/reasons.ts';
import { Semaphore } from '../../base/semaphore.ts';
import { UserError } from '../../base/user-error.ts';
import type { Hold } from '../../core/budget.ts';
import type { Caller } from '../../core/caller.ts';
import { SessionTable, type TableSession } from '../../core/session-table.ts';
import type { Image, Language } from './job.ts';
import type { ScriptLimits } from './limits.ts';
import type { Runtime } from './live-run.ts';

/** A named interpreter state, which later scripts of the same credential start from. */
export interface ScriptSession extends TableSession {
  readonly name: string;
  readonly language: Language;
  /** Lets one script run at a time. */
  readonly turn: Semaphore;
  readonly hold: Hold;
  /** The credential's name in the sessions' pool, and what the session counts there. */
  readonly holder: string;
  bytes: number;
  image: Image | undefined;
  idleMs: number;
}

/** Even a script that only reads changes its image a little, and a session must stay usable when memory is full. */
const SPARE_BYTES = 64 * 1024;

function chargeFor(imageBytes: number, charged: number): number {
  if (imageBytes === 0) return 0;
  return imageBytes <= charged ? Math.min(charged, imageBytes + SPARE_BYTES) : imageBytes + SPARE_BYTES;
}

/** Every credential's script sessions, and the memory that they hold together. */
export class ScriptSessions {
  readonly #limits: ScriptLimits;
  readonly #runtimes: Record<Language, Runtime>;
  readonly #table: SessionTable<ScriptSession> = new SessionTable();
  /** In bytes. */
  readonly #pool: Semaphore = new Semaphore(0);

  constructor(limits: ScriptLimits, runtimes: Record<Language, Runtime>) {
    this.#limits = limits;
    this.#runtimes = runtimes;
  }

  get count(): number {
    return this.#table.size;
  }

  /** Finds the session, or makes it. */
  open(caller: Caller, language: Language, name: string, idleMs: number = this.#limits.sessionIdleMs): ScriptSession {
    const { owner, account } = caller;
    // Each language has its own names.
    const key = `${language} ${name}`;
    const known = this.#table.find(owner, key);
    if (known) {
      known.idleMs = Math.max(known.idleMs, idleMs);
      return known;
    }
    if (this.#table.countAgainst(owner) >= this.#limits.sessions) {
      const names = this.#table.namesOf(owner).map((each) => each.replace(/^tcl /, '').replace(/^js (.*)/s, '$1 (js)'));
      throw because(
        'limit',
        new UserError(
          `The limit of ${this.#limits.sessions} script sessions is reached. End one with end_session, or raise --tcl-sessions. ` +
            `They are: ${names.join(', ')}.`,
        ),
      );
    }
    const session: ScriptSession = {
      name,
      language,
      idleMs,
      turn: new Semaphore(1, this.#limits.queueLength),
      hold: caller.openHold(),
      holder: account.name,
      bytes: 0,
      image: undefined,
      get busy(): boolean {
        return this.turn.allTaken;
      },
      end: (): void => this.clear(session),
    };
    return this.#table.add(owner, key, session);
  }

  /** Returns false, and leaves the session as it was, if there is no room or the session has ended. */
  save(session: ScriptSession, image: Image | undefined): boolean {
    const bytes = chargeFor(image?.byteLength ?? 0, session.bytes);
    if (!this.#table.has(session) || !this.#takeRoom(session, bytes - session.bytes)) {
      if (image) this.#runtimes[session.language].discard(image);
      return false;
    }
    this.#replace(session, image, bytes);
    return true;
  }

  clear(session: ScriptSession): void {
    this.#replace(session, undefined, 0);
  }

  /** Ends a script's turn. */
  release(session: ScriptSession): void {
    session.turn.release();
    this.#table.touch(session);
    if (!session.busy && session.image === undefined) this.#table.end(session);
  }

  #takeRoom({ holder, hold }: ScriptSession, growth: number): boolean {
    if (growth <= 0) return true;
    this.#pool.capacity = this.#limits.sessionBytes;
    if (!this.#pool.fits(holder, growth)) return false;
    try {
      hold.takeForResult(growth);
      return true;
    } catch {
      return false;
    }
  }

  #replace(session: ScriptSession, image: Image | undefined, bytes: number): void {
    if (session.image) this.#runtimes[session.language].discard(session.image);
    this.#pool.charge(session.holder, bytes - session.bytes);
    session.hold.resize(bytes);
    session.bytes = bytes;
    session.image = image;
  }
}
