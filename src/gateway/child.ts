import type { JsonObject } from '../base/json.ts';
import { scalarText } from '../base/json.ts';
import type { Listeners } from '../base/listeners.ts';
import { UserError } from '../base/user-error.ts';
import { TimedOut, Undelivered } from '../client/link.ts';
import type { Upstream } from '../client/upstream.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import type { Tool } from '../core/tool.ts';
import { MODERN } from '../protocol/revisions.ts';
import { type Catalog, type CatalogCache, fetchCatalog } from './catalog.ts';
import type { Connection } from './connection.ts';
import { DEFAULTS, type ServerConfig } from './format.ts';
import type { ChildTool } from './normalize.ts';
import { StderrLog } from './stderr-log.ts';

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** A child that has run this long starts its count of retries again. */
const STABLE_MS = 60_000;
const CHECK_EVERY_MS = 15_000;
const PING_MS = 5000;
const MIN_START_MS = 10_000;

/** `idle` starts on a call, `disconnected` and `failed` only when told to, and `waiting` is between retries. */
export type State = 'idle' | 'starting' | 'running' | 'waiting' | 'disconnected' | 'failed';

export interface ChildHost {
  readonly cache: CatalogCache;
  readonly maxMessageBytes: number;
  /** Gets each piece of a child's stderr, with any secrets still in it. */
  readonly stderr: Listeners<[config: ServerConfig, text: string]>;
  catalogChanged(): void;
}

/** Supervises one server: starts it when it is wanted, restarts it when it breaks, and stops it when it is not used. */
export class Child {
  readonly config: ServerConfig & Required<Pick<ServerConfig, keyof typeof DEFAULTS>>;
  readonly stderrLog: StderrLog;
  /** Who listens to each resource. They keep the child running. */
  readonly subscribers: Map<string, Set<() => void>> = new Map();
  /** Its tools as the gateway offers them, by the server's own names for them. */
  readonly tools: Map<string, Tool> = new Map();
  state: State = 'idle';
  catalog: Catalog | undefined;
  upstream: Upstream | undefined;
  restarts = 0;
  readonly #host: ChildHost;
  #connection: Connection | undefined;
  #starting: Promise<Upstream> | undefined;
  /** Ends the wait before a retry. */
  #wake: (() => void) | undefined;
  /** Goes up whenever a connection is given up, so that what still belongs to it can tell. */
  #life = 0;
  #failures = 0;
  #startedAt = 0;
  #usedAt = 0;
  #inFlight = 0;
  #checks: NodeJS.Timeout | undefined;
  #refreshing: Promise<void> | undefined;
  #stale = false;
  /** Resolves when every connection that was given up has closed. */
  #closed: Promise<void> = Promise.resolve();

  constructor(config: ServerConfig, host: ChildHost) {
    this.config = { ...DEFAULTS, ...config };
    this.stderrLog = new StderrLog(config);
    this.#host = host;
    this.catalog = host.cache.read(config);
  }

  get pid(): number | undefined {
    return this.#connection?.pid;
  }

  /** For Pinion's own start. A child that is started only for its catalog stops again. */
  autoStart(): void {
    if (this.state !== 'idle' || !this.config.auto_start || (this.catalog && this.config.idle_s > 0)) return;
    this.#ready().catch(() => {});
  }

  /** Also revives a child that has failed or was disconnected. */
  connect(): Promise<Upstream> {
    if (this.state === 'failed' || this.state === 'disconnected') this.state = 'idle';
    this.#failures = 0;
    this.#wake?.();
    return this.use();
  }

  async use(): Promise<Upstream> {
    this.#usedAt = performance.now();
    return this.#ready();
  }

  async stop(state: 'idle' | 'disconnected'): Promise<void> {
    this.state = state;
    await this.#drop('it was disconnected');
  }

  /** Rejects with an `McpError` for the server's own error, and otherwise with what went wrong. */
  async request(method: string, params: JsonObject, context: CallContext, tool?: ChildTool): Promise<JsonObject> {
    this.#inFlight++;
    try {
      for (let tries = 1; ; tries++) {
        const upstream = this.upstream ?? (await this.use());
        try {
          return await upstream.request(
            method,
            params,
            context,
            tries === 1 ? tool : this.catalog?.tools.find(({ name }) => name === tool?.name),
          );
        } catch (error) {
          this.#recover(error as Error, upstream, tries === 1);
        }
      }
    } catch (error) {
      throw error instanceof McpError ? error : this.failure(error as Error);
    } finally {
      this.#inFlight--;
      this.#usedAt = performance.now();
    }
  }

  /** An error for a caller, which names the server and holds no secret. */
  failure(cause: Error): UserError {
    return new UserError(`The server ${this.config.id} failed: ${this.stderrLog.explain(cause)}`);
  }

  /** Gives the time that it took, in milliseconds. A server that does not answer is restarted. */
  async ping(upstream: Upstream): Promise<number> {
    const asked = performance.now();
    try {
      await upstream.ping(Math.min(PING_MS, this.config.timeout_ms));
      return performance.now() - asked;
    } catch (error) {
      if (upstream === this.upstream) this.#broke(`it did not answer a ping: ${(error as Error).message}`);
      throw error;
    }
  }

  /** Returns only if the request may be sent again, which takes knowing that it never arrived. */
  #recover(error: Error, upstream: Upstream, mayRepeat: boolean): void {
    if (error instanceof McpError) throw error;
    if (error instanceof Undelivered) {
      if (upstream === this.upstream) void this.#drop(error.message);
      if (this.state === 'running') this.state = 'idle';
      if (mayRepeat) return;
      throw error;
    }
    if (error instanceof TimedOut && (error.silent || this.#inFlight === 1)) this.ping(upstream).catch(() => {});
    throw new Error(`${error.message}. The call may have had its effect, and was not repeated`);
  }

  async #ready(): Promise<Upstream> {
    if (this.upstream) return this.upstream;
    const isRemote = this.config.url !== undefined;
    const revive = `Bring it back with sbin__mcp_connect, or: pinion mcp connect ${this.config.id}`;
    if (this.state === 'disconnected') throw new Error(`it is disconnected. ${revive}`);
    // Trying a remote costs nothing, so a call always does.
    if (this.state === 'failed' && !isRemote)
      throw new Error(`${this.stderrLog.lastError}, and it is marked failed. ${revive}`);
    if (isRemote) this.#wake?.();
    this.#starting ??= this.#start(0);
    return this.#starting;
  }

  async #start(delayMs: number): Promise<Upstream> {
    const life = this.#life;
    const isCurrent = (): boolean => life === this.#life;
    this.state = delayMs > 0 ? 'waiting' : 'starting';
    if (delayMs > 0) await this.#pause(delayMs);
    const { Connection } = await import('./connection.ts');
    if (!isCurrent()) throw new Error('it was disconnected');
    this.state = 'starting';
    if (delayMs > 0) this.restarts++;
    const connection = new Connection(this.config, this.#host.maxMessageBytes, {
      onStderr: (text: string): void => {
        this.stderrLog.append(text);
        this.#host.stderr.emit(this.config, text);
      },
      notified: (method: string, params: JsonObject): void => this.#notified(method, params),
      closed: (reason: string): void => {
        if (isCurrent()) this.#broke(reason);
      },
    });
    this.#connection = connection;
    const limitMs = Math.max(this.config.timeout_ms, MIN_START_MS);
    const overdue = setTimeout(() => connection.close(`it did not start within ${limitMs} ms`), limitMs);
    try {
      const upstream = await connection.open(this.catalog?.isLegacy ?? this.#failures % 2 === 1);
      // Before any call, so that what a server asks as it starts is not taken for a question to a caller.
      await this.#refresh(upstream);
      if (!isCurrent()) throw new Error('it was disconnected');
      this.#run(upstream);
      return upstream;
    } catch (error) {
      if (isCurrent()) this.#broke((error as Error).message);
      throw new Error((error as Error).message);
    } finally {
      clearTimeout(overdue);
    }
  }

  #pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = (): void => resolve(clearTimeout(timer));
    });
  }

  #run(upstream: Upstream): void {
    this.upstream = upstream;
    this.state = 'running';
    this.#starting = undefined;
    this.#startedAt = performance.now();
    for (const uri of this.subscribers.keys()) upstream.watchResource(uri, true).catch(() => {});
    const { idle_s } = this.config;
    this.#checks = setInterval(() => this.#check(upstream), Math.min(CHECK_EVERY_MS, idle_s * 500 || Infinity)).unref();
    if (this.#usedAt === 0 && idle_s > 0) void this.stop('idle');
  }

  #check(upstream: Upstream): void {
    const { idle_s } = this.config;
    if (this.#inFlight > 0) return;
    if (idle_s > 0 && this.subscribers.size === 0 && performance.now() - this.#usedAt >= idle_s * 1000)
      void this.stop('idle');
    else this.ping(upstream).catch(() => {});
  }

  async #drop(reason: string): Promise<void> {
    const connection = this.#connection;
    this.#life++;
    this.#wake?.();
    this.#wake = undefined;
    this.#connection = undefined;
    this.#starting = undefined;
    this.upstream = undefined;
    clearInterval(this.#checks);
    const closing = connection?.close(reason);
    this.#closed = this.#closed.then(() => closing);
    await this.#closed;
  }

  #broke(reason: string): void {
    if (this.upstream && performance.now() - this.#startedAt > STABLE_MS) this.#failures = 0;
    void this.#drop(reason);
    const failures = ++this.#failures;
    // Those who listen to a remote make no call that would bring it back.
    const givesUp = failures > this.config.max_retries && !(this.config.url && this.subscribers.size > 0);
    this.stderrLog.failed(reason, givesUp);
    if (givesUp) this.state = 'failed';
    else {
      this.#starting = this.#start(Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), MAX_BACKOFF_MS));
      this.#starting.catch(() => {});
    }
  }

  #notified(method: string, { uri }: JsonObject): void {
    if (method === 'notifications/resources/updated')
      for (const updated of this.subscribers.get(scalarText(uri)) ?? []) updated();
    if (!method.endsWith('/list_changed')) return;
    this.#stale = true;
    if (this.upstream) this.#refresh(this.upstream).catch(() => {});
  }

  /** However many changes are announced meanwhile, one more fetch follows. */
  #refresh(upstream: Upstream): Promise<void> {
    const fetchAll = async (): Promise<void> => {
      for (let fetches = 0; fetches === 0 || (this.#stale && (this.upstream || fetches < 3)); fetches++) {
        this.#stale = false;
        const catalog = await fetchCatalog(upstream, upstream.revision !== MODERN);
        if (JSON.stringify(catalog) === JSON.stringify(this.catalog)) continue;
        this.catalog = catalog;
        this.#host.catalogChanged();
        await this.#host.cache.write(this.config, catalog);
      }
    };
    if (upstream !== this.upstream) return fetchAll();
    this.#refreshing ??= fetchAll().finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }
}
