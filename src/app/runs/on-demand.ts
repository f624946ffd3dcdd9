import { Listeners } from '../../base/listeners.ts';
import { logBug } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import type { RunService } from '../stored-runs/service.ts';
import type { RunParts } from './open.ts';

/** Loads the code of runs when one exists or is asked for. */
export class RunsOnDemand {
  /** Set once it is loaded. */
  service: RunService | undefined;
  readonly firstUse: Listeners<[RunService]> = new Listeners();
  readonly #parts: () => RunParts;
  #opening: Promise<RunService> | undefined;
  #takesUp = false;
  #stopFollowing: (() => void) | undefined;
  #isClosed = false;

  constructor(parts: () => RunParts) {
    this.#parts = parts;
  }

  readonly open = (): Promise<RunService> => {
    this.#opening ??= this.#open().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  };

  /** From now on, the runs that are started here go on here, as do the stored ones once they are found. */
  takeUp(): void {
    this.#takesUp = true;
    this.service?.scheduler.takeUp();
  }

  /** Looks for stored runs, now and whenever another process stores one. */
  watch(): void {
    if (this.#stopFollowing || this.#isClosed) return;
    const runs = this.#parts().store.table('runs', (json) => json);
    const openIfAny = async (): Promise<unknown> =>
      this.service || this.#isClosed || (await runs.isEmpty()) || this.open();
    this.#stopFollowing = runs.follow(() => void openIfAny().catch(logBug));
    openIfAny().catch(logBug);
  }

  async close(limitMs: number): Promise<void> {
    this.#isClosed = true;
    this.#stopFollowing?.();
    await this.#opening?.catch(() => {});
    await this.service?.close(limitMs);
  }

  async #open(): Promise<RunService> {
    if (this.#isClosed) throw new UserError('Pinion is closing. Try again once it has started.');
    const service = await (await import('./open.ts')).openRuns(this.#parts());
    this.service = service;
    this.firstUse.emit(service);
    if (this.#takesUp && !this.#isClosed) service.scheduler.takeUp();
    return service;
  }
}
