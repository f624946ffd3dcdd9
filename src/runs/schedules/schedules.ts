// What tools, the commands, the config file and the library can do with schedules.
import { hashOf, isExpired, type StoredToken, tokensIn } from '../../auth/tokens.ts';
import { parseExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { Lock } from '../../base/lock.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { refuseIfHidden } from '../../core/authorise.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { type Mirror, type Store, StoreFailure, type Table } from '../../store/store.ts';
import type { Standing, StoredCredential } from '../credentials.ts';
import { isoTime, type Place } from '../format.ts';
import type { RunService } from '../service.ts';
import { whyInvalid } from './check.ts';
import { SCHEDULES } from './collection.ts';
import { nextTick } from './cron.ts';
import { type Definition, MAX_SCHEDULES, readDefinition } from './definition.ts';
import { readSchedule, type Schedule } from './format.ts';
import type { ScheduleSummary } from './summary.ts';
import { Ticker } from './ticker.ts';

/** A stored token's name, and the start of its hash, which begin the id of its OAuth clients too. */
const OF_TOKEN = /^([\w.@-]+)#([\da-f]{8})(?:\/|$)/;

interface ScheduleParts {
  store: Store;
  runs: RunService;
  pipeline: Pipeline;
  /** Whom the config file's schedules run as. */
  localCaller: Caller;
}

function whereItFires({ program, config, root }: Place): string {
  const where = config ? `${program}, with the config file ${config}` : 'a program that uses the library';
  return `It fires only in ${where}${root && ` and the shell in ${root}`}.`;
}

export class Schedules {
  readonly #parts: ScheduleParts;
  readonly #table: Table<Schedule>;
  readonly #tokens: Mirror<StoredToken>;
  readonly #ticker: Ticker;
  readonly #additions: Lock = new Lock();
  /** By the name of their records, which only keep their state. Config files may share a store, and ids. */
  #declared: Map<string, Definition> = new Map();
  /** The declared schedules whose records may still have an earlier definition. */
  #unstored: Set<string> = new Set();
  #stopFollowing: (() => void) | undefined;

  constructor(parts: ScheduleParts, declared: Definition[]) {
    this.#parts = parts;
    this.#table = parts.store.table(SCHEDULES, readSchedule);
    this.#tokens = tokensIn(parts.store);
    this.#ticker = new Ticker({ table: this.#table, runs: parts.runs, find: (name) => this.#find(name) });
    this.declare(declared);
  }

  declare(definitions: Definition[]): void {
    this.#declared = new Map(definitions.map((definition) => [this.#declaredName(definition.id), definition]));
    this.#unstored = new Set(this.#declared.keys());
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
    const schedule = this.#fresh(definition, context.caller);
    await this.#additions.run(async () => {
      let count = 0;
      for await (const [name] of this.#parts.store.table(SCHEDULES, Boolean).scan()) if (!name.includes('@')) count++;
      if (count >= MAX_SCHEDULES)
        throw new UserError(`There are ${MAX_SCHEDULES} schedules, which is the limit. Remove one.`);
      // Looking for a schedule removes it if its credential has ended.
      const isTaken = this.#declared.has(this.#declaredName(id)) || (await this.#find(id));
      if (isTaken || !(await this.#table.create(id, schedule))) {
        throw new UserError(`There is already a schedule named ${id}. Remove it, or choose another name.`);
      }
    });
    if (this.#stopFollowing) this.#ticker.look(id);
    return this.#summary(schedule);
  }

  /** `damaged` has a sentence for each record that cannot be read. */
  async list(context: CallContext): Promise<{ schedules: ScheduleSummary[]; damaged: string[] }> {
    const found = new Map<string, Schedule>();
    const damaged: string[] = [];
    for await (const [name, record] of this.#table.scan()) {
      if (record instanceof StoreFailure) damaged.push(record.message);
      else if (record.declared ? this.#declared.has(name) : (await this.#standing(name, record)) !== 'revoked') {
        context.hold(4 * record.arguments.length);
        found.set(name, record);
      }
    }
    for (const [name, definition] of this.#declared) found.set(name, this.#redefined(definition, found.get(name)));
    const schedules = [...found.values()].map((schedule) => this.#summary(schedule));
    return { schedules: schedules.sort((one, other) => (one.id < other.id ? -1 : 1)), damaged };
  }

  async remove(id: string): Promise<void> {
    if (/^[\w.-]{1,64}$/.test(id) && (await this.#table.remove(id))) return;
    if (this.#declared.has(this.#declaredName(id))) {
      throw new UserError(`The schedule ${id} is declared under "schedules" in the settings. Take it out there.`);
    }
    throw new UserError(`There is no schedule named ${id.slice(0, 64)}. See the list of schedules.`);
  }

  close(): Promise<void> {
    this.#stopFollowing?.();
    return this.#ticker.close();
  }

  #declaredName(id: string): string {
    const { program, config } = this.#parts.runs.place;
    return `${id}@${hashOf(`${program} ${config}`).slice(0, 12)}`;
  }

  #fresh(definition: Definition, caller: Caller): Schedule {
    const { credentials, place } = this.#parts.runs;
    return {
      format: 1,
      ...definition,
      credential: credentials.describe(caller),
      place,
      done_until: isoTime(Date.now()),
    };
  }

  /** A schedule whose times have changed has missed none of its new ticks. */
  #redefined(definition: Definition, old: Schedule | undefined): Schedule {
    const fresh = this.#fresh(definition, this.#parts.localCaller);
    const keepsTimes = old?.cron === definition.cron && old.timezone === definition.timezone;
    return { ...old, ...fresh, declared: true, done_until: keepsTimes ? old.done_until : fresh.done_until };
  }

  #summary(schedule: Schedule): ScheduleSummary {
    const { id, cron, timezone, tool, credential, declared, place, last_run, note } = schedule;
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
      note: note ?? (this.#parts.runs.isHere(place) ? undefined : whereItFires(place)),
    };
  }

  /** With `prunes`, deletes the state of schedules that have left this config file. */
  #lookAtAll(prunes: boolean): void {
    const lookAtStored = async (): Promise<void> => {
      for await (const [name] of this.#table.scan()) {
        const hasLeft = name.endsWith(this.#declaredName('')) && !this.#declared.has(name);
        if (hasLeft && prunes) await this.#table.remove(name);
        else this.#ticker.look(name);
      }
    };
    for (const name of this.#declared.keys()) this.#ticker.look(name);
    lookAtStored().catch(({ message }: Error) => log('warning', `the schedules were not read: ${message}`));
  }

  async #find(name: string): Promise<{ schedule: Schedule; caller?: Caller } | undefined> {
    const schedule = await this.#table.get(name);
    const definition = this.#declared.get(name);
    if (definition) {
      const caller = this.#parts.localCaller;
      const unstored = this.#unstored;
      if (schedule && !unstored.has(name)) return { schedule: { ...schedule, ...definition }, caller };
      const stored = await this.#table.update(name, (old) => this.#redefined(definition, old));
      unstored.delete(name);
      return { schedule: stored as Schedule, caller };
    }
    if (schedule === undefined || schedule.declared) return undefined;
    const standing = await this.#standing(name, schedule);
    if (standing === 'revoked') return undefined;
    return { schedule, caller: standing === 'elsewhere' ? undefined : standing };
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
    return token?.sha256.startsWith(hash) && !isExpired(token) ? undefined : 'revoked';
  }
}
