// What tools, the commands, the config file and the library can do with schedules.

import { setTimeout as sleep } from 'node:timers/promises';
import { firstHashOf, isExpired, type StoredToken, tokensIn } from '../../auth/tokens.ts';
import { sharedNow } from '../../base/clock.ts';
import { parseExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { Lock } from '../../base/lock.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { refuseIfHidden } from '../../core/authorise.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { RunStatus } from '../../core/run-summary.ts';
import { type Mirror, type Store, StoreFailure, type Table } from '../../store/store.ts';
import type { Standing, StoredCredential } from '../credentials.ts';
import { hasEnded, isoTime, RUNS, readRun } from '../format.ts';
import type { RunService } from '../service.ts';
import { whyInvalid } from './check.ts';
import { SCHEDULES } from './collection.ts';
import { nextTick } from './cron.ts';
import { DeclaredSchedules, isDeclaredName } from './declared.ts';
import { type Definition, MAX_SCHEDULES, readDefinition } from './definition.ts';
import { isPaused, newSchedule, readSchedule, type Schedule, tickKey, withLastStatus } from './format.ts';
import type { ScheduleSummary } from './summary.ts';
import { Ticker } from './ticker.ts';

/** A stored token's name, and the start of its hash, which begin the id of its OAuth clients too. */
const OF_TOKEN = /^([\w.@-]+)#([\da-f]{8})(?:\/|$)/;
const READ_AGAIN_MS = 30_000;
/** A tick that is this late has found no instance to fire it. */
const LATE_MS = 10_000;
/** How long `runNow` waits for some instance to start the run, and how often it looks. */
const START_MS = 4000;
const START_POLL_MS = 50;
const STORED_ID = /^[\w.-]{1,64}$/;

const notFound = (id: string): UserError =>
  new UserError(`There is no schedule named ${id.slice(0, 64)}. See the list of schedules.`);

interface ScheduleParts {
  store: Store;
  runs: RunService;
  pipeline: Pipeline;
  /** Whom the config file's schedules run as. */
  localCaller: Caller;
}

function whyLate(schedule: Schedule): string | undefined {
  const { kind, id } = schedule.credential;
  const tick = nextTick(schedule, Date.parse(schedule.done_until));
  if (isPaused(schedule) || tick > sharedNow() - LATE_MS) return undefined;
  const needs = kind === 'local' ? 'an up-to-date Pinion serves' : `pinion serve runs, and knows the credential ${id}`;
  const file = schedule.place.digest ? ', with the config file that it was added with (none, if it had none)' : '';
  return `No tick has fired since ${isoTime(tick)} was due. It fires only while ${needs}${file}.`;
}

export class Schedules {
  readonly #parts: ScheduleParts;
  readonly #table: Table<Schedule>;
  readonly #tokens: Mirror<StoredToken>;
  readonly #ticker: Ticker;
  readonly #additions: Lock = new Lock();
  readonly #declared: DeclaredSchedules;
  #stopFollowing: (() => void) | undefined;

  constructor(parts: ScheduleParts, declared: Definition[]) {
    this.#parts = parts;
    this.#table = parts.store.table(SCHEDULES, readSchedule);
    this.#tokens = tokensIn(parts.store);
    this.#declared = new DeclaredSchedules(this.#table, parts.runs, parts.localCaller);
    this.#ticker = new Ticker({
      table: this.#table,
      runs: parts.runs,
      find: (name) => this.#find(name),
      statusOf: (run) => this.#statusOf(run),
    });
    // A config file is read at the start, which may be long before this code is first needed.
    this.#declared.set(declared, parts.runs.place.config ? sharedNow() - performance.now() : sharedNow());
  }

  declare(definitions: Definition[]): void {
    this.#declared.set(definitions, sharedNow());
    if (this.#stopFollowing) this.#lookAtAll(true);
  }

  /** From now on, this instance fires the ticks that it can. */
  takeUp(): void {
    if (this.#stopFollowing) return;
    this.#stopFollowing = this.#table.follow((names) => {
      if (names === undefined) this.#lookAtAll(false);
      for (const name of names ?? []) this.#ticker.look(name);
    });
    this.#lookAtAll(true);
  }

  async add(entry: unknown, context: CallContext): Promise<ScheduleSummary> {
    const schedule = await this.#checked(entry, context);
    const { id } = schedule;
    await this.#additions.run(async () => {
      let count = 0;
      for await (const [name] of this.#parts.store.table(SCHEDULES, Boolean).scan()) if (!isDeclaredName(name)) count++;
      if (count >= MAX_SCHEDULES)
        throw new UserError(`There are ${MAX_SCHEDULES} schedules, which is the limit. Remove one.`);
      // Looking for a schedule removes it if its credential has ended.
      const isTaken = this.#declared.has(id) || (await this.#find(id));
      if (isTaken || !(await this.#table.create(id, schedule))) {
        throw new UserError(`There is already a schedule named ${id}. Remove it, or choose another name.`);
      }
    });
    if (this.#stopFollowing) this.#ticker.look(id);
    return this.#summary(schedule);
  }

  /** Keeps the schedule's pause and its outcomes. From now on it runs as the caller, who has chosen its call. */
  async replace(entry: unknown, context: CallContext): Promise<void> {
    const { format: _format, ...changes } = await this.#checked(entry, context);
    if (!(await this.#find(changes.id))) throw notFound(changes.id);
    await this.#steer(changes.id, { ...changes, note: undefined });
  }

  /** `damaged` has a sentence for each record that cannot be read. */
  async list(context: CallContext): Promise<{ schedules: ScheduleSummary[]; damaged: string[] }> {
    const declared = new Map(await this.#declared.all());
    const found = new Map<string, Schedule | undefined>();
    const damaged: string[] = [];
    // An operator's machine may lack the servers' config file.
    const isShared = this.#parts.store.spansMachines;
    for await (const [name, record] of this.#table.scan()) {
      if (record instanceof StoreFailure) damaged.push(record.message);
      else if (record.declared ? isShared || declared.has(name) : (await this.#standing(name, record)) !== 'revoked') {
        context.hold(4 * record.arguments.length);
        found.set(name, record);
      }
    }
    for (const [name, definition] of declared) found.set(name, this.#declared.current(definition, found.get(name)));
    const schedules: ScheduleSummary[] = [];
    for (const schedule of found.values()) {
      if (schedule) schedules.push(await this.#summary(schedule));
      await context.yield();
    }
    return { schedules: schedules.sort((one, other) => (one.id < other.id ? -1 : 1)), damaged };
  }

  async remove(id: string): Promise<void> {
    if (STORED_ID.test(id) && (await this.#table.remove(id))) return;
    if (this.#declared.has(id)) {
      throw new UserError(`The schedule ${id} is declared under "schedules" in the settings. Take it out there.`);
    }
    throw notFound(id);
  }

  /** The ticks of a pause are not made up for. Gives a sentence that says how the schedule now stands. */
  async setPaused(id: string, pauses: boolean): Promise<string> {
    const { name, schedule } = await this.#named(id);
    const changed = isPaused(schedule) === pauses ? schedule : await this.#steer(name, { format: pauses ? 2 : 1 });
    const { next_tick } = await this.#summary(changed);
    return pauses
      ? `The schedule ${id} is paused. A run that it has started goes on.`
      : `The schedule ${id} goes on. Its next tick is at ${next_tick}.`;
  }

  /** Claims a tick, even during a pause, which any instance that can fire the schedule then starts. */
  async runNow(id: string): Promise<string> {
    const { name, schedule } = await this.#named(id);
    const status = await this.#statusOf(schedule.last_run);
    if (status && !hasEnded({ status })) {
      throw new UserError(`Nothing was started, as ${schedule.last_run} has not ended. Wait for it, or cancel it.`);
    }
    const claim = { pending: tickKey(name, sharedNow()), outcomes: withLastStatus(schedule, status) };
    // A tick that was claimed meanwhile is the run that was asked for.
    await this.#steer(name, claim, (now) => !now.pending && now.last_run === schedule.last_run);
    for (const deadline = performance.now() + START_MS; performance.now() < deadline; await sleep(START_POLL_MS)) {
      const now = await this.#table.get(name);
      if (now === undefined) throw notFound(id);
      if (now.last_run !== schedule.last_run) return `Started ${now.last_run}.`;
      if (!now.pending) throw new UserError(now.note ?? `${id} started no run. Try again.`);
    }
    return `The run of ${id} is due, and starts as soon as a Pinion that can fire the schedule serves.`;
  }

  close(): Promise<void> {
    this.#stopFollowing?.();
    this.#stopFollowing = undefined;
    return this.#ticker.close();
  }

  async #checked(entry: unknown, context: CallContext): Promise<Schedule> {
    const definition = readDefinition(entry);
    const tool = await this.#parts.pipeline.describeTool(definition.tool, context);
    refuseIfHidden(tool);
    const problem = whyInvalid(tool, definition);
    if (problem) throw new UserError(problem);
    return newSchedule(definition, this.#parts.runs, context.caller);
  }

  async #named(id: string): Promise<{ name: string; schedule: Schedule }> {
    const isDeclared = this.#declared.has(id);
    const name = isDeclared ? await this.#declared.recordOf(id) : id;
    const schedule = isDeclared ? await this.#table.get(name) : STORED_ID.test(id) && (await this.#find(id))?.schedule;
    if (!schedule) throw notFound(id);
    return { name, schedule };
  }

  /** A new `done_until` also voids the claim of a ticker that has read the record before this change. */
  async #steer(name: string, changes: Partial<Schedule>, isDue?: (now: Schedule) => boolean): Promise<Schedule> {
    const changed = await this.#table.update(name, (now) => {
      if (now === undefined || isDue?.(now) === false) return now;
      return { ...now, ...changes, done_until: isoTime(Math.max(sharedNow(), Date.parse(now.done_until) + 1)) };
    });
    if (changed === undefined) throw notFound(name.split('@')[0] as string);
    if (this.#stopFollowing) this.#ticker.look(name);
    return changed;
  }

  async #summary(schedule: Schedule): Promise<ScheduleSummary> {
    const { id, cron, timezone, tool, credential, declared, last_run } = schedule;
    const next = nextTick(schedule, Math.max(sharedNow(), Date.parse(schedule.done_until)));
    const last_status = await this.#statusOf(last_run);
    return {
      id,
      cron,
      timezone,
      tool,
      arguments: parseExact(schedule.arguments) as JsonObject,
      caller: credential.id,
      declared,
      paused: isPaused(schedule) || undefined,
      next_tick: next === Infinity || isPaused(schedule) ? undefined : isoTime(next),
      last_run,
      last_status,
      outcomes: withLastStatus(schedule, last_status),
      note: this.#whyIdle(schedule) ?? whyLate(schedule) ?? schedule.note,
    };
  }

  #whyIdle({ id, declared, place }: Schedule): string | undefined {
    if (declared)
      return this.#declared.has(id) ? undefined : `It is declared in ${place.config}. Manage it with that file.`;
    if (this.#parts.runs.isHere(place)) {
      return this.#declared.has(id)
        ? 'The declared schedule with its id fires in its place. Remove this one.'
        : undefined;
    }
    const { program, config, root } = place;
    const where = config ? `while ${program} serves with --config ${config}` : 'in a program that uses the library';
    return `It fires only ${where}${root && `, with the shell in ${root}`}.`;
  }

  /** A run whose record is damaged cannot go on. */
  async #statusOf(run: string | undefined): Promise<RunStatus | undefined> {
    try {
      return run === undefined ? undefined : (await this.#parts.store.table(RUNS, readRun).get(run))?.status;
    } catch (error) {
      if (error instanceof StoreFailure && error.kind === 'damaged') return 'failed';
      throw error;
    }
  }

  /** With `prunes`, deletes the state of schedules that have left this config file. */
  #lookAtAll(prunes: boolean): void {
    const look = async (): Promise<void> => {
      for (const [name] of await this.#declared.all()) this.#ticker.look(name);
      for await (const [name, record] of this.#table.scan()) {
        if (prunes && (await this.#declared.hasLeft(name, record))) await this.#table.remove(name);
        else this.#ticker.look(name);
      }
    };
    look().catch(({ message }: Error) => {
      log('warning', `the schedules cannot be read for now: ${message}`);
      setTimeout(() => this.#stopFollowing && this.#lookAtAll(prunes), READ_AGAIN_MS).unref();
    });
  }

  async #find(name: string): Promise<{ schedule: Schedule; caller?: Caller } | undefined> {
    if (isDeclaredName(name)) return this.#declared.find(name);
    const schedule = await this.#table.get(name);
    if (schedule === undefined) return undefined;
    const standing = await this.#standing(name, schedule);
    if (standing === 'revoked') return undefined;
    return { schedule, caller: standing === 'elsewhere' || this.#declared.has(name) ? undefined : standing };
  }

  /** Removes the schedule if its credential has ended. */
  async #standing(name: string, { credential, place }: Schedule): Promise<Standing> {
    const { runs } = this.#parts;
    const standing =
      (await this.#tokenStanding(credential)) ??
      (runs.isHere(place) ? await runs.credentials.callerFor(credential) : 'elsewhere');
    if (standing === 'revoked' && (await this.#table.remove(name))) {
      log('info', `the schedule ${name} has ended with its credential, ${credential.id}.`);
    }
    return standing;
  }

  /** Any instance can tell that a stored token is gone. One that cannot be read for now has not been revoked. */
  async #tokenStanding({ id }: StoredCredential): Promise<'revoked' | 'elsewhere' | undefined> {
    const [, name, hash = ''] = OF_TOKEN.exec(id) ?? [];
    if (name === undefined) return undefined;
    await this.#tokens.rescan(name);
    if (this.#tokens.damaged.has(name)) return 'elsewhere';
    const token = this.#tokens.records.get(name);
    return token && firstHashOf(token).startsWith(hash) && !isExpired(token) ? undefined : 'revoked';
  }
}
