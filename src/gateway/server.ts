import type { Caller } from '../core/caller.ts';
import type { Tool } from '../core/tool.ts';
import type { Backend, State, Status } from './backend.ts';
import type { Catalog, CatalogStore } from './catalog/catalog.ts';
import { CatalogKeeper } from './catalog/keeper.ts';
import { Instances, type InstancesHost } from './instances/instances.ts';
import { McpBackend } from './mcp-backend.ts';
import { ApiBackend } from './openapi/backend.ts';
import { DEFAULTS, type FullConfig, type ServerConfig } from './settings/format.ts';
import { McpSupervisor } from './supervision/supervisor.ts';

/** What a server needs from the gateway. */
export interface ServerHost extends InstancesHost {
  readonly cache: CatalogStore;
  catalogChanged(): void;
}

/** A configured server: its settings, its catalog, and how to reach it. New settings make a new `Server`. */
export class Server {
  readonly config: FullConfig;
  readonly catalogKeeper: CatalogKeeper;
  readonly backend: Backend;
  /** An MCP server's own connection. With `scope: credential` it only supplies the catalog. */
  readonly supervisor: McpSupervisor | undefined;
  /** With `scope: credential`, the connections that serve the callers. */
  readonly instances: Instances | undefined;
  /** The tools as the gateway offers them, by the server's own names for them. */
  readonly tools: Map<string, Tool> = new Map();
  /** Every subscription to this server, whichever supervisor it listens to. */
  readonly subscriptions: Set<{ moveTo(server: Server): void }>;
  readonly #earlierCatalog: Catalog | undefined;
  #replacement: Server | undefined;

  /** `old` is the server under its earlier settings, whose subscribers stay and whose callers hear of the restart. */
  constructor(config: ServerConfig, host: ServerHost, old?: Server) {
    this.config = { ...DEFAULTS, ...config };
    this.catalogKeeper = new CatalogKeeper(this.config, host, () => host.catalogChanged());
    this.#earlierCatalog = this.catalog ?? host.cache.read(config, true);
    if (config.openapi === undefined) {
      this.supervisor = new McpSupervisor(this.config, this.catalogKeeper, host, old?.supervisor);
      this.instances = this.isScoped ? new Instances(this.supervisor, host) : undefined;
      this.backend = new McpBackend(this.supervisor, this.instances, host.signIn);
    } else this.backend = new ApiBackend(this.config, this.catalogKeeper, host, this.#earlierCatalog?.api);
    this.subscriptions = old?.subscriptions ?? new Set();
    if (old) old.#replacement = this;
  }

  get latest(): Server {
    return this.#replacement?.latest ?? this;
  }

  get isScoped(): boolean {
    return this.config.scope === 'credential';
  }

  get state(): State {
    return this.status.state;
  }

  get status(): Status {
    return this.backend.status;
  }

  /** What the server offers. The catalog is cached on disk, so it can be listed while the server is stopped. */
  get catalog(): Catalog | undefined {
    return this.catalogKeeper.catalog;
  }

  /** Whether the server offers nothing now, being disabled or not having run with its present settings. */
  get isAbsent(): boolean {
    return this.config.disabled === true || this.catalog === undefined;
  }

  /** An absent server keeps the names and URIs in this, so that a call meant for it never reaches another. */
  get lastCatalog(): Catalog | undefined {
    return this.catalog ?? this.#earlierCatalog;
  }

  /** The supervisor that has served this caller, if any has. */
  supervisorFor(caller: Caller): McpSupervisor | undefined {
    return this.instances?.find(caller) ?? this.supervisor;
  }

  /** Gives `work` the supervisor that serves this caller. */
  async serve<Result>(caller: Caller, work: (supervisor: McpSupervisor) => Promise<Result>): Promise<Result> {
    if (this.supervisor === undefined) throw new Error('it is not an MCP server');
    return this.instances ? this.instances.run(caller, work) : work(this.supervisor);
  }

  /** Takes up a sign-in or a sign-out. Gives false for a server that is off. */
  async recheckSignIn(): Promise<boolean> {
    return this.supervisor?.recheckSignIn() ?? this.backend.isReady;
  }
}
