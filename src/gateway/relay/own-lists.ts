// Each caller's own lists, of remotes at which each caller signs in as themself.
import { withTimeout } from '../../base/waiting.ts';
import type { Caller, Owner } from '../../core/caller.ts';
import { hasOwnLists, ownCatalog } from '../accounts/personal.ts';
import type { SignInService } from '../accounts/service.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Server } from '../server.ts';
import { ResourceIndex } from './resource-index.ts';

/** A slow remote must not hold up the lists of all the others. */
const WAIT_MS = 8000;
/** A list of tools asks again as soon as it has waited, and must then go ahead. */
const FRESH_MS = 250;

interface View {
  shared: ResourceIndex;
  catalogs: (Catalog | undefined)[];
  index: ResourceIndex;
}

export class OwnLists {
  readonly #signIn: SignInService;
  readonly #views: WeakMap<Owner, View> = new WeakMap();
  readonly #fetchedAt: WeakMap<Owner, number> = new WeakMap();

  constructor(signIn: SignInService) {
    this.#signIn = signIn;
  }

  /** Brings the caller's lists in step with their sign-ins. A server that fails lists nothing. */
  fetch(servers: Server[], caller: Caller): Promise<unknown> {
    return withTimeout(Promise.allSettled(servers.map((server) => this.#fetchOne(server, caller))), WAIT_MS, undefined);
  }

  /** What a list of tools should wait for, so that it has the caller's own definitions. */
  arrivals(servers: Server[], caller: Caller): Promise<unknown>[] {
    const age = performance.now() - (this.#fetchedAt.get(caller.owner) ?? -Infinity);
    if (servers.length === 0 || age < FRESH_MS) return [];
    return [this.fetch(servers, caller).then(() => this.#fetchedAt.set(caller.owner, performance.now()))];
  }

  /** The shared index, with what this caller's own accounts list. */
  indexFor(shared: ResourceIndex, caller: Caller): ResourceIndex {
    if (!shared.servers.some(hasOwnLists)) return shared;
    const catalogs = shared.servers.map((server) => ownCatalog(server, caller));
    const known = this.#views.get(caller.owner);
    if (known?.shared === shared && known.catalogs.every((each, place) => each === catalogs[place])) return known.index;
    const index = new ResourceIndex(shared.servers, (server) => ownCatalog(server, caller));
    this.#views.set(caller.owner, { shared, catalogs, index });
    return index;
  }

  async #fetchOne(server: Server, caller: Caller): Promise<void> {
    const loginId = await this.#signIn.loginIdOf(server.config, caller.id);
    await server.instances?.find(caller)?.catalogKeeper.signInIsNow(loginId);
    if (loginId === undefined || ownCatalog(server, caller)) return;
    await server.serve<unknown>(caller, (instance) => (instance.isReady ? instance.recheckSignIn() : instance.use()));
  }
}
