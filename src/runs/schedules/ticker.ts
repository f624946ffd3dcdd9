// Fires ticks. Every instance does the same: one claims a tick by compare-and-set, and any may then start its run,
// since all starts with one key make one run. So a tick is neither repeated nor lost, wherever an instance dies.
import { sharedNow } from '../../base/clock.ts';
import { parseExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import { type Reason, reasonOf } from '../../base/reasons.ts';
import type { Caller } from '../../core/caller.ts';
import { CallContext } from '../../core/context.ts';
import type { RunStatus } from '../../core/run-summary.ts';
import { StoreFailure, type Table } from '../../store/store.ts';
import { hasEnded, isoTime } from '../format.ts';
import type { RunService } from '../service.ts';
import { nextTick, type Rhythm } from './cron.ts';
import { isFirstChoice } from './first-choice.ts';
import { isPaused, type Schedule, tickKey, withLastStatus, withOutcome } from './format.ts';
import { freeIfStranded } from './stranded.ts';

/** Timers stand still while the machine sleeps, and do not follow a clock that is set. */
const MAX_WAIT_MS = 60_000;
const RETRY_MS = 1000;
/** An instance that is not the first choice for a tick leaves it this long to the others. */
const GRACE_MS = 2000;
/** A run that has been told to stop has ended after about this long. */
const STOPPING_MS = 200;
/** A run that succeeds is kept for this many intervals, or frequent ticks would use up their credential's disk. */
const KEPT_INTERVALS = 1440;

function keepMsOf(rhythm: Rhythm): number {
  const next = nextTick(rhythm, sharedNow());
  return KEPT_INTERVALS * (nextTick(rhythm, next) - next);
}

interface TickerParts {
  table: Table<Schedule>;
  runs: RunService;
  /** Gives `undefined` for a schedule that is gone, and no caller for one that this instance must not fire. */
  find(name: string): Promise<{ schedule: Schedule; caller?: Caller } | undefined>;
  statusOf(run: string | undefined): Promise<RunStatus | undefined>;
}

export class Ticker {
  readonly #parts: TickerParts;
  readonly #timers: Map<string, NodeJS.Timeout> = new Map();
  /** The last look at each schedule, which the next waits for. */
  readonly #looks: Map<string, Promise<void>> = new Map();
  /** So that a lasting problem is logged once. */
  readonly #problems: Map<string, string> = new Map();
  #isClosed = false;

  constructor(parts: TickerParts) {
    this.#parts = parts;
  }

  /** Does what is due for a schedule, and looks again when more will be. */
  look(name: string): void {
    const done = Promise.resolve(this.#looks.get(name)).then(async () => {
      clearTimeout(this.#timers.get(name));
      this.#timers.delete(name);
      const waitMs = this.#isClosed
        ? undefined
        : await this.#step(name).catch((error: Error) => this.#fail(name, error));
      if (waitMs !== undefined) {
        this.#timers.set(name, setTimeout(() => this.look(name), Math.min(waitMs, MAX_WAIT_MS)).unref());
      }
      if (this.#looks.get(name) === done) this.#looks.delete(name);
    });
    this.#looks.set(name, done);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#looks.values());
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  /** Gives the time until the next step. */
  async #step(name: string): Promise<number | undefined> {
    const { schedule, caller } = (await this.#parts.find(name)) ?? {};
    if (schedule === undefined) this.#problems.delete(name);
    if (schedule === undefined) return undefined;
    if (caller === undefined || (isPaused(schedule) && !schedule.pending)) return MAX_WAIT_MS;
    const { credentials, place } = this.#parts.runs;
    const now = sharedNow();
    const doneMs = Date.parse(schedule.done_until);
    const tick = schedule.pending ? Math.min(doneMs, now) : nextTick(schedule, doneMs);
    const dueAt = isFirstChoice(schedule, this.#parts.runs, caller) ? tick : tick + GRACE_MS;
    if (dueAt > now) return dueAt - now;
    if (schedule.pending) return this.#start(name, schedule, caller);
    const status = await this.#parts.statusOf(schedule.last_run);
    if (schedule.declared && status && !hasEnded({ status })) {
      if (await freeIfStranded(schedule.last_run as string, this.#parts.runs, caller)) return STOPPING_MS;
    }
    const outcome =
      status && !hasEnded({ status })
        ? {
            note: `The tick of ${isoTime(tick)} was skipped, because ${schedule.last_run} had not ended. See what it waits for.`,
            outcomes: withOutcome(schedule, { at: isoTime(now), status: 'skipped' }),
          }
        : { pending: tickKey(name, tick), outcomes: withLastStatus(schedule, status) };
    const claimant = schedule.declared && { credential: credentials.describe(caller), place };
    // All the ticks that were missed count as this one.
    const isOwn = await this.#change(name, schedule, { ...outcome, ...claimant, done_until: isoTime(now) });
    // A run that waits for days must not fill the history with a record for each tick.
    const isNews = isOwn && schedule.outcomes?.[0]?.status !== 'skipped';
    if (isNews && outcome.note) this.#report(schedule, caller, 'limit', outcome.note);
    return 0;
  }

  async #start(name: string, schedule: Schedule, caller: Caller): Promise<number> {
    const { id, tool, pending, done_until } = schedule;
    const request = {
      tool,
      arguments: parseExact(schedule.arguments) as JsonObject,
      schedule: id,
      key: pending,
      root: schedule.declared ? undefined : schedule.place.root,
      keepMs: keepMsOf(schedule),
    };
    let outcome: Partial<Schedule>;
    let reason: Reason | undefined;
    try {
      const { run } = await this.#parts.runs.start(request, new CallContext(caller));
      outcome = { last_run: run, note: undefined, outcomes: withOutcome(schedule, { at: done_until, run }) };
      this.#problems.delete(name);
    } catch (error) {
      if (error instanceof StoreFailure) throw error;
      // Another instance may have the tool.
      if (Math.abs(sharedNow() - Date.parse(done_until)) < GRACE_MS) return RETRY_MS;
      this.#fail(name, error as Error);
      reason = reasonOf(error) ?? 'unavailable';
      outcome = {
        note: `At ${done_until}, a tick started no run. ${(error as Error).message}`,
        outcomes: withOutcome(schedule, { at: done_until, status: 'not started' }),
      };
    }
    const isOwn = await this.#change(name, schedule, { ...outcome, pending: undefined });
    if (isOwn && reason) this.#report(schedule, caller, reason, outcome.note as string);
    return 0;
  }

  /** Changes nothing, and gives false, if another instance has dealt with a later tick, or the schedule is gone. */
  async #change(name: string, { done_until }: Schedule, changes: Partial<Schedule>): Promise<boolean> {
    const written = await this.#parts.table.update(name, (now) =>
      now?.done_until === done_until ? { ...now, ...changes } : undefined,
    );
    return written !== undefined;
  }

  #report({ id }: Schedule, caller: Caller, reason: Reason, note: string): void {
    void this.#parts.runs.pipeline.report({ caller, tool: '(schedule)', reason, message: `${id}: ${note}` });
  }

  #fail(name: string, error: Error): number {
    if (this.#problems.get(name) !== error.message)
      log('warning', `the schedule ${name.split('@')[0]} did not fire: ${error.message}`);
    this.#problems.set(name, error.message);
    return error instanceof StoreFailure && error.kind === 'damaged' ? MAX_WAIT_MS : RETRY_MS;
  }
}
