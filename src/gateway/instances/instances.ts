import { delayUntil } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import type { Caller, Owner } from '../../core/caller.ts';
import { isUp, type State } from '../backend.ts';
import type { CatalogStore } from '../catalog/catalog.ts';
import { CatalogKeeper } from '../catalog/keeper.ts';
import type { Pins } from '../catalog/pins.ts';
import { ServerFailure } from '../failure.ts';
import { homeOf, instanceName, removeHome } from '../leftovers/homes.ts';
import { McpSupervisor, type SupervisorHost } from '../supervision/supervisor.ts';

const MAX_INSTANCES = 32;
/** A credential needs more than one only for wrappers with grants and for code that is not trusted with admin. */
const MAX_FOR_CREDENTIAL = 4;
/** A credential that keeps changing its instance's lists must not keep the server starting. */
const RELIST_EVERY_MS = 30_000;

export interface InstancesHost extends SupervisorHost {
  readonly pins: Pins;
  ownListsChanged(id: string, owner: Owner): void;
}

interface Instance {
  supervisor: McpSupervisor;
  credential: string;
  disown(): void;
}

/** An instance with subscribers starts again without a call, so it keeps its place. */
function holdsPlace({ state, subscribers }: McpSupervisor): boolean {
  return state === 'starting' || state === 'running' || state === 'waiting' || !subscribers.isEmpty;
}

const shownState = ({ status }: McpSupervisor): State => (status.isUnreachable ? 'waiting' : status.state);

/**
 * The supervisors of a server with `scope: credential`, one for each owner. The lister, which is the server's own
 * supervisor, gets no caller's request, and so its lists can be shown to all.
 */
export class Instances {
  readonly #lister: McpSupervisor;
  readonly #host: InstancesHost;
  readonly #byOwner: Map<Owner, Instance> = new Map();
  /** By credential: resolves when its instances whose owners have ended are gone. */
  readonly #closing: Map<string, Promise<unknown>> = new Map();
  #homesRemoved: Promise<unknown> = Promise.resolve();
  #pastRestarts = 0;
  #relistTimer: NodeJS.Timeout | undefined;
  #relistedAt = -Infinity;
  #hasWarned = false;

  constructor(lister: McpSupervisor, host: InstancesHost) {
    this.#lister = lister;
    this.#host = host;
  }

  get running(): number {
    return this.#all.filter(({ supervisor }) => isUp(supervisor.status)).length;
  }

  get restarts(): number {
    return this.#all.reduce((sum, { supervisor }) => sum + supervisor.status.restarts, this.#pastRestarts);
  }

  /** A line for each instance, without its stderr and its errors, which are its credential's. */
  get summaries(): string[] {
    return this.#all.map(({ credential, supervisor }) => {
      const { pid } = supervisor.status;
      return `${credential} ${shownState(supervisor)}${pid === undefined ? '' : ` (PID ${pid})`}`;
    });
  }

  /** The credentials whose instances have failed, or are waiting to be tried again. */
  get failing(): string[] {
    return this.#credentialsOf((supervisor) => ['failed', 'waiting'].includes(shownState(supervisor)));
  }

  /** The credentials whose running instances withhold something. */
  get differing(): string[] {
    return this.#credentialsOf(({ isReady, catalogKeeper }) => isReady && catalogKeeper.withheld.length > 0);
  }

  get #all(): Instance[] {
    return [...this.#byOwner.values()];
  }

  find({ owner }: Caller): McpSupervisor | undefined {
    return this.#byOwner.get(owner)?.supervisor;
  }

  /** `work` must start the instance before it first waits, or two callers could be given the last place. */
  async run<Result>(caller: Caller, work: (supervisor: McpSupervisor) => Promise<Result>): Promise<Result> {
    const known = this.find(caller);
    if (known && holdsPlace(known)) return work(known);
    // Without this wait, a loop of short runs could pile up processes that are slow to exit.
    await this.#closing.get(caller.id);
    return work(this.#admit(caller));
  }

  /** Lets the instances that failed or were disconnected start again. */
  revive(): void {
    for (const { supervisor } of this.#all) {
      supervisor.revive();
      // Subscribers make no call that would start it. A failure is logged where it happens.
      if (!supervisor.subscribers.isEmpty) supervisor.use().catch(() => {});
    }
  }

  async stop(state: 'idle' | 'disconnected', why?: string): Promise<void> {
    clearTimeout(this.#relistTimer);
    this.#relistTimer = undefined;
    const stopped = [...this.#byOwner].map(([owner, { supervisor }]) =>
      state === 'idle' ? supervisor.stop(state, why) : this.#disconnect(owner, supervisor, why),
    );
    await Promise.all([...this.#closing.values(), ...stopped]);
  }

  /** For a server that is gone, whose instances would otherwise be kept for as long as their owners. */
  disown(): void {
    for (const { disown } of this.#all) disown();
  }

  #credentialsOf(fits: (supervisor: McpSupervisor) => boolean): string[] {
    return [...new Set(this.#all.filter(({ supervisor }) => fits(supervisor)).map(({ credential }) => credential))];
  }

  #admit(caller: Caller): McpSupervisor {
    const known = this.find(caller);
    try {
      if (caller.owner.ended) throw new Error('the credential or the run that called it has ended');
      this.#lister.refuseIfOff();
      if (!known || !holdsPlace(known)) this.#refuseIfFull(caller);
    } catch (error) {
      throw new ServerFailure(this.#lister.config, error as Error);
    }
    return known ?? this.#add(caller);
  }

  #refuseIfFull({ id }: Caller): void {
    const active = this.#all.filter(({ supervisor }) => holdsPlace(supervisor));
    if (active.filter(({ credential }) => credential === id).length >= MAX_FOR_CREDENTIAL) {
      const cause = `this credential has ${MAX_FOR_CREDENTIAL} instances of it, which is the limit`;
      throw new Error(`${cause}. Each run of a tool with grants takes one, so run fewer at once`);
    }
    if (active.length < MAX_INSTANCES) return;
    const fix = `Try again when one has stopped, or stop them all with: pinion mcp restart ${this.#lister.config.id}`;
    throw new Error(`it has ${MAX_INSTANCES} instances, which is the limit. ${fix}`);
  }

  #add(caller: Caller): McpSupervisor {
    const { owner, id: credential } = caller;
    const config = {
      ...this.#lister.config,
      scope: undefined,
      auto_start: false,
      instance: instanceName(caller),
      caller: credential,
    };
    // What an instance lists may come of its credential's state, so it is neither stored nor offered.
    const cache: CatalogStore = { read: () => this.#lister.catalogKeeper.catalog, write: async () => {} };
    const keeper: CatalogKeeper = new CatalogKeeper(config, { cache, pins: this.#host.pins }, () =>
      this.#onListsChanged(owner, keeper),
    );
    const supervisor = new McpSupervisor(config, keeper, this.#host);
    const disown = owner.onEnd(() => this.#end(owner, supervisor, credential));
    this.#byOwner.set(owner, { supervisor, credential, disown });
    return supervisor;
  }

  #end(owner: Owner, supervisor: McpSupervisor, credential: string): void {
    this.#byOwner.delete(owner);
    this.#pastRestarts += supervisor.status.restarts;
    const stopped = this.#disconnect(owner, supervisor, 'the credential or the run that it served has ended');
    const closing = Promise.allSettled([this.#closing.get(credential), stopped]).then(() => {
      if (this.#closing.get(credential) === closing) this.#closing.delete(credential);
    });
    this.#closing.set(credential, closing);
  }

  /** A credential may come back for its home, but a run cannot. */
  async #disconnect(owner: Owner, supervisor: McpSupervisor, why: string | undefined): Promise<void> {
    await supervisor.stop('disconnected', why);
    if (!owner.isForOneRun || !supervisor.config.confine) return;
    const home = homeOf(this.#host.confinement.dataDir, supervisor.config);
    // Homes are removed one at a time, since a run may end while its server is being stopped.
    this.#homesRemoved = this.#homesRemoved
      .then(() => removeHome(home))
      .catch(({ message }: Error) => log('warning', message));
    await this.#homesRemoved;
  }

  /** Accounts are expected to differ in all but their tools. */
  #onListsChanged(owner: Owner, { catalog }: CatalogKeeper): void {
    const offered = this.#lister.catalogKeeper.catalog;
    const isPersonal = offered?.isPersonal === true;
    if (isPersonal) this.#host.ownListsChanged(this.#lister.config.id, owner);
    if (!isPersonal || JSON.stringify(catalog?.tools) !== JSON.stringify(offered?.tools)) this.#relistSoon();
  }

  /** The difference may be the server's own, as after an upgrade. Only a connection that nobody has used can tell. */
  #relistSoon(): void {
    this.#warnOnce();
    const relist = (): void => {
      this.#relistTimer = undefined;
      this.#relistedAt = performance.now();
      void this.#lister.relist();
    };
    const delayMs = delayUntil(this.#relistedAt + RELIST_EVERY_MS);
    this.#relistTimer ??= setTimeout(relist, delayMs).unref();
  }

  #warnOnce(): void {
    if (this.#hasWarned || this.#lister.catalogKeeper.catalog === undefined) return;
    this.#hasWarned = true;
    const cause = `an instance of the server ${this.#lister.config.id} has lists that differ from those offered`;
    log('warning', `${cause}. With scope: credential, only what an unused instance lists is offered.`);
  }
}
