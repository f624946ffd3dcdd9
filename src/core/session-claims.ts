// A shell or a script's session lives in one process. Where instances share a database, its name belongs to that
// process too, so that a call which reaches another is refused, and does not begin again from nothing in silence.
import { instanceName, type Peers } from '../base/peers.ts';
import { because } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import { type MaybePromise, withTimeout } from '../base/waiting.ts';
import type { Caller, Owner } from './caller.ts';
import type { CallContext } from './context.ts';
import { SessionTable, type TableSession } from './session-table.ts';

const TOPIC = 'sessions';
const SHELL_SESSION = 'shell session';
const MAX_CLAIMS = 20_000;
const PATIENCE_MS = 1000;

export interface SessionUse {
  /** Such as `shell session`. */
  kind: string;
  name: string;
  owner: Owner;
  idleMs: number;
  isLast: boolean;
}

interface Claim extends TableSession {
  /** The start of the key, which all of a caller's sessions of one kind have in common. */
  group: string;
  users: number;
  /** Rejects if another instance has the session. Unset until the others have been asked, or must be again. */
  granted?: Promise<void>;
}

const groupOf = ({ party }: Caller, { lineage }: Owner, kind: string): string => JSON.stringify([party, lineage, kind]);

/** No other instance can be reached by such a caller. */
const staysHere = ({ id }: Caller, owner: Owner): boolean =>
  id === 'local' || (owner.isForOneRun && owner !== owner.root);

export class SessionClaims {
  readonly #peers: Peers;
  readonly #table: SessionTable<Claim> = new SessionTable();
  readonly #byKey: Map<string, Claim> = new Map();

  /** Only an instance that serves HTTP has one of these, since no other's callers come by way of a proxy. */
  constructor(peers: Peers, lifetime: Owner) {
    this.#peers = peers;
    const answer = async (key: unknown): Promise<unknown> => (this.#has(key as string) ? instanceName() : undefined);
    const askAgain = (): void => {
      for (const claim of this.#byKey.values()) claim.granted = undefined;
    };
    lifetime.onEnd(peers.listen(TOPIC, answer, askAgain));
  }

  async use<Value>(use: SessionUse, context: CallContext, work: () => MaybePromise<Value>): Promise<Value> {
    const { owner, kind, name } = use;
    if (staysHere(context.caller, owner)) return work();
    const group = groupOf(context.caller, owner, kind);
    const key = `${group} ${name}`;
    const claim = this.#table.find(owner, key) ?? this.#add(key, group, use);
    claim.granted ??= this.#ask(key, use, claim);
    claim.users++;
    try {
      await claim.granted;
      return await context.measure(work);
    } finally {
      this.#table.touch(claim);
      if (--claim.users === 0 && use.isLast) this.#table.end(claim);
    }
  }

  /** Another instance that has a shell of the caller's, if this one has none. One that is slow to say so is passed over. */
  async shellHomeOf(caller: Caller): Promise<string | undefined> {
    const group = groupOf(caller, caller.shellOwner, SHELL_SESSION);
    if (!caller.rights.has('shell') || staysHere(caller, caller.shellOwner) || this.#has(group)) return undefined;
    return (await withTimeout(this.#peers.askAny(TOPIC, group), PATIENCE_MS, undefined)) as string | undefined;
  }

  #has(keyOrGroup: string): boolean {
    return this.#byKey.has(keyOrGroup) || [...this.#byKey.values()].some(({ group }) => group === keyOrGroup);
  }

  async #ask(key: string, { kind, name }: SessionUse, claim: Claim): Promise<void> {
    try {
      const where = await this.#peers.askAny(TOPIC, key);
      if (where === undefined) return;
      const problem = `The ${kind} ${JSON.stringify(name)} lives in another instance (${where}), so nothing was run.`;
      throw because(
        'unavailable',
        new UserError(`${problem} Call that instance, or use another name for the session.`),
      );
    } catch (error) {
      this.#table.end(claim);
      throw error;
    }
  }

  #add(key: string, group: string, { owner, idleMs }: SessionUse): Claim {
    const claim: Claim = {
      group,
      users: 0,
      idleMs,
      get busy(): boolean {
        return this.users > 0;
      },
      end: (): void => void this.#byKey.delete(key),
    };
    if (this.#table.size >= MAX_CLAIMS) this.#table.evict();
    this.#byKey.set(key, claim);
    return this.#table.add(owner, key, claim);
  }
}
