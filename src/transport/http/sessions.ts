import type { Caller } from '../../core/caller.ts';
import { type Capabilities, packCapabilities, unpackCapabilities } from '../../protocol/capabilities.ts';
import { knownRevision, type Revision } from '../../protocol/revisions.ts';
import { Session } from '../../protocol/session.ts';
import { RANDOM_ID_LENGTH, randomId } from './random-id.ts';

const IDLE_MS = 30 * 60_000;
const SWEEP_MS = 60_000;
const MAX_SESSIONS = 20_000;
const REVISION_LENGTH = 'YYYY-MM-DD'.length;
const ID_LENGTH = REVISION_LENGTH + '_0'.length + RANDOM_ID_LENGTH;

/** An id holds what was negotiated, and a random part. So a handshake stores nothing, and outlives a restart. */
export function newSessionId(revision: Revision, capabilities: Capabilities): string {
  return `${revision}_${packCapabilities(capabilities)}${randomId()}`;
}

export function capabilitiesOfSession(id: string): Capabilities {
  return unpackCapabilities(Number(id[REVISION_LENGTH + 1]));
}

/** Nothing, if no Pinion could have made this id. */
export function revisionOfSession(id: string): Revision | undefined {
  return id.length === ID_LENGTH ? knownRevision(id.slice(0, REVISION_LENGTH)) : undefined;
}

export class HttpSession extends Session {
  /** Remembered after a DELETE, so that the id is refused. */
  ended = false;
  closeStream: (() => void) | undefined;
  lastUsed = 0;

  get busy(): boolean {
    return this.calls.size > 0 || this.closeStream !== undefined;
  }
}

/** The state of legacy Streamable HTTP callers, for those that have any. It belongs to the credential that made it. */
export class HttpSessions {
  readonly #kept: Map<string, HttpSession> = new Map();
  #timer: NodeJS.Timeout | undefined;

  find(caller: Caller, id: string): HttpSession | undefined {
    if (this.#kept.size === 0) return undefined;
    const session = this.#kept.get(id + caller.id);
    if (session) session.lastUsed = Date.now();
    return session;
  }

  keep(caller: Caller, id: string): HttpSession {
    const found = this.find(caller, id);
    if (found) return found;
    if (this.#kept.size >= MAX_SESSIONS) this.#evict();
    const session = new HttpSession();
    session.lastUsed = Date.now();
    this.#kept.set(id + caller.id, session);
    this.#timer ??= setInterval(() => this.#sweep(), SWEEP_MS).unref();
    return session;
  }

  #forget(key: string): void {
    this.#kept.get(key)?.end();
    this.#kept.delete(key);
  }

  #evict(): void {
    for (const [key, session] of this.#kept) {
      if (session.busy) continue;
      this.#forget(key);
      return;
    }
  }

  #sweep(): void {
    const oldest = Date.now() - IDLE_MS;
    for (const [key, session] of this.#kept) {
      const holdsState = session.ended || session.logLevel !== undefined || session.subscriptions !== undefined;
      if (!session.busy && (!holdsState || session.lastUsed <= oldest)) this.#forget(key);
    }
  }
}
