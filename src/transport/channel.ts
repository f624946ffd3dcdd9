import type { JsonText } from '../base/json-bytes.ts';
import type { Hold } from '../core/budget.ts';
import type { Caller } from '../core/caller.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import type { Exchange, Handshake } from '../protocol/exchange.ts';
import { invalidRequest } from '../protocol/jsonrpc.ts';
import { Session } from '../protocol/session.ts';
import type { SoleClient } from '../protocol/sole-client.ts';
import { ListChanges } from './list-changes.ts';

/** A transport with one caller and one way back for everything: stdio, and the old HTTP+SSE. */
export class Channel implements Exchange {
  readonly caller: Caller;
  readonly hasOwnStream: boolean = false;
  readonly headers: undefined = undefined;
  readonly session: Session = new Session();
  handshake: Handshake | undefined;
  readonly #send: (json: JsonText) => void;
  readonly #soleClient: SoleClient | undefined;
  readonly #dispatcher: Dispatcher;
  readonly #held: Hold;
  readonly #listChanges: ListChanges;
  #stopWatching: (() => void) | undefined;
  #isClosed = false;

  constructor(dispatcher: Dispatcher, caller: Caller, send: (json: JsonText) => void, soleClient?: SoleClient) {
    this.#dispatcher = dispatcher;
    this.caller = caller;
    this.#held = caller.openHold();
    this.#send = send;
    this.#soleClient = soleClient;
    this.session.send = send;
    this.#listChanges = new ListChanges(this.session, send);
  }

  /** The headers of the old transport's POSTs are not kept. */
  get httpHeaders(): ReadonlyMap<string, string> | undefined {
    return this.#soleClient ? undefined : new Map();
  }

  keepSession(): Session {
    return this.session;
  }

  notify(json: string): boolean {
    this.#send(json);
    return true;
  }

  keepHandshake(handshake: Handshake, size: number): void {
    if (this.#isClosed) return;
    this.#held.resize(size);
    this.handshake = handshake;
    this.#stopWatching ??= this.#dispatcher.watch(this.caller, (json) => this.#listChanges.add(json));
  }

  notified(method: string): void {
    if (method === 'notifications/initialized') this.#listChanges.initialized();
    this.#soleClient?.notified(method, this);
  }

  reply(json: JsonText | undefined): void {
    if (json !== undefined) this.#send(json);
    this.#listChanges.sendSoon();
  }

  holdOpen(): void {
    if (this.#isClosed) throw invalidRequest('The connection has closed.');
  }

  /** Cancels the running requests of a client that has gone. */
  close(): void {
    this.#isClosed = true;
    this.#held.release();
    this.#stopWatching?.();
    this.#listChanges.close();
    this.session.end();
  }
}
