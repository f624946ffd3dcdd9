import { Listeners } from '../../base/listeners.ts';
import { logBug } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { SCHEDULES } from '../../runs/schedules/collection.ts';
import type { Definition } from '../../runs/schedules/definition.ts';
import type { Schedules } from '../../runs/schedules/schedules.ts';
import type { RunService } from '../../runs/service.ts';
import { StoreFailure } from '../../store/store.ts';
import type { RunParts } from './open.ts';

const RETRY_MS = 1000;

/** Loads the code of runs, and of schedules, when one exists or is asked for. */
export class RunsOnDemand {
  /** Set once it is loaded. */
  service: RunService | undefined;
  readonly firstUse: Listeners<[RunService]> = new Listeners();
  readonly #parts: () => RunParts;
  #opening: Promise<RunService> | undefined;
  #schedules: Schedules | undefined;
  #declared: Definition[] = [];
  #takesUp = false;
  #stopFollowing: (() => void)[] | undefined;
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

  async openSchedules(): Promise<Schedules> {
    const [runs, { Schedules }] = await Promise.all([this.open(), import('../../runs/schedules/schedules.ts')]);
    this.#schedules ??= new Schedules({ ...this.#parts(), runs }, this.#declared);
    if (this.#takesUp && !this.#isClosed) this.#schedules.takeUp();
    return this.#schedules;
  }

  /** Takes the schedules of the config file, or of a program's options. */
  declare(definitions: Definition[]): void {
    this.#declared = definitions;
    this.#schedules?.declare(definitions);
    if (this.#stopFollowing && definitions.length > 0) this.#persist(() => this.openSchedules());
  }

  /** From now on, the runs that are started here go on here, as do the stored ones once they are found. */
  takeUp(): void {
    this.#takesUp = true;
    this.service?.scheduler.takeUp();
  }

  /** Looks for stored runs and schedules, now and whenever another process stores one. */
  watch(): void {
    if (this.#stopFollowing || this.#isClosed) return;
    this.#stopFollowing = [
      this.#openOnceUsed('runs', () => this.service, this.open),
      this.#openOnceUsed(
        SCHEDULES,
        () => this.#schedules,
        () => this.openSchedules(),
      ),
    ];
    if (this.#declared.length > 0) this.#persist(() => this.openSchedules());
  }

  async close(limitMs: number): Promise<void> {
    this.#isClosed = true;
    for (const stop of this.#stopFollowing ?? []) stop();
    await this.#opening?.catch(() => {});
    await this.#schedules?.close();
    await this.service?.close(limitMs);
  }

  #openOnceUsed(collection: string, opened: () => unknown, open: () => Promise<unknown>): () => void {
    const table = this.#parts().store.table(collection, (json) => json);
    const openIfAny = async (): Promise<unknown> => opened() || (await table.isEmpty()) || this.#isClosed || open();
    this.#persist(openIfAny);
    return table.follow(() => this.#persist(openIfAny));
  }

  /** Nobody waits for this work, so it is done again until the database answers. */
  #persist(work: () => Promise<unknown>): void {
    if (this.#isClosed) return;
    work().catch((error: unknown) => {
      if (error instanceof StoreFailure && error.kind === 'away')
        setTimeout(() => this.#persist(work), RETRY_MS).unref();
      else if (!this.#isClosed) logBug(error);
    });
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
