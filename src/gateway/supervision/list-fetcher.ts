import { type Backoff, backoffMs } from '../../base/backoff.ts';
import { isObject } from '../../base/json.ts';
import type { Upstream } from '../../client/upstream.ts';
import { type Catalog, lacksTools } from '../catalog/catalog.ts';
import { ChangeBackoff } from '../catalog/change-backoff.ts';
import { fetchCatalog } from '../catalog/fetch.ts';
import type { CatalogKeeper } from '../catalog/keeper.ts';
import { refuseLoop } from '../loops.ts';
import type { ServerConfig } from '../settings/format.ts';
import type { ServerConnection } from './connection.ts';

/** Why work that outlived its connection fails. */
export const DISCONNECTED = 'it was disconnected';
/** A server that keeps announcing changes while it starts has its catalog fetched at most this often. */
const MAX_FETCHES_AT_START = 3;
const RETRY: Backoff = { firstMs: 500, mostMs: 300_000 };
/** A list that has just come counts as fresh, whatever its `ttlMs`. */
const MIN_TTL_MS = 250;

/** What a `ListFetcher` needs from its supervisor. */
interface ListSource {
  /** The server, if it is running. */
  running(): Upstream | undefined;
  /** The connection that is running or starting. */
  connection(): ServerConnection | undefined;
  /** Starts the server, if it is idle. */
  wake(): void;
  pinionId(): string;
  failed(reason: string): void;
}

/** Keeps an MCP server's catalog true: fetches its lists when they change, and again for as long as that fails. */
export class ListFetcher {
  /** Whether this process has asked the server, and so does not rely on the disk alone. */
  hasFetched = false;
  /** Resolves when the changes that were announced have been fetched, or that has failed. */
  refreshed: Promise<void> = Promise.resolve();
  readonly #config: ServerConfig;
  readonly #keeper: CatalogKeeper;
  readonly #source: ListSource;
  readonly #changeBackoff: ChangeBackoff;
  #expiresAt: number;
  /** A `ttlMs` of 0 is what servers send when their authors have said nothing. */
  #hasZeroTtl = false;
  #refreshing: Upstream | undefined;
  #isStale = false;
  #failuresInARow = 0;
  #retryTimer: NodeJS.Timeout | undefined;

  constructor(config: ServerConfig, keeper: CatalogKeeper, source: ListSource) {
    this.#config = config;
    this.#keeper = keeper;
    this.#source = source;
    this.#changeBackoff = new ChangeBackoff(config.id);
    this.#expiresAt = keeper.storedExpiry ?? Infinity;
  }

  /** Whether a list's `ttlMs` has passed. A `ttlMs` of 0 is no reason to start a process, or to doubt announcements. */
  get hasExpired(): boolean {
    if (Date.now() < this.#expiresAt) return false;
    if (!this.#hasZeroTtl) return true;
    const upstream = this.#source.running();
    if (upstream === undefined) return this.#config.url !== undefined;
    const { tools, prompts, resources } = upstream.capabilities;
    return [tools, prompts, resources].some((kind) => isObject(kind) && !kind.listChanged);
  }

  get isFailing(): boolean {
    return this.#failuresInARow > 0;
  }

  /** For the periodic check, since most clients list again only when they are told to. */
  refreshIfExpired(): void {
    if (!this.#hasZeroTtl && this.hasExpired) this.changeAnnounced();
  }

  /** For a server that is starting. Rejects if the server does not answer. */
  async fetchAtStart(upstream: Upstream): Promise<void> {
    const isFirstEver = this.#keeper.fetched === undefined;
    for (let fetches = 0; fetches < MAX_FETCHES_AT_START; fetches++) {
      const catalog = await this.#fetch(upstream);
      // With no old list to fall back on, whoever started the server is waiting for this one.
      const lacksFirstList = isFirstEver && lacksTools(catalog);
      if (!this.#isStale && !lacksFirstList) return;
    }
  }

  /** Announcements that overlap share one fetch. */
  changeAnnounced(): void {
    this.#isStale = true;
    const upstream = this.#source.running();
    if (upstream && upstream !== this.#refreshing) this.refreshed = this.#refresh(upstream);
  }

  async #refresh(upstream: Upstream): Promise<void> {
    this.#refreshing = upstream;
    try {
      while (this.#isStale && upstream === this.#source.running()) {
        const delayMs = this.#changeBackoff.nextDelayMs();
        if (delayMs > 0) await new Promise((resolve) => setTimeout(resolve, delayMs).unref());
        await this.#fetch(upstream);
      }
    } catch (error) {
      if (upstream === this.#source.running()) this.#onFailure((error as Error).message);
    } finally {
      if (this.#refreshing === upstream) this.#refreshing = undefined;
    }
  }

  async #fetch(upstream: Upstream): Promise<Catalog> {
    this.#isStale = false;
    clearTimeout(this.#retryTimer);
    const { catalog, problems, ttls } = await fetchCatalog(upstream, this.#keeper.fetched, this.#config.id);
    const connection = this.#source.connection();
    if (upstream !== connection?.upstream) throw new Error(DISCONNECTED);
    connection.noteAccountIn(catalog);
    await refuseLoop(upstream, catalog, this.#source.pinionId);
    this.#changeBackoff.fetched();
    if (problems.length > 0) this.#onFailure(problems.join('; '));
    else this.#failuresInARow = 0;
    this.hasFetched = true;
    const ttlMs = Math.min(...ttls.filter((ms) => ms > 0));
    this.#hasZeroTtl = ttlMs === Infinity && ttls.some((ms) => ms <= 0);
    this.#expiresAt = Date.now() + Math.max(this.#hasZeroTtl ? 0 : ttlMs, MIN_TTL_MS);
    await this.#keeper.accept(catalog, ttlMs === Infinity ? undefined : this.#expiresAt);
    return catalog;
  }

  #onFailure(reason: string): void {
    this.#failuresInARow++;
    if (this.#failuresInARow === 1) this.#source.failed(reason);
    clearTimeout(this.#retryTimer);
    this.#retryTimer = setTimeout(() => this.#retry(), backoffMs(RETRY, this.#failuresInARow)).unref();
  }

  /** A stopped server is asked at its next start. But with no tools listed, no call would ever start it. */
  #retry(): void {
    if (this.#source.running()) this.changeAnnounced();
    else if (this.#keeper.fetched?.failedLists?.includes('tools')) this.#source.wake();
  }
}
