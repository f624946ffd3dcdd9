import type { Upstream } from '../client/upstream.ts';
import { MODERN } from '../protocol/revisions.ts';
import { type Catalog, type CatalogStore, fetchCatalog } from './catalog.ts';
import { ChangeBackoff } from './change-backoff.ts';
import type { ServerConfig } from './format.ts';
import { type Comparison, Pin } from './pin.ts';
import type { Pins } from './pins.ts';
import { withoutAccount } from './sign-in/personal.ts';

/** A server that keeps announcing changes while it starts has its catalog fetched at most this often. */
const MAX_FETCHES_AT_START = 3;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 300_000;

export interface CatalogListener {
  /** The server, if it is running. */
  running(): Upstream | undefined;
  /** Starts the server, if it is idle. */
  wake(): void;
  /** Rejects a catalog that must not be used. */
  check(upstream: Upstream, catalog: Catalog): Promise<void>;
  changed(): void;
  failed(reason: string): void;
}

/** Keeps one server's catalog true: fetches it when it changes, and again for as long as that fails. */
export class CatalogKeeper {
  readonly pin: Pin | undefined;
  /** All that the server listed, whatever its pin withholds. */
  #fetched: Catalog | undefined;
  readonly #config: ServerConfig;
  readonly #cache: CatalogStore;
  readonly #listener: CatalogListener;
  readonly #changeBackoff: ChangeBackoff;
  #refreshing: Upstream | undefined;
  #isStale = false;
  /** Fetches in a row that failed. */
  #failures = 0;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(config: ServerConfig, { cache, pins }: { cache: CatalogStore; pins: Pins }, listener: CatalogListener) {
    this.#config = config;
    this.#cache = cache;
    this.#listener = listener;
    this.#changeBackoff = new ChangeBackoff(config.id);
    this.pin = config.pin ? new Pin(config, pins) : undefined;
    // A pin is made from what the server says now, and not from what it once said.
    this.#fetched = this.pin?.isRecorded === false ? undefined : cache.read(config);
  }

  get catalog(): Catalog | undefined {
    return this.comparison?.passed ?? this.#fetched;
  }

  /** Only a pinned server that has run has one. */
  get comparison(): Comparison | undefined {
    return this.#fetched && this.pin?.compare(this.#fetched);
  }

  /** A call that was let in on a cached catalog may find, once the server has started, that its tool has changed. */
  refuseIfWithheld(name: string): void {
    if (this.pin === undefined || this.comparison?.passedNames.has(name)) return;
    throw new Error(`its tool ${name} differs from its pin, and is withheld. ${this.pin.howToAccept}`);
  }

  get isFailing(): boolean {
    return this.#failures > 0;
  }

  /** For a server that is starting. Rejects if it does not answer. */
  async fetchAtStart(upstream: Upstream): Promise<void> {
    const isFirstEver = this.#fetched === undefined;
    for (let fetches = 0; fetches < MAX_FETCHES_AT_START; fetches++) {
      await this.#fetch(upstream);
      // With no old list to fall back on, whoever started the server is waiting for this one.
      const lacksFirstList = isFirstEver && this.#lacksTools;
      if (!this.#isStale && !lacksFirstList) return;
    }
  }

  /** Announcements that overlap share one fetch. */
  changeAnnounced(): void {
    this.#isStale = true;
    const upstream = this.#listener.running();
    if (upstream && upstream !== this.#refreshing) void this.#refresh(upstream);
  }

  /** Forgets what another account was shown. Its tools stay, so that a call of one can say how to sign in. */
  async signInIsNow(loginId: string | undefined): Promise<void> {
    if (this.#fetched?.loginId === undefined || this.#fetched.loginId === loginId) return;
    this.#fetched = withoutAccount(this.#fetched);
    this.#listener.changed();
    await this.#cache.write(this.#config, this.#fetched);
  }

  get #lacksTools(): boolean {
    return this.#fetched?.failedLists?.includes('tools') === true && this.#fetched.tools.length === 0;
  }

  async #refresh(upstream: Upstream): Promise<void> {
    this.#refreshing = upstream;
    try {
      while (this.#isStale && upstream === this.#listener.running()) {
        const delayMs = this.#changeBackoff.nextDelayMs();
        if (delayMs > 0) await new Promise((resolve) => setTimeout(resolve, delayMs).unref());
        await this.#fetch(upstream);
      }
    } catch (error) {
      if (upstream === this.#listener.running()) this.#onFailure((error as Error).message);
    } finally {
      if (this.#refreshing === upstream) this.#refreshing = undefined;
    }
  }

  async #fetch(upstream: Upstream): Promise<void> {
    this.#isStale = false;
    clearTimeout(this.#retryTimer);
    const problems: string[] = [];
    const isLegacy = upstream.revision !== MODERN;
    const onProblem = (problem: string): number => problems.push(problem);
    const catalog = await fetchCatalog(upstream, isLegacy, this.#fetched, onProblem, this.#config.id);
    await this.#listener.check(upstream, catalog);
    // What one credential's instance lists may come of its state, so it is only held to the pin.
    if (this.pin && this.#config.instance === undefined) await this.pin.recordIfFirst(catalog);
    this.#changeBackoff.fetched();
    if (problems.length > 0) this.#onFailure(problems.join('; '));
    else this.#failures = 0;
    if (JSON.stringify(catalog) === JSON.stringify(this.#fetched)) return;
    this.#fetched = catalog;
    this.#listener.changed();
    if (!this.#lacksTools) await this.#cache.write(this.#config, catalog);
  }

  #onFailure(reason: string): void {
    if (this.#failures === 0) this.#listener.failed(reason);
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** this.#failures, MAX_RETRY_MS);
    this.#failures++;
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.#retry(), delayMs).unref();
  }

  /** A stopped server is asked at its next start. But with no tools listed, no call would ever start it. */
  #retry(): void {
    if (this.#listener.running()) this.changeAnnounced();
    else if (this.catalog?.failedLists?.includes('tools')) this.#listener.wake();
  }
}
