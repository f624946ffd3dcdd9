import type { JsonObject } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import type { CallContext } from '../../core/context.ts';
import type { Backend, State, Status } from '../backend.ts';
import type { CatalogKeeper } from '../catalog/keeper.ts';
import type { ServerTool } from '../catalog/normalize.ts';
import { ServerFailure } from '../failure.ts';
import type { FullConfig } from '../settings/format.ts';
import { StderrLog } from '../supervision/stderr-log.ts';
import type { ApiClient, ApiHost } from './calls/client.ts';
import type { Api } from './operation.ts';

/** A description from a URL is read again after this long. So is any, sooner, whose tools are not known. */
const READ_AGAIN_MS = { known: 3_600_000, unknown: 60_000 } as const;

/** A REST API. It has no process and no session, so it counts as running whenever its operations are known. */
export class ApiBackend implements Backend {
  readonly #config: FullConfig;
  readonly #keeper: CatalogKeeper;
  readonly #host: ApiHost;
  readonly #log: StderrLog;
  #fixedBase: string | undefined;
  #isDisconnected = false;
  #reading: { done: Promise<void>; controller: AbortController } | undefined;
  #client: ApiClient | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `earlier` is what the server's id last had, under any settings. */
  constructor(config: FullConfig, keeper: CatalogKeeper, host: ApiHost, earlier: Api | undefined) {
    this.#config = config;
    this.#keeper = keeper;
    this.#host = host;
    this.#log = new StderrLog(config);
    this.#fixedBase = earlier?.source === config.openapi ? earlier?.base : undefined;
  }

  get status(): Status {
    const state = this.#state;
    const listsAreFailing = state === 'running' && this.#log.lastError !== undefined;
    return { state, restarts: 0, hasRun: false, listsAreFailing, log: this.#log };
  }

  get isReady(): boolean {
    return this.#state === 'running';
  }

  get #state(): State {
    if (this.#config.disabled) return 'disabled';
    if (this.#isDisconnected) return 'disconnected';
    if (this.#keeper.fetched) return 'running';
    if (this.#reading) return 'starting';
    return this.#log.lastError === undefined ? 'idle' : 'failed';
  }

  request(method: string, params: JsonObject, context: CallContext, tool?: ServerTool): Promise<JsonObject> {
    if (this.#client === undefined) return this.#connected().then(() => this.request(method, params, context, tool));
    const refusal = tool ? this.#keeper.refusalOf(tool.name, 'tool') : new Error('a REST API has only tools');
    if (refusal) return Promise.reject(new ServerFailure(this.#config, refusal));
    const api = this.#keeper.fetched?.api as Api;
    return this.#client.call(api, params.name as string, params.arguments as JsonObject, context);
  }

  async listedTool(name: string): Promise<ServerTool | undefined> {
    await this.start();
    return this.#keeper.findTool(name);
  }

  async start(): Promise<void> {
    try {
      this.#refuseIfOff();
      if (!this.isReady) await this.fetchCatalog();
    } catch (error) {
      throw new ServerFailure(this.#config, error as Error);
    }
  }

  autoStart(): Promise<unknown> | undefined {
    if (!this.#config.auto_start) return undefined;
    if (this.#state === 'idle') this.fetchCatalog().catch(() => {});
    else if (this.isReady) this.#readAgainAt(this.#keeper.storedExpiry);
    return this.#reading?.done;
  }

  connect(): Promise<unknown> {
    this.#isDisconnected = false;
    return this.fetchCatalog();
  }

  async stop(state: 'idle' | 'disconnected', why: string = 'it was disconnected'): Promise<void> {
    this.#isDisconnected = state === 'disconnected';
    this.#client?.close();
    this.#client = undefined;
    this.#reading?.controller.abort(new Error(why));
    await this.#reading?.done.catch(() => {});
    clearTimeout(this.#timer);
  }

  async ping(): Promise<number> {
    return (await this.#connected()).ping();
  }

  fetchCatalog(): Promise<void> {
    if (this.#reading) return this.#reading.done;
    const controller = new AbortController();
    const done = this.#read(controller.signal).finally(() => {
      this.#reading = undefined;
    });
    this.#reading = { done, controller };
    return done;
  }

  #refuseIfOff(): void {
    const { disabled, id } = this.#config;
    if (disabled) throw new Error('it is disabled');
    if (this.#isDisconnected) throw new Error(`it is disconnected. Bring it back with: pinion mcp connect ${id}`);
  }

  async #connected(): Promise<ApiClient> {
    const { ApiClient } = await import('./calls/client.ts');
    await this.start();
    try {
      this.#refuseIfOff();
      this.#client ??= new ApiClient(this.#config, this.#keeper.fetched?.api as Api, this.#host);
      return this.#client;
    } catch (error) {
      throw new ServerFailure(this.#config, error as Error);
    }
  }

  async #read(signal: AbortSignal): Promise<void> {
    this.#refuseIfOff();
    const config = this.#config;
    try {
      const { readCatalog } = await import('./read.ts');
      const catalog = await readCatalog({ config, fixedBase: this.#fixedBase }, signal);
      const api = Object.assign(catalog.api as Api, { source: config.openapi });
      const isNews = api.problems.length > 0 && String(api.problems) !== String(this.#keeper.fetched?.api?.problems);
      if (isNews)
        log('warning', `not all of the description of ${config.id} can be used. See: pinion mcp info ${config.id}`);
      // A base that the settings name is not fixed here, so the server's own is found again if they stop naming one.
      if (config.url === undefined) this.#fixedBase = api.base;
      else api.source = '';
      this.#log.lastError = undefined;
      const isLocal = Object.keys(api.files).length > 0;
      await this.#keeper.accept(catalog, isLocal ? undefined : Date.now() + READ_AGAIN_MS.known);
      this.#readAgainAt(this.#keeper.storedExpiry);
    } catch (error) {
      if (signal.aborted) throw error;
      this.#log.troubled((error as Error).message, this.isReady ? 'Its old tools stay.' : 'It will be tried again.');
      this.#readAgainAt(Date.now() + (this.isReady ? READ_AGAIN_MS.known : READ_AGAIN_MS.unknown));
      throw error;
    }
  }

  #readAgainAt(time: number | undefined): void {
    clearTimeout(this.#timer);
    if (time === undefined) return;
    this.#timer = setTimeout(() => this.fetchCatalog().catch(() => {}), Math.max(time - Date.now(), 0)).unref();
  }
}
