// What tools, the commands, the config file and the library can do with schedules.
import { firstHashOf, isExpired, type StoredToken, tokensIn } from '../../auth/tokens.ts';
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
import { isoTime, RUNS, readRun } from '../format.ts';
import type { RunService } from '../service.ts';
import { whyInvalid } from './check.ts';
import { SCHEDULES } from './collection.ts';
import { nextTick } from './cron.ts';
import { DeclaredSchedules, isDeclaredName } from './declared.ts';
import { type Definition, MAX_SCHEDULES, readDefinition } from './definition.ts';
import { newSchedule, readSchedule, type Schedule } from './format.ts';
import type { ScheduleSummary } from './summary.ts';
import { Ticker } from './ticker.ts';

/** A stored token's name, and the start of its hash, which begin the id of its OAuth clients too. */
const OF_TOKEN = /^([\w.@-]+)#([\da-f]{8})(?:\/|$)/;
const READ_AGAIN_MS = 30_000;
/** A tick that is this late has found no instance to fire it. */
const LATE_MS = 10_000;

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
  if (tick > Date.now() - LATE_MS) return undefined;
  const needs = kind === 'local' ? 'an up-to-date Pinion serves' : `pinion serve runs, and knows the credential ${id}`;
  return `No tick has fired since ${isoTime(tick)} was due. It fires only while ${needs}.`;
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
    this.#declared.set(declared, parts.runs.place.config ? performance.timeOrigin : Date.now());
  }

  declare(definitions: Definition[]): void {
    this.#declared.set(definitions, Date.now());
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
    const definition = readDefinition(entry);
    const { id } = definition;
    const tool = await this.#parts.pipeline.describeTool(definition.tool, context);
    refuseIfHidden(tool);
    const problem = whyInvalid(tool, definition);
    if (problem) throw new UserError(problem);
    const schedule = newSchedule(definition, this.#parts.runs, context.caller);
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

  /** `damaged` has a sentence for each record that cannot be read. */
  async list(context: CallContext): Promise<{ schedules: ScheduleSummary[]; damaged: string[] }> {
    const declared = new Map(await this.#declared.all());
    const found = new Map<string, Schedule | undefined>();
    const damaged: string[] = [];
    for await (const [name, record] of this.#table.scan()) {
      if (record instanceof StoreFailure) damaged.push(record.message);
      else if (record.declared ? declared.has(name) : (await this.#standing(name, record)) !== 'revoked') {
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
    if (/^[\w.-]{1,64}$/.test(id) && (await this.#table.remove(id))) return;
    if (this.#declared.has(id)) {
      throw new UserError(`The schedule ${id} is declared under "schedules" in the settings. Take it out there.`);
    }
    throw new UserError(`There is no schedule named ${id.slice(0, 64)}. See the list of schedules.`);
  }

  close(): Promise<void> {
    this.#stopFollowing?.();
    this.#stopFollowing = undefined;
    return this.#ticker.close();
  }

  async #summary(schedule: Schedule): Promise<ScheduleSummary> {
    const { id, cron, timezone, tool, credential, declared, last_run } = schedule;
    const next = nextTick(schedule, Math.max(Date.now(), Date.parse(schedule.done_until)));
    return {
      id,
      cron,
      timezone,
      tool,
      arguments: parseExact(schedule.arguments) as JsonObject,
      caller: credential.id,
      declared,
      next_tick: next === Infinity ? undefined : isoTime(next),
      last_run,
      last_status: await this.#statusOf(last_run),
      note: this.#whyIdle(schedule) ?? whyLate(schedule) ?? schedule.note,
    };
  }

  #whyIdle({ id, declared, place }: Schedule): string | undefined {
    if (declared) return undefined;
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
