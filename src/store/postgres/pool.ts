import { Semaphore } from '../../base/semaphore.ts';
import { StoreFailure } from '../store.ts';
import { Connection, Unreachable } from './connection.ts';
import type { Parameters } from './url.ts';

/** Besides these, an instance has one connection for its feed and one for its leases. */
export const MAX_POOLED_CONNECTIONS = 6;

/** Connections that are made when needed, and again after they break. */
export class Pool {
  readonly #parameters: Parameters;
  readonly #permits: Semaphore;
  #idle: Connection[] = [];
  #latestOutage: Unreachable | undefined;
  #isClosed = false;

  constructor(parameters: Parameters, size: number) {
    this.#parameters = parameters;
    this.#permits = Semaphore.allowingEach(size, Infinity);
  }

  /** If a connection that was idle proves broken, `work` is run again on a new one. So it must be safe to repeat. */
  async use<Value>(work: (connection: Connection) => Promise<Value>): Promise<Value> {
    const knownOutage = this.#latestOutage;
    await this.#permits.acquire(Infinity, new AbortController().signal, '');
    try {
      // Those who waited behind a failure share it. Otherwise each would wait out the silence in turn.
      if (this.#latestOutage !== knownOutage) throw this.#latestOutage;
      return await this.#useAny(work);
    } finally {
      this.#permits.release('');
    }
  }

  /** After one connection has failed, the others are suspect. */
  closeIdle(): void {
    for (const connection of this.#idle.splice(0)) connection.close();
  }

  close(): void {
    this.#isClosed = true;
    this.closeIdle();
  }

  async #useAny<Value>(work: (connection: Connection) => Promise<Value>): Promise<Value> {
    if (this.#isClosed) throw new StoreFailure('unavailable', 'This Pinion has closed its database.');
    this.#idle = this.#idle.filter(({ isBroken }) => !isBroken);
    const reused = this.#idle.pop();
    let connection = reused;
    try {
      connection ??= await Connection.open(this.#parameters);
      return await work(connection);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      this.closeIdle();
      if (reused && !error.wasSilent) return await this.#useAny(work);
      this.#latestOutage = error;
      throw error;
    } finally {
      if (this.#isClosed) connection?.close();
      else if (connection?.isBroken === false) this.#idle.push(connection);
    }
  }
}
