import { isDeepStrictEqual } from 'node:util';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { withTimeout } from '../base/waiting.ts';
import type { ChildLimits } from '../client/links/stdio.ts';
import type { Caller, Owner } from '../core/caller.ts';
import type { Registry } from '../core/registry.ts';
import type { Tool } from '../core/tool.ts';
import type { PendingTool, Purpose, ToolChange, ToolSource } from '../core/tool-source.ts';
import type { Mirror, Store } from '../store/store.ts';
import { mayReach, mayStart } from './access.ts';
import type { SignInService } from './accounts/service.ts';
import { CatalogCache } from './catalog/catalog.ts';
import { bySeniority, serverPrefix } from './catalog/names.ts';
import { Pins } from './catalog/pins.ts';
import { firstStartOf, renewIfExpired } from './catalog/rechecks.ts';
import { Departures } from './leftovers/departures.ts';
import { pinionId } from './loops.ts';
import { AppTools } from './relay/app-tools.ts';
import { pendingTool, whyNotOffered, withholds, wouldOffer } from './relay/missing-tools.ts';
import { OwnLists } from './relay/own-lists.ts';
import { PublishedTools } from './relay/published-tools.ts';
import { ResourceRouter } from './relay/resource-router.ts';
import { Server, type ServerHost } from './server.ts';
import { DEFAULTS, readServer, type ServerConfig } from './settings/format.ts';
import { noteKeyFile } from './settings/secret-files.ts';
import { referencedVariables } from './settings/secrets.ts';
import type { ConfinementHost } from './supervision/confinement.ts';
import type { ConnectionHost } from './supervision/connection.ts';

/** How long a command waits for a server's tools. */
export const PATIENCE_MS = 8000;
/** Reading and naming a tool leaves about this many bytes behind, which an idle Pinion should give back. */
const GARBAGE_PER_TOOL = 24 * 1024;

/** A server from the config file or the library's options. No command changes such a server. */
export interface DeclaredServer {
  config: ServerConfig;
  /** Where to edit it, such as a file and a line. */
  source: string;
}

/** Keeps a `Server` for each one that is declared or stored, and offers their tools to the registry. */
export class Gateway implements ToolSource, ServerHost {
  readonly changes: Listeners<[ToolChange]> = new Listeners();
  readonly stderr: ServerHost['stderr'] = new Listeners();
  readonly resources: ResourceRouter;
  readonly store: Mirror<ServerConfig>;
  readonly cache: CatalogCache;
  readonly pins: Pins;
  readonly departures: Departures;
  readonly limits: ChildLimits;
  readonly signIn: SignInService;
  readonly pinionId: () => string;
  readonly confinement: ConfinementHost;
  /** Every variable that a server has referred to, which is still a secret when that server has gone. */
  readonly referenced: Set<string> = new Set();
  readonly roots: ServerHost['roots'];
  readonly #registry: Registry;
  readonly #appTools: AppTools = new AppTools();
  readonly #servers: Map<string, Server> = new Map();
  #declared: Map<string, DeclaredServer> = new Map();
  readonly #ownLists: OwnLists;
  readonly #published: PublishedTools;
  /** Resolves when the servers that were removed or replaced have stopped. */
  #retired: Promise<unknown> = Promise.resolve();
  #state: 'on demand' | 'supervising' | 'closed' = 'on demand';

  constructor(
    registry: Registry,
    store: Store,
    { dataDir, configFile }: { dataDir: string; configFile: string },
    { limits, confinement, signIn, roots }: ConnectionHost,
  ) {
    this.signIn = signIn;
    this.roots = roots;
    this.#ownLists = new OwnLists(signIn);
    this.resources = new ResourceRouter(() => this.refresh(), this.#ownLists);
    this.#published = new PublishedTools(registry, this.resources);
    this.pinionId = (): string => pinionId(dataDir, configFile);
    this.#registry = registry;
    this.limits = limits;
    this.confinement = confinement;
    this.cache = new CatalogCache(dataDir);
    this.pins = new Pins(store, () => this.catalogChanged());
    this.departures = new Departures(dataDir, configFile, { store, pins: this.pins, cache: this.cache });
    this.store = store.mirror('servers', readServer, (ids) => this.#replaceServers(ids));
  }

  /** Sorted by id. */
  get servers(): Server[] {
    this.refresh();
    return this.#sorted();
  }

  find(id: string): Server | undefined {
    this.refresh();
    return this.#servers.get(id);
  }

  /** The ids of this Pinion, and of all that are behind it. */
  get reaches(): string[] {
    this.refresh();
    return [...new Set([this.pinionId(), ...this.#enabled().flatMap(({ catalog }) => catalog?.reaches ?? [])])];
  }

  get shortage(): Error | undefined {
    return this.store.shortage;
  }

  refresh(): void {
    this.store.refresh();
  }

  watch(): void {
    this.store.watch();
  }

  /** Takes these in place of those declared before. A server whose settings are the same is left running. */
  declare(servers: DeclaredServer[]): void {
    const before = [...this.#declared.keys()];
    if (before.length + servers.length === 0) return;
    this.refresh();
    const admitted = servers.map(({ config, source }) => ({
      config: this.departures.admitDeclared(config, this.store.records.get(config.id)),
      source,
    }));
    this.#declared = new Map(admitted.map((server) => [server.config.id, server]));
    const gone = before.filter((id) => !this.#declared.has(id));
    if (gone.length > 0)
      log('warning', `these servers are no longer in mcpServers, and are stopped: ${gone.join(', ')}.`);
    this.#replaceServers([...new Set([...before, ...this.#declared.keys()])]);
    for (const id of gone) if (!this.has(id)) this.departures.report(id);
  }

  /** Whether a server has the id, even one whose file is damaged. */
  has(id: string): boolean {
    this.refresh();
    return this.#declared.has(id) || this.store.records.has(id) || this.store.damaged.has(id);
  }

  /** Where a server is declared, or `undefined` for a stored one. */
  sourceOf(id: string): string | undefined {
    return this.#declared.get(id)?.source;
  }

  /** Says that a server is disabled, and how to change that. */
  whyDisabled(id: string): string {
    const fix = this.#declared.has(id) ? 'Enable it in mcpServers.' : `Enable it with: pinion mcp enable ${id}`;
    return `The server ${id} is disabled. ${fix}`;
  }

  get isSupervising(): boolean {
    return this.#state === 'supervising';
  }

  /** From now on, starts the servers that should run without being called. */
  supervise(): void {
    const { servers } = this;
    this.#state = 'supervising';
    for (const server of servers) void server.backend.autoStart();
    this.departures.reportAll((id) => this.has(id));
  }

  /**
   * For a command, which has no later moment at which to hear of tools that are not known yet, or have expired.
   * Gives a warning, if it has not waited for all.
   */
  async learnCatalogs(): Promise<string | undefined> {
    const learn = (server: Server): Promise<unknown> | undefined =>
      server.catalog ? renewIfExpired(server) : server.backend.start();
    const wanted = this.servers.filter(({ config }) => config.auto_start && !config.disabled);
    await withTimeout(Promise.allSettled(wanted.map(learn)), PATIENCE_MS, undefined);
    const late = wanted.filter(({ catalog, state }) => !catalog && state === 'starting').map(({ config }) => config.id);
    if (late.length > 0) return `these servers are still starting, so their tools are left out: ${late.join(', ')}.`;
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    this.store.close();
    this.pins.close();
    await Promise.all([this.#retired, ...this.#sorted().map((server) => server.backend.stop('disconnected'))]);
  }

  whyMissing(name: string, caller: Caller): string | undefined {
    if (!caller.mayCall({ name, right: 'gateway' })) return undefined;
    const disabled = this.#sorted().find((server) => server.config.disabled && wouldOffer(server, name));
    if (disabled) return this.whyDisabled(disabled.config.id);
    const damaged = [...this.store.damaged].find(([id]) => name.startsWith(serverPrefix(id)));
    return whyNotOffered(this.#enabled(), name) ?? damaged?.[1];
  }

  withholds(name: string): boolean {
    return this.#sorted().some((server) => (server.config.disabled ? wouldOffer : withholds)(server, name));
  }

  arrivals(caller: Caller): Promise<unknown>[] {
    if (!caller.rights.has('gateway')) return [];
    this.refresh();
    const servers = [...this.#servers.values()];
    const borrowed = servers.filter((server) => server.catalog?.isBorrowed && mayReach(caller, server));
    const shared = servers.flatMap((server) => {
      if (!server.catalog) return (mayStart(caller, server) && firstStartOf(server)) || [];
      return (server.supervisor?.lists.hasExpired && mayReach(caller, server) && renewIfExpired(server)) || [];
    });
    return [...shared, ...this.#ownLists.arrivals(borrowed, caller)];
  }

  pending(name: string, purpose: Purpose): PendingTool | undefined {
    return pendingTool(this.#enabled(), name, purpose, this.#published);
  }

  byLocalName(name: string): Tool[] {
    return this.#appTools.find(name);
  }

  catalogChanged(): void {
    const oldestFirst = [...this.#servers.values()].sort((one, other) => bySeniority(one.config, other.config));
    const change = this.#published.update(oldestFirst);
    this.limits.account.budget.turnover.emit(GARBAGE_PER_TOOL * change.added.length);
    this.changes.emit(change);
    this.resources.update(oldestFirst);
    this.#appTools.update(oldestFirst, this.#registry);
  }

  ownListsChanged(id: string, owner: Owner): void {
    this.resources.changedFor(owner);
    const server = this.#servers.get(id);
    if (server?.catalog?.isBorrowed)
      this.changes.emit({ added: [...server.tools.values()], removed: [], isFirstRead: false });
  }

  #sorted(): Server[] {
    return [...this.#servers.values()].sort((one, other) => (one.config.id < other.config.id ? -1 : 1));
  }

  #enabled(): Server[] {
    return this.#sorted().filter(({ config }) => !config.disabled);
  }

  #replaceServers(ids: string[]): void {
    if (this.#state === 'closed') return;
    for (const id of ids) this.#replaceServer(id, this.#configOf(id));
    this.catalogChanged();
  }

  /** A declared server beats a stored one. */
  #configOf(id: string): ServerConfig | undefined {
    const declared = this.#declared.get(id);
    const stored = this.store.records.get(id);
    for (const config of [declared?.config, stored]) {
      for (const name of config ? referencedVariables(config) : []) this.referenced.add(name);
      if (config) noteKeyFile(config);
    }
    if (declared && stored) {
      const fix = `pinion mcp remove ${id} removes the stored one`;
      log('warning', `the server ${id} is stored, and also in ${declared.source}, which wins. ${fix}.`);
    }
    return declared?.config ?? (stored && this.departures.admitStored(stored));
  }

  #replaceServer(id: string, config: ServerConfig | undefined): void {
    const old = this.#servers.get(id);
    const labels = { name: config?.name, description: config?.description };
    if (old && config && isDeepStrictEqual({ ...old.config, ...labels }, { ...DEFAULTS, ...config, ...labels })) {
      Object.assign(old.config, labels);
      return;
    }
    const stopped = old?.backend.stop('disconnected', config ? 'its settings were changed' : 'it was removed');
    this.#retired = this.#retired.then(() => stopped);
    this.#servers.delete(id);
    old?.instances?.disown();
    if (config === undefined) return;
    const server = new Server(config, this, old);
    this.#servers.set(id, server);
    if (old?.isScoped || server.isScoped) {
      void stopped?.then(() => {
        for (const subscription of server.subscriptions) subscription.moveTo(server.latest);
      });
    }
    // Subscribers make no call that would start the server.
    if (server.supervisor?.subscribers.isEmpty === false) stopped?.then(() => server.backend.start()).catch(() => {});
    else if (this.#state === 'supervising') void server.backend.autoStart();
  }
}
