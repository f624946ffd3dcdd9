import { Lease } from '../core/budget.ts';
import type { Caller } from '../core/caller.ts';
import type { Capabilities } from '../protocol/capabilities.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import type { Exchange } from '../protocol/exchange.ts';
import { invalidRequest } from '../protocol/jsonrpc.ts';
import type { Revision } from '../protocol/revisions.ts';
import { Session } from '../protocol/session.ts';
import { ListChanges } from './list-changes.ts';

/** A transport with one caller and one way back for everything: stdio, and the old HTTP+SSE. */
export class Connection implements Exchange {
  readonly caller: Caller;
  readonly hasOwnStream: boolean = false;
  readonly headers: undefined = undefined;
  readonly session: Session = new Session();
  negotiated: Revision | undefined;
  capabilities: Capabilities = {};
  readonly #send: (json: string) => void;
  readonly #dispatcher: Dispatcher;
  readonly #lease: Lease;
  readonly #listChanges: ListChanges;
  #stopWatching: (() => void) | undefined;
  #isClosed = false;

  constructor(dispatcher: Dispatcher, caller: Caller, send: (json: string) => void) {
    this.#dispatcher = dispatcher;
    this.caller = caller;
    this.#lease = new Lease(caller.account);
    this.#send = send;
    this.session.send = send;
    this.#listChanges = new ListChanges(this.session, send);
  }

  keepSession(): Session {
    return this.session;
  }

  notify(json: string): boolean {
    this.#send(json);
    return true;
  }

  handshake(revision: Revision, capabilities: Capabilities, size: number): void {
    if (this.#isClosed) return;
    this.#lease.resize(size);
    this.capabilities = capabilities;
    this.negotiated = revision;
    this.#stopWatching ??= this.#dispatcher.watch(this.caller, (json) => this.#listChanges.add(json));
  }

  initialized(): void {
    this.#listChanges.initialized();
  }

  reply(json: string | undefined): void {
    if (json !== undefined) this.notify(json);
    this.#listChanges.sendSoon();
  }

  holdOpen(): void {
    if (this.#isClosed) throw invalidRequest('The connection has closed.');
  }

  onHangUp(): void {}

  /** For when the client has gone. Its running requests are cancelled. */
  close(): void {
    this.#isClosed = true;
    this.#lease.release();
    this.#stopWatching?.();
    this.#listChanges.close();
    this.session.end();
  }
}
