import { type JsonObject, scalarText } from '../../base/json.ts';
import type { Listeners } from '../../base/listeners.ts';
import { comesOfShortage } from '../../base/shortage.ts';
import { SignInNeeded } from '../../client/link.ts';
import type { Upstream } from '../../client/upstream.ts';
import { MODERN } from '../../protocol/revisions.ts';
import type { State, Status } from '../backend.ts';
import type { CatalogKeeper } from '../catalog/keeper.ts';
import { explain, ServerFailure } from '../failure.ts';
import type { FullConfig, ServerConfig } from '../settings/format.ts';
import type { ConnectionHost, ServerConnection } from './connection.ts';
import { DISCONNECTED, ListFetcher } from './list-fetcher.ts';
import { RestartNotice } from './restart-notice.ts';
import { RetrySchedule } from './retry-schedule.ts';
import { Run } from './run.ts';
import { SignInWatch } from './sign-in-watch.ts';
import { StderrLog } from './stderr-log.ts';
import { Subscribers } from './subscribers.ts';

/** A server that has run this long starts its count of retries again. */
const STABLE_MS = 60_000;

type StoppedState = 'idle' | 'needs_sign_in' | 'disconnected' | 'disabled';

/** The connection is not set until the code for it has loaded. */
type Starting = { readonly state: 'starting'; readonly started: Promise<Run>; connection?: ServerConnection };

/** A phase is never entered twice, so a late callback can tell by identity that its own is over. */
type Phase =
  | { readonly state: StoppedState }
  | { readonly state: 'waiting'; readonly started: Promise<Run>; endWait(): void }
  | { readonly state: 'failed'; readonly revivalTimer: NodeJS.Timeout | undefined }
  | Starting
  | Run;

export interface SupervisorHost extends ConnectionHost {
  /** Gets each piece of a process's stderr, with any secrets still in it. */
  readonly stderr: Listeners<[config: ServerConfig, text: string]>;
  pinionId(): string;
}

/** Keeps one connection to an MCP server: starts it when it is wanted, restarts it when it breaks, stops it when unused. */
export class McpSupervisor {
  readonly config: FullConfig;
  readonly catalogKeeper: CatalogKeeper;
  readonly lists: ListFetcher;
  readonly restartNotice: RestartNotice;
  /** A server with subscribers is never stopped for being idle. */
  readonly subscribers: Subscribers;
  readonly #host: SupervisorHost;
  readonly #log: StderrLog;
  readonly #retries: RetrySchedule;
  readonly #signInWatch: SignInWatch;
  /** The present connection, and the old ones until they have closed. */
  readonly #connections: Set<ServerConnection> = new Set();
  #phase: Phase;
  #restarts = 0;
  #hasRun = false;
  /** 0 until the first use. */
  #usedAt = 0;

  /** `old` had the server under its earlier settings. */
  constructor(config: FullConfig, catalogKeeper: CatalogKeeper, host: SupervisorHost, old?: McpSupervisor) {
    this.config = config;
    this.catalogKeeper = catalogKeeper;
    this.#host = host;
    this.#phase = { state: config.disabled ? 'disabled' : 'idle' };
    this.#log = new StderrLog(config);
    this.#retries = new RetrySchedule(config.max_retries);
    this.restartNotice = old?.restartNotice ?? new RestartNotice(config.id);
    this.subscribers = old && !this.#onlyLists ? old.subscribers : new Subscribers();
    this.#signInWatch = new SignInWatch(config, host.signIn, {
      // A caller's next call starts its instance.
      isWaiting: (): boolean => config.instance === undefined || !this.subscribers.isEmpty,
      signedIn: (): Promise<boolean> => this.recheckSignIn(),
    });
    this.lists = new ListFetcher(config, catalogKeeper, {
      running: (): Upstream | undefined => this.upstream,
      connection: (): ServerConnection | undefined => this.#connection,
      wake: (): void => {
        if (config.instance === undefined) void this.relist();
      },
      pinionId: host.pinionId,
      failed: (reason: string): void => this.#log.troubled(reason, 'Its old lists stay, and it is asked again.'),
    });
  }

  get state(): State {
    return this.#phase.state;
  }

  get isReady(): boolean {
    return this.#phase.state === 'running';
  }

  get running(): Run | undefined {
    return this.#phase.state === 'running' ? this.#phase : undefined;
  }

  get upstream(): Upstream | undefined {
    return this.running?.upstream;
  }

  /** The start that is under way, but not one that is waiting to retry. */
  get starting(): Promise<unknown> | undefined {
    return this.#phase.state === 'starting' ? this.#phase.started : undefined;
  }

  get status(): Status {
    return {
      state: this.state,
      restarts: this.#restarts,
      hasRun: this.#hasRun,
      isUnreachable: this.running?.isUnreachable === true,
      listsAreFailing: this.lists.isFailing,
      signInRefusal: this.#signInWatch.refusal,
      pid: this.#connection?.pid,
      revision: this.upstream?.revision,
      log: this.#log,
    };
  }

  /** Whether the account that the catalog was fetched with has signed out since. */
  get hasLostAccount(): boolean {
    return this.#signInWatch.hasEnded(this.catalogKeeper.fetched?.loginId);
  }

  get #connection(): ServerConnection | undefined {
    return 'connection' in this.#phase ? this.#phase.connection : undefined;
  }

  /** A scoped server's own connection serves no caller. */
  get #onlyLists(): boolean {
    return this.config.scope === 'credential';
  }

  get #isRemote(): boolean {
    return this.config.url !== undefined;
  }

  /** Another Pinion's list may lack the tools of servers that are still starting, so this one stays to hear of them. */
  get #isPinion(): boolean {
    return this.catalogKeeper.fetched?.reaches !== undefined;
  }

  get #shouldRunUncalled(): boolean {
    const { fetched } = this.catalogKeeper;
    const knowsCatalog = fetched?.isWhole === true && fetched.failedLists === undefined;
    return this.config.auto_start && (!knowsCatalog || this.config.idle_s === 0 || this.#isPinion);
  }

  get #reviveHint(): string {
    return `Bring it back with sbin__mcp_connect, or: pinion mcp connect ${this.config.id}`;
  }

  /** Like `use`, with a failure that is worded for a caller. */
  start(): Promise<Run> {
    return this.use().catch((error: Error) => Promise.reject(new ServerFailure(this.config, error)));
  }

  /** Starts the server if need be, and resets its idle time. */
  use(): Promise<Run> {
    this.#usedAt = performance.now();
    return this.#ensureRunning();
  }

  autoStart(): Promise<unknown> | undefined {
    if (this.state === 'idle' && this.#shouldRunUncalled) void this.#start();
    return this.starting;
  }

  /** Forgets that the server has failed or was disconnected. */
  revive(): void {
    if (this.state === 'failed' || this.state === 'disconnected') this.#enter({ state: 'idle' });
    this.#retries.reset();
    this.#endWait();
  }

  refuseIfOff(): void {
    if (this.config.disabled) throw new Error('it is disabled');
    if (this.state === 'disconnected') throw new Error(`it is disconnected. ${this.#reviveHint}`);
  }

  stop(state: 'idle' | 'disconnected', why: string = DISCONNECTED): Promise<void> {
    this.#signInWatch.end();
    const closed = this.#close(state, why);
    if (state === 'idle') return closed;
    return Promise.all([...this.#connections].map((connection) => connection.close(why))).then(() => closed);
  }

  /** A connection that has run for a while may list what a new instance no longer would. */
  async stopIfOnlyLists(): Promise<void> {
    if (this.#onlyLists && this.isReady) await this.#close('idle', 'its lists are fetched afresh');
  }

  /** Has the catalog fetched again, and starts an idle server for that. */
  async relist(): Promise<void> {
    await this.stopIfOnlyLists();
    this.lists.changeAnnounced();
    if (this.state === 'idle') void this.#start();
  }

  /** Takes up a sign-in or a sign-out. Gives false for a server that is off. */
  async recheckSignIn(): Promise<boolean> {
    this.#endWait();
    if ('started' in this.#phase) await this.#phase.started.catch(() => {});
    const loginId = await this.#host.signIn.loginIdOf(this.config);
    void this.catalogKeeper.signInIsNow(loginId);
    if (this.config.disabled || this.state === 'disconnected') return false;
    const hasChanged = loginId !== this.#signInWatch.loginId;
    if (hasChanged && this.#phase.state === 'running') this.#drain(this.#phase, 'its sign-in has changed');
    await this.#ensureRunning();
    return true;
  }

  /** With no error, the call succeeded. */
  callEnded(run: Run, error?: Error): void {
    if (error) run.callFailed(error);
    else {
      this.#retries.reset();
      run.isUnreachable = false;
      if (this.#signInWatch.refusal?.status === 401) this.#signInWatch.end();
    }
    run.connection.callEnded();
    this.#usedAt = performance.now();
  }

  /** The periodic check: stops a server that has been unused for `idle_s`, and otherwise sees that it still answers. */
  #stopOrPing(run: Run): void {
    const { idle_s } = this.config;
    const mayStop = idle_s > 0 && this.subscribers.isEmpty;
    if (mayStop && performance.now() - this.#usedAt >= idle_s * 1000) {
      // The run ended well, so the next crash is not one in a row.
      this.#retries.reset();
      this.#stopUnused();
    } else if (run.answersPings !== false) run.ping().catch(() => {});
    this.lists.refreshIfExpired();
  }

  #needSignIn(refusal: SignInNeeded): void {
    this.#signInWatch.refused(refusal);
    this.#log.needsSignIn(explain(this.config, refusal));
  }

  async #ensureRunning(): Promise<Run> {
    const phase = this.#phase;
    if (phase.state === 'running') return phase;
    this.refuseIfOff();
    // Connecting to a remote server is cheap, so a call tries at once, even after a failure or during a backoff.
    if (this.#isRemote) this.#endWait();
    else if (phase.state === 'failed' && !this.#retries.hasRested) {
      throw new Error(`${this.#log.lastError}, and it is marked failed for a minute. ${this.#reviveHint}`);
    }
    return 'started' in phase ? phase.started : this.#start();
  }

  /** A failure is logged where it happens, so nobody need wait for the result. */
  #start(): Promise<Run> {
    const started = import('./connection.ts').then(({ ServerConnection }) => this.#open(phase, ServerConnection));
    const phase: Starting = { state: 'starting', started };
    started.catch(() => {});
    this.#enter(phase);
    return started;
  }

  #restartAfter(delayMs: number): void {
    let endWait = (): void => {};
    const waited = new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, delayMs);
      endWait = (): void => resolve(clearTimeout(timer));
    });
    const started = waited.then(() => {
      if (phase !== this.#phase) throw new Error(DISCONNECTED);
      this.#restarts++;
      return this.#start();
    });
    const phase: Phase = { state: 'waiting', started, endWait };
    started.catch(() => {});
    this.#enter(phase);
  }

  #endWait(): void {
    if (this.#phase.state === 'waiting') this.#phase.endWait();
  }

  /** Connects and fetches the catalog. */
  async #open(phase: Starting, Connection: typeof ServerConnection): Promise<Run> {
    if (phase !== this.#phase) throw new Error(DISCONNECTED);
    this.#log.starting();
    const connection: ServerConnection = new Connection(this.config, this.#host, {
      onStderr: (text: string): void => {
        this.#log.append(text);
        this.#host.stderr.emit(this.config, text);
      },
      notified: (method: string, { uri }: JsonObject): void => {
        if (method === 'notifications/resources/updated') this.subscribers.notify(scalarText(uri));
        else if (method.endsWith('/list_changed')) this.lists.changeAnnounced();
      },
      closed: (reason: string, cause: unknown): void => {
        if (connection === this.#connection) this.#onFailure(reason, cause);
      },
      gone: (): boolean => this.#connections.delete(connection),
    });
    phase.connection = connection;
    this.#connections.add(connection);
    try {
      // With no catalog to say which handshake the server speaks, retries alternate between the two.
      const tryLegacyFirst = this.catalogKeeper.fetched?.isLegacy ?? this.#retries.failures % 2 === 1;
      // The fetch comes before any call, so that a request the server makes as it starts is not relayed to a caller.
      const upstream = await connection.open(tryLegacyFirst, (opened) => this.lists.fetchAtStart(opened));
      if (phase !== this.#phase) throw new Error(DISCONNECTED);
      return this.#onStarted(connection, upstream);
    } catch (error) {
      if (error instanceof SignInNeeded) {
        if (phase === this.#phase) this.#awaitSignIn(error, connection);
        throw error;
      }
      if (phase === this.#phase) this.#onFailure((error as Error).message, error);
      throw new Error((error as Error).message, { cause: error });
    }
  }

  #onStarted(connection: ServerConnection, upstream: Upstream): Run {
    const run: Run = new Run(connection, upstream, this.config, {
      log: this.#log,
      quiet: (): void => this.#stopOrPing(run),
      forgot: (reason: string): void => this.#drain(run, reason),
      broke: (reason: string, cause: Error): void => this.#onFailure(reason, cause),
      refused: (refusal: SignInNeeded): void => this.#needSignIn(refusal),
      signInChanged: (): void => void this.recheckSignIn().catch(() => {}),
    });
    this.#enter(run);
    this.#hasRun = true;
    this.#signInWatch.latestAuthorizer = connection.authorizer;
    this.#log.started();
    this.#signInWatch.end();
    this.subscribers.runBegan(upstream, this.#log);
    if (this.#isPinion) this.#usedAt = run.startedAt;
    const startedOnlyForCatalog = this.#usedAt === 0 && this.config.idle_s > 0;
    if (startedOnlyForCatalog) this.#stopUnused();
    return run;
  }

  /** Wanting a sign-in is no failure, and no retry would help. */
  #awaitSignIn(refusal: SignInNeeded, { authorizer }: ServerConnection): void {
    void this.#close('needs_sign_in', refusal.message);
    this.#retries.reset();
    this.#signInWatch.latestAuthorizer = authorizer;
    void this.catalogKeeper.signInIsNow(authorizer?.firstLoginId);
    this.#needSignIn(refusal);
  }

  /** Closes the connection, then schedules a restart or marks the server failed. */
  #onFailure(reason: string, cause: unknown): void {
    const wasStable = this.#phase.state === 'running' && performance.now() - this.#phase.startedAt > STABLE_MS;
    if (wasStable) this.#retries.reset();
    void this.#close('idle', reason);
    this.#signInWatch.end();
    // A shortage is the system's failure and not the server's, so it counts for nothing, and the next call tries again.
    if (comesOfShortage(cause)) {
      this.#log.failed(reason, false);
      return;
    }
    this.#retries.failed();
    // Subscribers make no calls that would reconnect a remote server, so it is retried for as long as it has any.
    const retriesForever = this.#isRemote && !this.subscribers.isEmpty;
    const givesUp = this.#retries.isExhausted && !retriesForever;
    this.#log.failed(reason, givesUp);
    if (givesUp) this.#giveUp();
    else this.#restartAfter(this.#retries.backoffMs);
  }

  /** A call tries the server again after a rest. A server that no call would start is tried unasked, ever less often. */
  #giveUp(): void {
    const isWanted = !this.subscribers.isEmpty || this.#shouldRunUncalled;
    const revivalTimer = isWanted ? setTimeout(() => this.#start(), this.#retries.restMs).unref() : undefined;
    this.#enter({ state: 'failed', revivalTimer });
  }

  #stopUnused(): void {
    void this.#close('idle', `it was stopped after ${this.config.idle_s} s idle`);
  }

  /** Closes the connection, or abandons the start. Resolves when every old connection has closed. */
  async #close(state: StoppedState, reason: string): Promise<void> {
    const connection = this.#connection;
    this.#enter({ state }, reason);
    void connection?.close(reason);
    await Promise.all([...this.#connections].map(({ closing }) => closing));
  }

  /** The next call makes a new connection. The calls in flight get their own answers, or their own retries. */
  #drain(run: Run, reason: string): void {
    this.#enter({ state: 'idle' }, reason);
    run.connection.closeWhenQuiet(reason);
  }

  #endRun(run: Run, reason: string): void {
    run.end();
    this.subscribers.runEnded();
    const wasUsed = this.#usedAt > 0 || run.connection.calls > 0;
    const heldNothing = this.#isRemote && run.upstream.revision === MODERN;
    if (wasUsed && !heldNothing) this.restartNotice.runEnded(explain(this.config, new Error(reason)));
  }

  /** The one place where the phase changes, so that no timer outlives its phase. */
  #enter(next: Phase, reason: string = DISCONNECTED): void {
    const old = this.#phase;
    this.#phase = next;
    if (old.state === 'waiting') old.endWait();
    if (old.state === 'failed') clearTimeout(old.revivalTimer);
    if (old.state === 'running') this.#endRun(old, reason);
  }
}
