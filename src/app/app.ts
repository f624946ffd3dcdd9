import { access } from 'node:fs';
import { isObject, type JsonObject } from '../base/json.ts';
import { log, logBug } from '../base/log.ts';
import { UserError } from '../base/user-error.ts';
import { andThen, type MaybePromise, waitUntil } from '../base/waiting.ts';
import type { Settings } from '../config/options.ts';
import { readOptions } from '../config/settings.ts';
import { Account, Budget } from '../core/budget.ts';
import type { CallArguments } from '../core/call.ts';
import { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import { CallRejected } from '../core/errors.ts';
import { Pipeline } from '../core/pipeline.ts';
import { Registry } from '../core/registry.ts';
import type { ToolResult } from '../core/result.ts';
import { rightsSwitchedOn } from '../core/rights.ts';
import type { SessionClaims } from '../core/session-claims.ts';
import type { Files } from '../files/files.ts';
import { type McpCommand, runMcpCommand } from '../gateway/admin/tools.ts';
import { type DeclaredServer, Gateway } from '../gateway/gateway.ts';
import { Dispatcher } from '../protocol/dispatcher.ts';
import { SoleClient } from '../protocol/sole-client.ts';
import type { Definition } from '../runs/schedules/definition.ts';
import type { Schedules } from '../runs/schedules/schedules.ts';
import type { RunService } from '../runs/service.ts';
import type { RunShells, ShellMarks } from '../runs/shells.ts';
import type { ScriptLimits } from '../scripting/engine/limits.ts';
import type { ReadToolFile } from '../scripting/saved/services.ts';
import { createScripting, type Scripting } from '../scripting/scripting.ts';
import type { UseShell } from '../shell/tools.ts';
import { LazySignIn } from '../sign-in/service.ts';
import { openStore } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import { AuditLog } from '../telemetry/audit.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { serveStdio } from '../transport/stdio.ts';
import type { Address, PinionRuns, PinionSchedules, ToolDefinition } from './api.ts';
import { confinementHost, tclLimitsOf } from './from-settings.ts';
import { HttpService } from './http/service.ts';
import { HandlerCalls } from './library/handler-calls.ts';
import { libraryTool } from './library/tool.ts';
import { Oversight } from './oversight/oversight.ts';
import { type Profile, STANDARD_PROFILE } from './profile.ts';
import { libraryRuns, librarySchedules } from './runs/library.ts';
import { RunsOnDemand } from './runs/on-demand.ts';
import type { Workspace } from './workspace/workspace.ts';

/** What no first reply needs is done this long after the start. */
const AFTER_START_MS = 20;
/** Cancelled calls get this long to stop before the workers go. */
const STOP_MS = 1000;

/** Asks a running Pinion where it listens. Every other request on its socket is an `McpCommand`. */
export const ADDRESS_REQUEST = 'address';

interface AppOptions {
  profile?: Profile;
  /** Added to those of the profile. */
  tools?: readonly ToolDefinition<never>[];
  /** The bearer token that has every right. */
  token?: string;
  /** The servers of `mcpServers`, which the command line and the library each read in their own way. */
  servers?: DeclaredServer[];
  schedules?: Definition[];
  /** A library goes on with its stored runs from its first call. A command does so only if it serves. */
  isLibrary?: boolean;
}

/** An instance of Pinion, which makes its parts, gives each what it needs, and stops them all when it closes. */
export class App {
  readonly settings: Settings;
  /** Whoever started the process: on stdio, on the command line, or through the library. */
  readonly localCaller: Caller;
  readonly budget: Budget;
  readonly store: Store;
  readonly registry: Registry;
  readonly pipeline: Pipeline;
  readonly signIn: LazySignIn;
  readonly gateway: Gateway;
  readonly scripting: Scripting;
  readonly oversight: Oversight;
  readonly runsOnDemand: RunsOnDemand;
  readonly runs: PinionRuns;
  readonly schedules: PinionSchedules;
  readonly #isLibrary: boolean;
  readonly #token: string | undefined;
  readonly #metrics: Metrics = new Metrics();
  readonly #scriptLimits: ScriptLimits;
  readonly #dispatcher: Dispatcher;
  readonly #handlerCalls: HandlerCalls;
  /** Each of the library's running calls, as the function that rejects it. */
  readonly #localCalls: Set<() => void> = new Set();
  #workspace: Workspace | undefined;
  #http: HttpService | undefined;
  #afterStart: NodeJS.Timeout | undefined;
  #listening: Promise<Address> | undefined;
  #closed: Promise<void> | undefined;
  #soleClient: SoleClient | undefined;
  #sessionClaims: SessionClaims | undefined;

  constructor(settings: Settings, options: AppOptions = {}) {
    const { profile = STANDARD_PROFILE, tools = [], token = process.env.PINION_TOKEN, servers = [] } = options;
    this.#token = token;
    this.#isLibrary = options.isLibrary ?? false;
    this.settings = settings;
    this.store = openStore(settings);
    this.budget = new Budget(settings.maxMemoryMb * 2 ** 20);
    this.localCaller = new Caller(new Account(this.budget, 'local'), rightsSwitchedOn(settings));
    this.registry = new Registry(settings.listTools, settings.maxNameLength, settings.maxResultKb === 0);
    const pipeline = new Pipeline(this.registry, this.localCaller.rights, {
      maxResultBytes: settings.maxResultKb * 1024,
      gate: () => this.oversight.policy,
      counters: this.#metrics,
      runs: this.openRuns,
    });
    this.pipeline = pipeline;
    const shellsOf = ({ owner }: Caller): ShellMarks => this.#workspace?.marker.marksOf(owner) ?? {};
    const runs = new RunsOnDemand(() => ({
      program: this.#isLibrary ? 'library' : profile.serverInfo.name,
      ownTools: tools.map(({ name }) => name),
      settings,
      store: this.store,
      pipeline,
      oversight: this.oversight,
      localCaller: this.localCaller,
      httpCredentials: () => this.#http?.credentials,
      shellsOf,
      shellHomeOf: (caller: Caller) => this.#sessionClaims?.shellHomeOf(caller),
    }));
    this.runsOnDemand = runs;

    this.signIn = new LazySignIn(
      this.store,
      () => this.#http?.signInSite(),
      (id) => {
        gateway.store.refresh(id);
        return gateway.find(id)?.config;
      },
    );
    const gateway: Gateway = new Gateway(this.registry, this.store, settings, {
      limits: { maxMessageBytes: this.#maxMessageBytes, account: new Account(this.budget, '(servers)') },
      confinement: confinementHost(settings, () => this.oversight.records),
      signIn: this.signIn,
      roots: async (isDuringCall: boolean): Promise<unknown> =>
        this.#listening ? undefined : this.#soleClient?.roots(isDuringCall),
    });
    this.gateway = gateway;

    this.#scriptLimits = tclLimitsOf(settings);
    const scripting = createScripting(pipeline, {
      runtime: settings.runtime,
      store: this.store,
      limits: this.#scriptLimits,
      budget: this.budget,
      wrapScripts: profile.wrapScripts,
      sessionClaims: () => this.#sessionClaims,
      toolFileReader: (): Promise<ReadToolFile> => this.#toolFileReader(),
    });
    this.scripting = scripting;
    scripting.failed.areKept = this.#isLibrary;
    scripting.failed.shellsOf = shellsOf;

    const makings = {
      settings,
      pipeline,
      scripting,
      gateway,
      useShell: this.#useShell,
      useFiles: this.#useFiles,
      openRuns: this.openRuns,
      openSchedules: this.openSchedules,
    };
    this.#dispatcher = new Dispatcher(pipeline, profile.install(makings), {
      ...profile,
      reaches: (): string[] => gateway.reaches,
    });
    this.#handlerCalls = new HandlerCalls(this.localCaller, this.#callIn);
    this.runs = libraryRuns(this.#openForLibrary, () => this.#handlerCalls.currentContext());
    const openSchedules = (): Promise<Schedules> => this.#openForLibrary().then(this.openSchedules);
    this.schedules = librarySchedules(openSchedules, () => this.#handlerCalls.currentContext(), this.localCaller);
    for (const tool of tools.map((definition) => libraryTool(definition, this.#handlerCalls))) {
      if (this.registry.find(tool.name))
        throw new UserError(`There is already a tool named ${tool.name}. Rename yours.`);
      this.registry.add([tool]);
    }

    this.oversight = new Oversight(
      settings,
      pipeline,
      this.localCaller.owner,
      { gateway, token, store: this.store, signIn: this.signIn },
      () => runs.service?.storedApprovals,
    );
    // Last, so that a mistake in the options leaves no file open.
    if (settings.auditLog) this.oversight.useAudit(new AuditLog(settings.auditLog));
    gateway.declare(servers);
    runs.declare(options.schedules ?? []);
  }

  get #maxMessageBytes(): number {
    return this.settings.maxMessageMb * 2 ** 20;
  }

  /** Finds out now what would otherwise fail only on first use. */
  async check(): Promise<void> {
    await this.store.ready();
    if (!this.oversight.isLoaded) await this.oversight.load();
    if (this.settings.shell) await this.#openWorkspace();
  }

  async reload(loadSettings: () => Promise<Settings>): Promise<void> {
    const { reload } = await import('./reload.ts');
    const { settings, oversight, gateway } = this;
    await reload(
      { settings, oversight, gateway, runs: this.runsOnDemand, scriptLimits: this.#scriptLimits, http: this.#http },
      loadSettings,
    );
  }

  readonly openRuns = (): Promise<RunService> => this.runsOnDemand.open();

  readonly openSchedules = (): Promise<Schedules> => this.runsOnDemand.openSchedules();

  readonly #openForLibrary = async (): Promise<RunService> => {
    this.#checkOpen();
    await this.store.ready();
    this.#beginCalls();
    return this.openRuns();
  };

  readonly call = (name: string, args?: CallArguments): Promise<ToolResult> =>
    this.#callIn(this.#handlerCalls.currentContext(), name, args);

  readonly runFile = async (path: string, args?: JsonObject): Promise<ToolResult> => {
    const context = this.#handlerCalls.currentContext();
    const { tool, script } = (await import('./script-file.ts')).callOfFile(path, this.settings.maxMessageMb);
    return this.#callIn(context, tool, { ...args, script });
  };

  readonly #callIn = async (context: CallContext, name: string, args: CallArguments = {}): Promise<ToolResult> => {
    const loading = this.store.ready();
    if (loading) await loading;
    if (!this.oversight.isLoaded) await this.oversight.load();
    // During the drain, a handler that is still running may need this to finish.
    if (this.localCaller.owner.ended || this.pipeline.isIdle) this.#checkOpen();
    if (typeof args !== 'function' && !isObject(args))
      throw new CallRejected('invalid', `The arguments of ${name} must be an object.`);
    this.#beginCalls();
    const result = this.pipeline.callTool(name, args, context);
    if (!(result instanceof Promise)) return result;
    return new Promise((resolve, reject) => {
      const abandon = (): void =>
        reject(new UserError(`Pinion closed before ${name} ended. Have its handler heed its signal, or raise drainS.`));
      this.#localCalls.add(abandon);
      result.then(resolve, reject).finally(() => this.#localCalls.delete(abandon));
    });
  };

  readonly listen = async (address: Partial<Pick<Settings, 'port' | 'host'>> = {}): Promise<Address> => {
    this.#checkOpen();
    if (this.#listening) throw new UserError('This Pinion is already listening. Create another for a second address.');
    this.#listening = this.#listen(readOptions(address, ['port', 'host']));
    return this.#listening.catch((error: unknown) => {
      this.#listening = undefined;
      throw error;
    });
  };

  readonly serveStdio = async (): Promise<void> => {
    this.#checkOpen();
    await this.check();
    // Servers may ask the client on stdio for its roots, unless callers over HTTP share those servers.
    const client = new SoleClient();
    this.#soleClient = client;
    client.rootsChanged.add(() => {
      for (const server of this.gateway.servers) server.supervisor?.upstream?.rootsChanged();
    });
    this.#startServing();
    return serveStdio(this.#dispatcher, this.localCaller, this.#maxMessageBytes, client);
  };

  readonly close = (): Promise<void> => {
    // Nobody is asked during the drain, so a call that waits for a person does not hold it up.
    this.oversight.stopAsking();
    this.#closed ??= this.#drain().then(() => this.#stop());
    return this.#closed;
  };

  readonly #useShell: UseShell = async (session, action, context) => {
    const act = async (): ReturnType<UseShell> =>
      andThen(this.#workspace ?? this.#openWorkspace(), (workspace) =>
        workspace.useShell(session, action, context, this.#shellsKnownTo(context)),
      );
    const use = {
      kind: 'shell session',
      name: session,
      owner: context.caller.shellOwner,
      idleMs: this.settings.shellIdleS * 1000,
      isLast: action.kind === 'close',
    };
    return this.#sessionClaims?.use(use, context, act) ?? act();
  };

  readonly #useFiles = (context: CallContext): MaybePromise<Files> =>
    andThen(this.#workspace ?? this.#openWorkspace(), (workspace) =>
      workspace.filesFor(context.caller, this.#shellsKnownTo(context)),
    );

  #shellsKnownTo(context: CallContext): RunShells | undefined {
    return this.runsOnDemand.service?.executionOf(context)?.shells;
  }

  #checkOpen(): void {
    if (this.#closed) throw new UserError('This Pinion has been closed. Create another.');
  }

  #watchSources(): void {
    for (const source of this.registry.sources) source.watch();
  }

  #beginCalls(): void {
    this.#watchSources();
    if (!this.#isLibrary) return;
    this.runsOnDemand.takeUp();
    this.runsOnDemand.watch();
  }

  #startServing(): void {
    this.scripting.failed.areKept = true;
    this.#watchSources();
    this.runsOnDemand.takeUp();
    this.#afterStart ??= setTimeout(() => {
      // Node starts its thread pool on first use, and aborts if the system has no threads to spare then.
      access('/', () => {});
      if (this.registry.sources.includes(this.gateway)) this.#superviseServers().catch(logBug);
      this.runsOnDemand.watch();
      this.oversight.records.recover();
    }, AFTER_START_MS);
  }

  /** Starts the other servers, and lets the mcp commands reach this process. */
  async #superviseServers(): Promise<void> {
    const { gateway, settings, localCaller } = this;
    gateway.supervise();
    const { listenEverywhere } = await import('../transport/control.ts');
    const peers = this.store.spansMachines ? (await import('../store/peers.ts')).peersOf(this.store) : undefined;
    try {
      const answer = async (request: unknown): Promise<unknown> =>
        request === ADDRESS_REQUEST ? { url: this.#http?.url } : runMcpCommand(gateway, request as McpCommand);
      localCaller.owner.onEnd(listenEverywhere({ dataDir: settings.dataDir, peers }, answer));
    } catch (error) {
      if (gateway.servers.length === 0) return;
      log('warning', `the mcp commands cannot reach this server: ${(error as Error).message}`);
    }
  }

  async #listen(address: Partial<Settings>): Promise<Address> {
    await this.check();
    const { pipeline, gateway, signIn, scripting, oversight, localCaller } = this;
    const parts = {
      pipeline,
      gateway,
      signIn,
      scripting,
      oversight,
      localCaller,
      dispatcher: this.#dispatcher,
      metrics: this.#metrics,
      runs: this.runsOnDemand,
      store: this.store,
    };
    const http = await HttpService.create({ ...this.settings, ...address }, this.#token, parts);
    if (this.store.spansMachines)
      this.#sessionClaims ??= (await import('./cluster.ts')).joinCluster(
        this.store,
        this.#dispatcher,
        localCaller.owner,
      );
    const listening = await http.listen();
    Object.assign(this.settings, address);
    this.#http = http;
    this.#startServing();
    return listening;
  }

  /** Takes no more connections, and gives the running calls time to finish. */
  async #drain(): Promise<void> {
    await this.#listening?.catch(() => {});
    clearTimeout(this.#afterStart);
    const limitMs = this.settings.drainS * 1000;
    await Promise.all([
      (this.#http ?? this.#dispatcher).drain(limitMs),
      waitUntil(() => this.#localCalls.size === 0, limitMs),
      this.runsOnDemand.close(limitMs),
    ]);
  }

  async #stop(): Promise<void> {
    this.#http?.close();
    this.localCaller.owner.end();
    await waitUntil(() => this.pipeline.isIdle, STOP_MS);
    const closeGateway = this.gateway.close().then(() => this.signIn.close());
    await Promise.all([closeGateway, this.scripting.close(), this.#workspace?.close(), this.pipeline.tracer?.close()]);
    await this.oversight.records.close();
    await this.store.close();
    await (await import('../sandbox/reaper.ts')).stopReaperIfIdle();
    for (const abandon of this.#localCalls) abandon();
    this.#localCalls.clear();
  }

  async #openWorkspace(): Promise<Workspace> {
    const { Workspace } = await import('./workspace/workspace.ts');
    this.#workspace ??= new Workspace(this.settings, this.gateway, () => this.oversight.records);
    return this.#workspace;
  }

  async #toolFileReader(): Promise<ReadToolFile> {
    const writable = this.settings.shell ? (await this.#openWorkspace()).writable : [];
    return (await import('./workspace/tool-files.ts')).toolFileReader(writable, this.settings.dataDir);
  }
}
