import { Listeners } from '../base/listeners.ts';
import { withTimeout } from '../base/waiting.ts';
import type { Exchange } from './exchange.ts';

/** A server may start, and ask, before the client has shaken hands. A stateless client never does. */
const HANDSHAKE_MS = 2000;
const ROOTS = { method: 'roots/list' };

/** The one client of a Pinion on stdio, whose roots are nobody else's. So a server may ask for them outside any call. */
export class SoleClient {
  readonly rootsChanged: Listeners = new Listeners();
  #onInitialized: (() => void) | undefined;
  readonly #initialized: Promise<void> = new Promise((resolve) => {
    this.#onInitialized = resolve;
  });
  #exchange: Exchange | undefined;
  #waiting: Promise<void> | undefined;
  #wasLate = false;

  notified(method: string, exchange: Exchange): void {
    if (method === 'notifications/roots/list_changed') this.rootsChanged.emit();
    if (method !== 'notifications/initialized') return;
    this.#exchange = exchange;
    this.#onInitialized?.();
    if (this.#wasLate) this.rootsChanged.emit();
  }

  /** Gives `undefined` if the client cannot be asked. A client that is making a call has had any handshake. */
  async roots(isDuringCall: boolean): Promise<unknown> {
    if (!isDuringCall) {
      this.#waiting ??= withTimeout(this.#initialized, HANDSHAKE_MS, undefined);
      await this.#waiting;
    }
    const exchange = this.#exchange;
    this.#wasLate = exchange === undefined;
    if (!exchange?.handshake?.capabilities.roots) return undefined;
    return exchange.session?.ask(ROOTS, exchange, exchange.caller.owner);
  }
}
