// Decides when each stored run needs this instance: to wake it, take it over, end it, or delete it.
import { sharedNow } from '../base/clock.ts';
import { Listeners } from '../base/listeners.ts';
import { log } from '../base/log.ts';
import { instanceName } from '../base/peers.ts';
import { withTimeout } from '../base/waiting.ts';
import { StoreFailure } from '../store/store.ts';
import type { RunCredentials, Standing } from './credentials.ts';
import { hasEnded, RUN_ID, type RunRecord } from './format.ts';
import { keptMs, MAX_AWAKE } from './limits.ts';
import { inSeconds, type Slot, type Usage } from './roster.ts';
import { TickShells } from './schedules/tick-shells.ts';
import { Standings } from './standings.ts';
import { type Lease, RunWorker, verdictOn, type WorkerParts } from './worker.ts';

const TICK_MS = 500;
/** A run that is due within this time gets a timer of its own. */
const NEAR_MS = 2000;
const RETRY_MS = 2000;
/** What the runs get to store their state, once their calls have finished. */
const STORE_MS = 5000;
/** Runs under which Pinion has died this often are taken up apart, so that one does not take the others with it. */
const SUSPECT_CRASHES = 3;
const SUSPECT_GAP_MS = 1000;
/** A run that is due is left this long to the instance that has its shell. */
const HOME_FIRST_MS = 3000;
/** Room for a script, beside its journal. */
const SCRIPT_BYTES: number = 16 * 2 ** 20;

export interface SchedulerParts extends Omit<WorkerParts, 'totals' | 'tickShells' | 'onChange'> {
  credentials: RunCredentials;
  canTake(record: RunRecord): boolean;
}

export class Scheduler {
  /** Gets the id of a run that may have changed, in any instance. */
  readonly changed: Listeners<[id: string]> = new Listeners();
  /** Emits for each record that is looked at, which makes as much garbage as a call does. */
  readonly reviewed: Listeners = new Listeners();
  readonly workers: Map<string, RunWorker> = new Map();
  /** How the runs that ended here did. */
  readonly totals: WorkerParts['totals'] = { done: 0, failed: 0, cancelled: 0 };
  readonly #parts: SchedulerParts & WorkerParts;
  readonly #standings: Standings;
  /** Runs whose records must be read. */
  readonly #stale: Set<string> = new Set();
  /** An instance that does not take up stored runs attends only to these. */
  readonly #adopted: Set<string> = new Set();
  readonly #adding: Set<string> = new Set();
  /** Runs that were due, and whose lease another instance had. */
  readonly #heldElsewhere: Set<string> = new Set();
  /** Runs that were due, and have their shell in another instance. */
  readonly #leftToHome: Map<string, { lives: number; until: number }> = new Map();
  readonly #timers: Map<string, NodeJS.Timeout> = new Map();
  readonly #working: Set<Promise<void>> = new Set();
  readonly #ticks: NodeJS.Timeout;
  readonly #stopFollowing: () => void;
  #loaded: Promise<void> | undefined;
  #takesUp = false;
  #isReading = false;
  #isTicking = false;
  #isClosed = false;
  #nextSuspectAt = 0;
  #lastProblem = '';

  constructor(parts: SchedulerParts) {
    this.#parts = {
      ...parts,
      totals: this.totals,
      tickShells: new TickShells(),
      onChange: (id: string): void => this.changed.emit(id),
    };
    this.#standings = new Standings(parts.credentials, parts.roster, (id) => this.look(id));
    this.#ticks = setInterval(() => void this.#tickUnlessBusy(), TICK_MS).unref();
    this.#stopFollowing = parts.tables.records.follow((ids) => {
      if (ids) for (const id of ids) this.look(id);
      else if (this.#loaded) this.#scan().catch(this.#warn);
    });
    parts.approvals.changed.add((id) => id && this.look(id));
  }

  get takesUp(): boolean {
    return this.#takesUp;
  }

  /** Resolves once the roster has every stored run. */
  load(): Promise<void> {
    this.#loaded ??= this.#scan().catch((error: unknown) => {
      this.#loaded = undefined;
      throw error;
    });
    return this.#loaded;
  }

  /** From now on, this instance goes on with every run that it can. */
  takeUp(): void {
    if (this.#takesUp) return;
    this.#takesUp = true;
    for (const id of this.#parts.roster.slots.keys()) this.look(id);
    this.load().catch(this.#warn);
  }

  adopt(id: string): void {
    if (!this.#takesUp) this.#adopted.add(id);
    this.look(id);
  }

  /** Stores a new run, and goes on with it if this instance may. A run that another has stored is left as it is. */
  async add(id: string, record: RunRecord, header: string): Promise<void> {
    const { roster, tables, credentials, canTake } = this.#parts;
    if (this.#adding.has(id) || roster.slots.has(id)) return;
    this.#adding.add(id);
    // The run counts from here on, so that starts at the same time cannot pass a limit together.
    const slot = roster.note(id, record);
    try {
      const standing = await credentials.callerFor(record.credential);
      const log = await tables.create(id, record, header);
      const mayStart =
        this.#takesUp && !this.#isClosed && !record.home && canTake(record) && this.#hasRoom(slot, standing);
      if (log && mayStart) this.#start(id, slot, record, standing, { log, entries: [header] });
      else await log?.release();
    } catch (error) {
      // Or a second try would take the run for stored.
      roster.forget(id);
      throw error;
    } finally {
      this.#adding.delete(id);
      this.look(id);
    }
  }

  /** Reads the run's record soon, and does what is due. */
  look(id: string): void {
    if (!RUN_ID.test(id) || this.#isClosed) return;
    this.#stale.add(id);
    if (!this.#isReading) void this.#readStale();
  }

  /** Takes up no more runs, and gives the calls of those in memory time to finish. */
  async close(limitMs: number): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#ticks);
    this.#stopFollowing();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    await Promise.all(Array.from(this.workers.values(), (worker) => worker.drain(limitMs)));
    await withTimeout(Promise.all(this.#working), STORE_MS, undefined);
  }

  async #scan(): Promise<void> {
    for await (const [id, record] of this.#parts.tables.records.scan()) {
      if (this.#isClosed) return;
      if (record instanceof StoreFailure) this.#failed(id, record);
      // A run that has been read since the scan began has a newer record.
      else if (this.#parts.roster.slots.has(id)) this.look(id);
      else if (RUN_ID.test(id)) await this.#review(id, record).catch((error: Error) => this.#failed(id, error));
    }
  }

  async #readStale(): Promise<void> {
    this.#isReading = true;
    for (const id of this.#stale) {
      this.#stale.delete(id);
      if (this.#isClosed || this.#adding.has(id)) continue;
      try {
        const record = await this.#parts.tables.records.get(id);
        if (record) await this.#review(id, record);
        else this.#forget(id);
      } catch (error) {
        this.#failed(id, error as Error);
      }
      this.changed.emit(id);
    }
    this.#isReading = false;
  }

  async #review(id: string, record: RunRecord): Promise<void> {
    const { roster, tables, approvals, canTake } = this.#parts;
    this.reviewed.emit();
    const slot = roster.note(id, record);
    slot.dueS = inSeconds(Infinity);
    if (hasEnded(record)) this.#parts.tickShells.end(id);
    const wasHeld = this.#heldElsewhere.delete(id) && record.status === 'running';
    if (this.#leftToHome.get(id)?.lives !== record.lives) this.#leftToHome.delete(id);
    if (!this.#takesUp && !this.#adopted.has(id)) return;
    const standing = hasEnded(record) || !canTake(record) ? 'elsewhere' : await this.#standings.of(slot.holder);
    if (this.#isClosed) return;
    const worker = this.workers.get(id);
    worker?.judge(record, standing);
    const dueAt = worker ? Date.parse(record.expires_at) : this.#dueAt(id, record, standing);
    if (dueAt > sharedNow()) return this.#lookAt(id, slot, dueAt);
    if (worker) return this.#lookAt(id, slot, sharedNow() + TICK_MS);
    if (hasEnded(record)) {
      await approvals.forget(id);
      await tables.remove(id);
      return this.#forget(id);
    }
    if (wasHeld) return void this.#heldElsewhere.add(id);
    if (verdictOn(record, standing) && slot.holder.usage.awake < 2 * MAX_AWAKE)
      return this.#start(id, slot, record, standing);
    const turnAt = this.#turnAt(id, record);
    if (turnAt > sharedNow()) return this.#lookAt(id, slot, turnAt);
    if (!this.#hasRoom(slot, standing)) return void slot.holder.usage.queue.add(id);
    if (record.crashes >= SUSPECT_CRASHES) {
      if (sharedNow() < this.#nextSuspectAt)
        return this.#lookAt(id, slot, this.#nextSuspectAt + Math.random() * TICK_MS);
      this.#nextSuspectAt = sharedNow() + SUSPECT_GAP_MS;
    }
    this.#start(id, slot, record, standing);
  }

  #dueAt(id: string, record: RunRecord, standing: Standing): number {
    if (hasEnded(record)) return Date.parse(record.updated_at) + keptMs(record, this.#parts.limits);
    if (verdictOn(record, standing)) return 0;
    if (standing === 'elsewhere') return Date.parse(record.expires_at);
    return record.wake_at === undefined || this.#parts.approvals.isAnswered(id) ? 0 : Date.parse(record.wake_at);
  }

  /** Counts from when this instance found the run due, since an approval or the database's return wakes all at once. */
  #turnAt(id: string, { home, lives }: RunRecord): number {
    if (home === undefined || home === instanceName()) return 0;
    const left = this.#leftToHome.get(id) ?? { lives, until: sharedNow() + HOME_FIRST_MS };
    this.#leftToHome.set(id, left);
    return left.until;
  }

  #lookAt(id: string, slot: Slot, time: number): void {
    const waitMs = time - sharedNow();
    if (waitMs > NEAR_MS) {
      slot.dueS = inSeconds(time);
      return;
    }
    clearTimeout(this.#timers.get(id));
    const look = (): void => {
      this.#timers.delete(id);
      this.look(id);
    };
    this.#timers.set(id, setTimeout(look, waitMs).unref());
  }

  /** The first run of a credential is always let in, or one with a large journal would wait for ever. */
  #hasRoom({ holder: { usage }, bytes }: Slot, standing: Standing): boolean {
    if (typeof standing === 'string' || usage.awake >= MAX_AWAKE) return false;
    return usage.awake === 0 || standing.account.hasRoom(SCRIPT_BYTES + 2 * bytes);
  }

  #start(id: string, slot: Slot, record: RunRecord, standing: Standing, lease?: Lease): void {
    const { usage } = slot.holder;
    const worker = new RunWorker(id, slot, this.#parts);
    this.workers.set(id, worker);
    usage.queue.delete(id);
    usage.awake++;
    this.#lookAt(id, slot, Date.parse(record.expires_at));
    const end = (): void => {
      this.workers.delete(id);
      this.#working.delete(working);
      usage.awake--;
      this.#admitNext(usage);
    };
    const working: Promise<void> = worker
      .work(record, standing, lease)
      .finally(end)
      .then(
        (hadLease) => {
          if (hadLease) this.look(id);
          else this.#heldElsewhere.add(id);
        },
        (error: Error) => this.#failed(id, error),
      );
    this.#working.add(working);
  }

  #admitNext({ queue, awake }: Usage): void {
    let room = MAX_AWAKE - awake;
    for (const id of queue) {
      if (room-- <= 0) return;
      queue.delete(id);
      this.look(id);
    }
  }

  /** A store that does not answer must not have ticks pile up. */
  async #tickUnlessBusy(): Promise<void> {
    if (this.#isTicking) return;
    this.#isTicking = true;
    await this.#tick().catch(this.#warn);
    this.#isTicking = false;
  }

  async #tick(): Promise<void> {
    const { roster, tables } = this.#parts;
    if (!this.#takesUp && this.#adopted.size === 0) return;
    if (this.#takesUp) this.load().catch(this.#warn);
    for (const holder of roster.holders.values()) {
      if (holder.unfinished === 0) holder.standing = undefined;
      if (holder.standing === undefined) continue;
      await this.#standings.recheck(holder).catch(this.#warn);
      this.#admitNext(holder.usage);
    }
    const soonS = inSeconds(sharedNow() + TICK_MS);
    // Not `for…of`, which makes garbage for each of what may be 100,000 entries.
    roster.slots.forEach(({ dueS }, id) => {
      if (dueS <= soonS) this.look(id);
    });
    if (this.#heldElsewhere.size === 0) return;
    for (const id of await tables.journals.unheld([...this.#heldElsewhere])) {
      this.#heldElsewhere.delete(id);
      this.look(id);
    }
  }

  #forget(id: string): void {
    this.workers.get(id)?.execution?.leave();
    this.#parts.roster.forget(id);
    this.#parts.tickShells.end(id);
    this.#adopted.delete(id);
    this.#heldElsewhere.delete(id);
    this.#leftToHome.delete(id);
  }

  /** A damaged record is left as it is. Any other failure may pass. */
  #failed(id: string, error: Error): void {
    const kind = error instanceof StoreFailure ? error.kind : undefined;
    if (kind === 'lost') log('warning', `${id} was taken over by another instance, so this one has let go of it.`);
    else this.#warn(error);
    const slot = this.#parts.roster.slots.get(id);
    if (kind === 'damaged') this.#forget(id);
    else if (slot) slot.dueS = inSeconds(sharedNow() + RETRY_MS);
    else setTimeout(() => this.look(id), RETRY_MS).unref();
  }

  readonly #warn = ({ message }: Error): void => {
    if (message !== this.#lastProblem) log('warning', `a run cannot go on for now: ${message}`);
    this.#lastProblem = message;
  };
}
