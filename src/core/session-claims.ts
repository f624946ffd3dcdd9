// A shell or a script's session lives in one process. Where instances share a database, its name belongs to that
// process too, so that a call which reaches another is refused, and does not begin again from nothing in silence.
import type { Peers } from '../base/peers.ts';
import { because } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Owner } from './caller.ts';
import type { CallContext } from './context.ts';
import { SessionTable, type TableSession } from './session-table.ts';

const TOPIC = 'sessions';
const MAX_CLAIMS = 20_000;

export interface SessionUse {
  /** Such as `shell session`. */
  kind: string;
  name: string;
  owner: Owner;
  idleMs: number;
  isLast: boolean;
}

interface Claim extends TableSession {
  users: number;
  /** Rejects if another instance has the session. */
  granted: Promise<void>;
}

export class SessionClaims {
  readonly #peers: Peers;
  readonly #table: SessionTable<Claim> = new SessionTable();
  readonly #byKey: Map<string, Claim> = new Map();

  /** Only an instance that serves HTTP has one of these, since no other's callers come by way of a proxy. */
  constructor(peers: Peers, lifetime: Owner) {
    this.#peers = peers;
    const here = `${process.getBuiltinModule('node:os').hostname()}, process ${process.pid}`;
    lifetime.onEnd(peers.listen(TOPIC, async (key) => (this.#byKey.has(key as string) ? here : undefined)));
  }

  async use<Value>(use: SessionUse, context: CallContext, work: () => MaybePromise<Value>): Promise<Value> {
    const { owner, kind, name } = use;
    // Such a caller's sessions can be reached from no other instance.
    if (context.caller.id === 'local' || (owner.isForOneRun && owner !== owner.root)) return work();
    const key = JSON.stringify([context.caller.party, owner.lineage, kind, name]);
    const claim = this.#table.find(owner, key) ?? this.#claim(key, use);
    claim.users++;
    try {
      await claim.granted;
      return await context.measure(work);
    } finally {
      this.#table.touch(claim);
      if (--claim.users === 0 && use.isLast) this.#table.end(claim);
    }
  }

  #claim(key: string, { kind, name, owner, idleMs }: SessionUse): Claim {
    const granted = this.#peers.askAny(TOPIC, key).then((where) => {
      if (where === undefined) return;
      const problem = `The ${kind} ${JSON.stringify(name)} lives in another instance (${where}), so nothing was run.`;
      throw because(
        'unavailable',
        new UserError(`${problem} Call that instance, or use another name for the session.`),
      );
    });
    const claim: Claim = {
      users: 0,
      granted,
      idleMs,
      get busy(): boolean {
        return this.users > 0;
      },
      end: (): void => void this.#byKey.delete(key),
    };
    granted.catch(() => this.#table.end(claim));
    if (this.#table.size >= MAX_CLAIMS) this.#table.evict();
    this.#byKey.set(key, claim);
    return this.#table.add(owner, key, claim);
  }
}
