import type { Caller } from '../../core/caller.ts';
import { SessionTable, type TableSession } from '../../core/session-table.ts';
import { packCapabilities, unpackCapabilities } from '../../protocol/capabilities.ts';
import type { Handshake } from '../../protocol/exchange.ts';
import { hostWithLetter } from '../../protocol/hosts.ts';
import { REVISIONS } from '../../protocol/revisions.ts';
import { Session } from '../../protocol/session.ts';
import { RANDOM_ID_LENGTH, randomId } from './random-id.ts';

const IDLE_MS = 30 * 60_000;
/** For a session that was kept only while it had a request running. */
const EMPTY_IDLE_MS = 60_000;
const MAX_SESSIONS = 20_000;
const REVISION_LENGTH = 'YYYY-MM-DD'.length;
const ID_LENGTH = REVISION_LENGTH + '_0'.length + RANDOM_ID_LENGTH;

/** An id holds what was negotiated, and a random part. So a handshake stores nothing, and outlives a restart. */
export function newSessionId({ revision, host, capabilities }: Handshake): string {
  return `${revision}${host?.letter ?? '_'}${packCapabilities(capabilities)}${randomId()}`;
}

/** Returns `undefined` if no Pinion could have made this id. */
export function handshakeIn(id: string): Handshake | undefined {
  const revision = id.length === ID_LENGTH ? REVISIONS.find((each) => id.startsWith(each)) : undefined;
  if (revision === undefined) return undefined;
  const host = hostWithLetter(id.charAt(REVISION_LENGTH));
  return { revision, host, capabilities: unpackCapabilities(id.charAt(REVISION_LENGTH + 1)) };
}

export class HttpSession extends Session implements TableSession {
  /** Remembered after a DELETE, so that the id is refused. */
  isDeleted = false;
  closeStream: (() => void) | undefined;

  get busy(): boolean {
    return this.requests.size > 0 || this.closeStream !== undefined;
  }

  get idleMs(): number {
    const holdsState = this.isDeleted || this.logLevel !== undefined || this.subscriptions !== undefined;
    return holdsState ? IDLE_MS : EMPTY_IDLE_MS;
  }
}

/** The state of legacy Streamable HTTP clients, for those that have any. */
export class HttpSessions {
  readonly #table: SessionTable<HttpSession> = new SessionTable();

  find({ owner }: Caller, id: string): HttpSession | undefined {
    return this.#table.find(owner, id);
  }

  /** Finds the session, or makes it. */
  keep(caller: Caller, id: string): HttpSession {
    const found = this.find(caller, id);
    if (found) return found;
    if (this.#table.size >= MAX_SESSIONS) this.#table.evict();
    return this.#table.add(caller.owner, id, new HttpSession());
  }
}
