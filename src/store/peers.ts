// Requests between instances that share nothing but the store. A listener has a record in `instances`, and a lease that
// shows it to be alive. A request is a record in `messages`, whose answer takes its place.
import { hostname } from 'node:os';
import { sharedNow } from '../base/clock.ts';
import { Lifetime } from '../base/lifetime.ts';
import { Lock } from '../base/lock.ts';
import type { Answerer, Peer, Peers } from '../base/peers.ts';
import { UserError } from '../base/user-error.ts';
import { withTimeout } from '../base/waiting.ts';
import { checkFormat } from './format.ts';
import { type HeldLog, type Store, StoreFailure, type Table } from './store.ts';

const INSTANCES = 'instances';
const RETRY_MS = 1000;
/** An answer that is still there after this long has lost its asker. */
const ABANDONED_MS = 60_000;

interface Listener {
  format: 1;
  topic: string;
  host: string;
  since: number;
}

/** Named `LISTENER.ID`. A request and an answer are JSON as text. */
interface Message {
  format: 1;
  request?: string;
  answer?: string;
  failure?: string;
}

function readFormat1<Value>(json: unknown): Value {
  checkFormat(json, 1, 'a message between instances');
  return json as Value;
}

/** Does the work, and does it again each second until it succeeds or the lifetime ends. */
function persist(work: () => Promise<unknown>, lifetime: Lifetime): void {
  if (!lifetime.ended) work().catch(() => setTimeout(persist, RETRY_MS, work, lifetime).unref());
}

class StorePeers implements Peers {
  readonly #store: Store;
  readonly #listeners: Table<Listener>;
  readonly #messages: Table<Message>;
  readonly #own: Set<string> = new Set();
  readonly #announcing: Lock = new Lock();

  constructor(store: Store) {
    this.#store = store;
    this.#listeners = store.table(INSTANCES, readFormat1<Listener>);
    this.#messages = store.table('messages', readFormat1<Message>);
  }

  /** The record of a listener that has stopped is removed by the next look for one. */
  listen(topic: string, answer: Answerer, onReturn?: () => void): () => void {
    const name = crypto.randomUUID();
    const listening = new Lifetime();
    this.#own.add(name);
    this.#answerFor(name, answer, listening);
    this.#announce(name, { format: 1, topic, host: hostname(), since: sharedNow() }, listening, onReturn);
    return (): void => listening.end();
  }

  async find(topic: string): Promise<Peer[]> {
    // Of two instances that ask each other, at least one must be found.
    await this.#announcing.run(async () => {});
    const others = new Map<string, Listener>();
    for await (const [name, listener] of this.#listeners.scan()) {
      if (!(listener instanceof StoreFailure || this.#own.has(name))) others.set(name, listener);
    }
    const leases = await this.#store.logs(INSTANCES);
    for (const name of await leases.unheld([...others.keys()])) {
      others.delete(name);
      await this.#remove(name);
    }
    const distance = ({ host }: Listener): number => (host === hostname() ? 0 : 1);
    return [...others]
      .filter(([, listener]) => listener.topic === topic)
      .sort(([, one], [, other]) => distance(one) - distance(other) || one.since - other.since)
      .map(([name, { host }]) => ({ host, ask: (request, wanted) => this.#ask(name, request, wanted) }));
  }

  async askAny(topic: string, request: unknown, wanted?: Lifetime): Promise<unknown> {
    const answers = (await this.find(topic)).map((peer) => peer.ask(request, wanted));
    return new Promise((resolve, reject) => {
      for (const answer of answers) answer.then((value) => value !== undefined && resolve(value)).catch(() => {});
      Promise.allSettled(answers)
        .then(() => Promise.all(answers))
        .then(() => resolve(undefined), reject);
    });
  }

  /** An instance that was paused or cut off may have been taken for dead, and so announces itself again. */
  #announce(name: string, listener: Listener, listening: Lifetime, onReturn?: () => void): void {
    const turns = this.#announcing;
    let lease: HeldLog | undefined;
    const announce = async (): Promise<void> => {
      if (listening.ended || (await this.#listeners.get(name))) return;
      if (lease) onReturn?.();
      await lease?.release();
      lease = (await (await this.#store.logs(INSTANCES)).take(name))?.log;
      if (lease === undefined) throw new Error('The earlier lease has not ended.');
      await this.#listeners.replace(name, listener);
    };
    const check = (): void => persist(() => turns.run(announce), listening);
    listening.onEnd(this.#listeners.follow((names) => (names?.includes(name) ?? true) && check()));
    listening.onEnd(() => void turns.run(async () => lease?.release()));
    check();
    // So that what dead instances leave does not pile up.
    this.find(listener.topic).catch(() => {});
  }

  /** The record goes last, since nothing else leads to the rest, and its loss makes a live listener begin anew. */
  async #remove(listener: string): Promise<void> {
    await (await this.#store.logs(INSTANCES)).remove(listener);
    for (const name of await this.#messagesTo(listener)) await this.#messages.remove(name);
    await this.#listeners.remove(listener);
  }

  async #messagesTo(listener: string): Promise<string[]> {
    const names: string[] = [];
    for await (const [name] of this.#messages.scan()) if (name.startsWith(listener)) names.push(name);
    return names;
  }

  #answerFor(listener: string, answer: Answerer, listening: Lifetime): void {
    /** The requests that have been taken up, until their records have gone. */
    const taken = new Map<string, Lifetime>();
    const turns = new Lock();
    const look = async (name: string): Promise<void> => {
      const message = await this.#messages.get(name);
      if (message === undefined) {
        taken.get(name)?.end();
        taken.delete(name);
      } else if (message.request !== undefined && !taken.has(name)) {
        const wanted = new Lifetime();
        taken.set(name, wanted);
        void this.#reply(name, async () => answer(JSON.parse(message.request as string), wanted), wanted);
      }
    };
    const lookAt = async (names: string[] | undefined): Promise<void> => {
      for (const name of names ?? [...taken.keys(), ...(await this.#messagesTo(listener))]) await look(name);
    };
    const onChange = (names: string[] | undefined): void => {
      const own = names?.filter((name) => name.startsWith(listener));
      persist(() => turns.run(() => lookAt(own)), listening);
    };
    listening.onEnd(this.#messages.follow(onChange));
  }

  async #reply(name: string, answer: () => Promise<unknown>, wanted: Lifetime): Promise<void> {
    const write = (reply: Omit<Message, 'format'>): Promise<unknown> =>
      this.#messages.update(name, (asked) => (asked?.request === undefined ? undefined : { format: 1, ...reply }));
    const reply = await answer().then(
      (value) => ({ answer: JSON.stringify(value) }),
      ({ message }: Error) => ({ failure: message }),
    );
    const writeOrSayWhy = (): Promise<unknown> =>
      write(reply).catch((error: StoreFailure) => {
        if (error.kind === 'away' || error.kind === 'doubt') throw error;
        return write({ failure: `The other instance could not store its answer. ${error.message}` });
      });
    persist(writeOrSayWhy, wanted);
    const timer = setTimeout(() => persist(() => this.#messages.remove(name), wanted), ABANDONED_MS).unref();
    wanted.onEnd(() => clearTimeout(timer));
  }

  async #ask(listener: string, request: unknown, wanted: Lifetime = new Lifetime()): Promise<unknown> {
    const name = `${listener}.${crypto.randomUUID()}`;
    const leases = await this.#store.logs(INSTANCES);
    let wake = (): void => {};
    const stops = [
      this.#messages.follow((names) => (names?.includes(name) ?? true) && wake()),
      wanted.onEnd(() => wake()),
    ];
    try {
      await this.#messages.create(name, { format: 1, request: JSON.stringify(request) });
      for (let isAlive = true; !wanted.ended; ) {
        const woken = new Promise<boolean>((resolve) => {
          wake = (): void => resolve(true);
        });
        const message = await this.#messages.get(name);
        if (message?.failure !== undefined) throw new UserError(message.failure);
        if (message?.request === undefined) return message?.answer && JSON.parse(message.answer);
        // A listener that was only paused learns from its removal that it has been passed over.
        if (!isAlive) return await this.#remove(listener);
        isAlive = (await withTimeout(woken, RETRY_MS, false)) || (await leases.isHeld(listener));
      }
      return undefined;
    } finally {
      for (const stop of stops) stop();
      await this.#messages.remove(name).catch(() => {});
    }
  }
}

const byStore: WeakMap<Store, Peers> = new WeakMap();

/** Instances on one folder have sockets instead. */
export function peersOf(store: Store): Peers | undefined {
  if (store.spansMachines && !byStore.has(store)) byStore.set(store, new StorePeers(store));
  return byStore.get(store);
}
