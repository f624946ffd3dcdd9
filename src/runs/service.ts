// What tools, the protocol, the commands and the library can do with runs.
import type { JsonObject } from '../base/json.ts';
import { Lifetime } from '../base/lifetime.ts';
import { UserError } from '../base/user-error.ts';
import type { Call } from '../core/call.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { Attempt, Entry } from '../core/journal/entries.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ToolResult } from '../core/result.ts';
import type { RunSummary } from '../core/run-summary.ts';
import { found, type RunRequest, type Runs, type RunView, STARTED_RUN } from '../core/runs.ts';
import type { Asking, Ruling, StoredApprovals } from '../policy/approvals.ts';
import type { ApprovalView } from '../policy/question.ts';
import type { StoredOutcome } from '../policy/stored.ts';
import { type Logs, type Store, StoreFailure } from '../store/store.ts';
import { isOwn, seesAll } from './access.ts';
import { RunApprovals } from './approvals.ts';
import { Attempts } from './attempts.ts';
import { isRevokedIn, type RunCredentials, type StoredCredential } from './credentials.ts';
import type { Execution } from './execution.ts';
import { type Header, hasEnded, type Place, RUN_ID, type RunRecord, readHeader } from './format.ts';
import { runHandlers, waitAndAsk } from './handlers.ts';
import { checkRoomForRun, type RunLimits } from './limits.ts';
import { checkRequest, newRun, SCRIPT_TOOL } from './new-run.ts';
import { isSamePath } from './real-path.ts';
import { runReply, startedReply } from './replies.ts';
import { type Holder, Roster, type Slot } from './roster.ts';
import { Scheduler } from './scheduler.ts';
import type { ShellMarks } from './shells.ts';
import { RunTables } from './tables.ts';
import type { RunHandlers } from './tools.ts';
import { damagedView, RunViews } from './views.ts';

/** How long `cancel` waits for the instance that has the run to stop it. */
const CANCEL_MS = 15_000;
const MAX_TIMER_MS: number = 2 ** 31 - 1;

export interface RunServiceParts {
  store: Store;
  journals: Logs;
  pipeline: Pipeline;
  credentials: RunCredentials;
  limits: RunLimits;
  place: Place;
  /** The names of the tools that the program has defined. */
  ownTools: readonly string[];
  shellsOf(caller: Caller): ShellMarks;
  /** The other instance that has the caller's shells, if one does. */
  shellHomeOf?(caller: Caller): Promise<string | undefined> | undefined;
}

/** A call that a person has approved is not asked about again when its run makes it. */
function approvalOf(context: CallContext): Header['approved'] {
  const { decision } = context as Call;
  return decision?.outcome === 'approved' ? { by: decision.by, approval: decision.approval } : undefined;
}

export class RunService implements Runs {
  readonly credentials: RunCredentials;
  readonly place: Place;
  readonly pipeline: Pipeline;
  readonly tables: RunTables;
  readonly approvals: RunApprovals;
  readonly scheduler: Scheduler;
  readonly roster: Roster = new Roster();
  readonly #parts: RunServiceParts;
  readonly #views: RunViews;
  readonly #attempts: Attempts;
  readonly #open: Lifetime = new Lifetime();
  /** The runs that this instance has stored and left to others. Waiting for one is what starts it here. */
  readonly #left: Set<string> = new Set();

  constructor(parts: RunServiceParts) {
    const { store, journals, pipeline, credentials, limits } = parts;
    const { roster, isHere, canTake } = this;
    const tables = new RunTables(store, journals);
    const approvals = new RunApprovals(store);
    this.credentials = credentials;
    this.place = parts.place;
    this.pipeline = pipeline;
    this.approvals = approvals;
    this.scheduler = new Scheduler({ tables, roster, pipeline, approvals, limits, credentials, canTake });
    this.#parts = parts;
    this.tables = tables;
    this.#attempts = new Attempts(tables, (id, { caller }) => this.#find(id, caller));
    this.#views = new RunViews({
      tables,
      roster,
      approvals,
      limits,
      credentials,
      isHere,
      workers: this.scheduler.workers,
    });
  }

  readonly isHere = ({ program, config, digest, root, tools = [] }: Place): boolean =>
    tools.every((name) => this.#parts.ownTools.includes(name)) &&
    program === this.place.program &&
    (isSamePath(config, this.place.config) || (digest !== undefined && digest === this.place.digest)) &&
    (root === '' || isSamePath(root, this.place.root));

  readonly canTake = ({ place, credential }: RunRecord): boolean =>
    this.isHere(place) && this.credentials.missingFlags(credential).length === 0;

  readonly handlers: RunHandlers = runHandlers(this);

  readonly storedApprovals: StoredApprovals = {
    list: (): ApprovalView[] => this.approvals.list(),
    settle: (id: string, outcome: StoredOutcome, by: string): Promise<boolean> =>
      this.approvals.settle(id, outcome, by),
    decide: (call: Call, asking: Asking): Promise<Ruling | undefined> | undefined =>
      this.executionOf(call)?.decide(call, asking),
  };

  /** The run that the work is part of, if any. */
  executionOf({ client }: CallContext): Execution | undefined {
    const execution = client?.run && this.scheduler.workers.get(client.run.id)?.execution;
    return execution?.client === client ? execution : undefined;
  }

  async start(
    request: RunRequest,
    context: CallContext,
    approved?: Header['approved'],
    resumed?: RunRecord,
  ): Promise<RunView> {
    const { pipeline, limits, shellsOf } = this.#parts;
    const { caller } = context;
    const call = await checkRequest(request, pipeline, context);
    // An admin who resumes another's script must not lend it more rights.
    const { credential, place } = resumed ?? {
      credential: this.credentials.describe(caller),
      place: { ...this.place, root: request.root ?? this.place.root },
    };
    const shells = request.schedule ? {} : shellsOf(caller);
    const home = request.schedule ? undefined : await this.#parts.shellHomeOf?.(caller);
    await this.scheduler.load();
    const { id, record, header } = newRun(call, { credential, place, approved, shells }, this.#parts.ownTools);
    const earlier = request.key === undefined ? undefined : await this.tables.records.get(id);
    if (earlier) return this.#views.summary(id, earlier);
    checkRoomForRun(record.bytes, this.roster.usageOf(credential.account), limits);
    await this.scheduler.add(id, { ...record, home }, header);
    if (!this.scheduler.takesUp) this.#left.add(id);
    return { ...(await this.#views.summary(id, record)), status: 'running', reason: undefined };
  }

  async background(tool: string, args: JsonObject, context: CallContext, earlier?: Attempt): Promise<ToolResult> {
    const { client, nesting } = context;
    const isTask = nesting === undefined && client?.takesTasks;
    const capabilities = isTask ? client.capabilities : undefined;
    const view = await this.start({ tool, arguments: args, capabilities, earlier }, context, approvalOf(context));
    const reply = startedReply(view, this.scheduler.takesUp);
    return isTask ? Object.assign(reply, { [STARTED_RUN]: view }) : reply;
  }

  async foreground(tool: string, args: JsonObject, context: CallContext, waitMs: number): Promise<ToolResult> {
    const { run } = await this.start({ tool, arguments: args }, context, approvalOf(context));
    const view = await waitAndAsk(this, run, context, waitMs);
    return view.result ?? runReply(view);
  }

  async get(id: string, caller: Caller): Promise<RunView | undefined> {
    try {
      const record = await this.#find(id, caller);
      return record && (await this.#views.view(id, record, record.credential.id === caller.id ? caller : undefined));
    } catch (error) {
      if (error instanceof StoreFailure && error.kind === 'damaged') return damagedView(id);
      throw error;
    }
  }

  /** `isWanted` is asked of every run, newest first. A stored status tells `running` from `waiting` only roughly. */
  async list(
    caller: Caller,
    limit: number,
    before?: string,
    isWanted?: (slot: Slot) => boolean,
  ): Promise<RunSummary[]> {
    if (caller.isAnonymous && !seesAll(caller)) return [];
    await this.scheduler.load();
    const visible = new Set<Holder>();
    for (const holder of this.roster.holders.values())
      if (await this.#maySee(holder.credential, caller)) visible.add(holder);
    const ids = this.roster.newestOf(visible);
    if (before !== undefined) found(ids.includes(before) || undefined, before);
    const wanted = isWanted && new Set(ids.filter((id) => isWanted(this.roster.slots.get(id) as Slot)));
    const summaries: RunSummary[] = [];
    for (const id of ids.slice(before === undefined ? 0 : ids.indexOf(before) + 1)) {
      if (summaries.length >= limit) break;
      if (wanted && !wanted.has(id)) continue;
      const record = await this.tables.records.get(id);
      if (record) summaries.push(await this.#views.summary(id, record));
    }
    return summaries;
  }

  async wait(
    id: string,
    context: CallContext,
    timeoutMs: number,
    known: readonly string[] | 'all' = [],
  ): Promise<RunView | undefined> {
    if (this.#left.delete(id)) this.scheduler.adopt(id);
    const isNews = ({ questions = {} }: RunView): boolean =>
      known !== 'all' && Object.keys(questions).some((key) => !known.includes(key));
    return this.#until(id, context.caller, timeoutMs, isNews, context);
  }

  async cancel(id: string, caller: Caller): Promise<RunView | undefined> {
    const view = await this.get(id, caller);
    if (view === undefined || hasEnded(view)) return view;
    const stop = `The run was cancelled by ${caller.id}.`;
    await this.tables.change(id, undefined, { stop }).catch(({ message }: Error) => {
      // A run that waits for room on the disk would go on as soon as there is some.
      this.scheduler.workers.get(id)?.execution?.stop('cancelled', stop);
      throw new UserError(`The cancellation could not be stored, so the run may go on. Cancel it again. ${message}`);
    });
    this.scheduler.adopt(id);
    return this.#until(id, caller, CANCEL_MS, () => false);
  }

  async answer(id: string, caller: Caller, answers: JsonObject): Promise<RunView | undefined> {
    const view = await this.get(id, caller);
    for (const key of Object.keys(view?.questions ?? {}).filter((each) => Object.hasOwn(answers, each))) {
      const execution = this.scheduler.workers.get(id)?.execution;
      if (execution) execution.client.answer(key, answers[key]);
      else await this.tables.answer(id, key, answers[key]);
      await this.approvals.answerQuestion(id, key, answers[key]);
    }
    return view && this.get(id, caller);
  }

  /** A run's record, and the means to read its journal. */
  async storedOf(id: string, caller: Caller): Promise<{ record: RunRecord; read(): Promise<string[]> }> {
    return { record: found(await this.#find(id, caller), id), read: () => this.tables.journals.read(id) };
  }

  /** The call that a run makes. */
  async callOf(id: string, caller: Caller): Promise<{ tool: string; arguments: JsonObject }> {
    const { tool } = found(await this.#find(id, caller), id);
    return { tool, arguments: readHeader((await this.tables.journals.read(id))[0]).arguments };
  }

  /** Starts a run of the same script, or of a mended one, that is answered from the journal of the first. */
  async resume(id: string, script: string | undefined, context: CallContext): Promise<RunView> {
    const call = await this.callOf(id, context.caller);
    if (!SCRIPT_TOOL.test(call.tool))
      throw new UserError(
        `${id} is no script, but a call of ${call.tool}. If its result shows that it took no effect, call that again.`,
      );
    await this.checkCanResume(id, context);
    const record = found(await this.#find(id, context.caller), id);
    const standing = await this.credentials.callerFor(record.credential);
    if (
      standing === 'revoked' ||
      (standing === 'elsewhere' && (await isRevokedIn(this.#parts.store, record.credential)))
    ) {
      const advice = 'To go on as an admin, call the script tool with resume.';
      throw new UserError(`Nothing was run, as the credential of ${id} has been revoked or has expired. ${advice}`);
    }
    const args: JsonObject = { ...call.arguments, script: script ?? call.arguments.script, resume: id };
    return this.start({ tool: call.tool, arguments: args }, context, undefined, record);
  }

  async belongsHere(id: string): Promise<boolean> {
    const record = await this.tables.records.get(id);
    return record !== undefined && this.canTake(record);
  }

  checkCanResume(id: string, context: CallContext): Promise<void> {
    return this.#attempts.check(id, context);
  }

  async takeOver(id: string, context: CallContext): Promise<Entry[]> {
    const { client, shells } = this.executionOf(context) as Execution;
    const earlier = await this.#attempts.join(id, client.run.id, context);
    shells.inherit(earlier.header.shells, earlier.shells);
    return earlier.entries;
  }

  /** Ends every wait at once, and gives the runs' calls time to finish. */
  async close(limitMs: number): Promise<void> {
    this.#open.end();
    await this.scheduler.close(limitMs);
    this.approvals.close();
  }

  async #maySee(credential: StoredCredential, caller: Caller): Promise<boolean> {
    return seesAll(caller) || isOwn(credential, caller, this.credentials);
  }

  async #find(id: string, caller: Caller): Promise<RunRecord | undefined> {
    const record = RUN_ID.test(id) ? await this.tables.records.get(id) : undefined;
    return record && (await this.#maySee(record.credential, caller)) ? record : undefined;
  }

  /** The view once the run has ended or `isNews` says so, or when there is no more time. */
  async #until(
    id: string,
    caller: Caller,
    timeoutMs: number,
    isNews: (view: RunView) => boolean,
    context?: CallContext,
  ): Promise<RunView | undefined> {
    const waiting = new Lifetime();
    let wake = (): void => {};
    const timer = setTimeout(() => waiting.end(), Math.min(timeoutMs, MAX_TIMER_MS));
    waiting.onEnd(() => clearTimeout(timer));
    waiting.onEnd(() => wake());
    waiting.onEnd(this.scheduler.changed.add((changed) => changed === id && wake()));
    waiting.onEnd(this.#open.onEnd(() => waiting.end()));
    if (context) waiting.onEnd(context.onCancel(() => waiting.end()));
    try {
      for (;;) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const isLast = waiting.ended;
        const view = await this.get(id, caller);
        if (view === undefined || hasEnded(view) || isNews(view) || isLast) return view;
        await woken;
      }
    } finally {
      waiting.end();
    }
  }
}
