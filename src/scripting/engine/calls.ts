import { parseExact, stringifyExact } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { JSON_LIMITS, parsedSize } from '../../base/json-limits.ts';
import { messageOf } from '../../base/shortage.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { andThen, attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Hold } from '../../core/budget.ts';
import type { CallArguments } from '../../core/call.ts';
import { type CallContext, type Nesting, nestedIn } from '../../core/context.ts';
import { CallRejected } from '../../core/errors.ts';
import type { CallRecord } from '../../core/journal/call-record.ts';
import { digestOf } from '../../core/journal/digest.ts';
import { CannotGoOn } from '../../core/journal/errors.ts';
import type { Journal } from '../../core/journal.ts';
import { Notices } from '../../core/notices.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { ResourceRequest } from '../../core/resources.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import type { WorkClock } from '../../core/work-clock.ts';
import { clip, LatestCalls, type ShapeOf } from './failure.ts';
import { MAX_CALLS_AT_ONCE, MAX_DEPTH, maxCallsIn, pastCallLimit, type ScriptLimits } from './limits.ts';
import { countCalls, type Family, familyOf } from './remarks.ts';
import type { RequestId } from './step.ts';

const SHOWN_ARGUMENTS_BYTES = 200;
const PRIVATE_REMARK = 'A saved tool may have left work undone. Its calls are not shown.';

/** Where a script's calls are recorded. */
export interface ScriptPlace {
  readonly journal: Journal;
  /** What the keys of the calls begin with. */
  readonly key: string;
  /** The outermost script's caller may not see these calls. */
  readonly isPrivate: boolean;
}

/** A request of a script, which makes no call, one, or in Tcl many. */
export interface ScriptRequestState {
  readonly id: RequestId;
  /** In a replay nothing is sent. `checked` is for a request whose answer the journal has, and needs no results. */
  readonly replay: 'answered' | 'checked' | undefined;
  calls: number;
  /** How many of its calls gave a result. */
  results: number;
}

/** Tells a script that the call which failed may have taken effect, so that it does not simply try again. */
function withDoubt(error: unknown, record: CallRecord): unknown {
  const failure = error as Error & { fields?: JsonObject };
  if (record.leavesDoubt) failure.fields = { ...failure.fields, inDoubt: true };
  return failure;
}

/** Makes one script's calls, with the rights of its caller and within its caller's budget. */
export class ScriptCalls {
  /** The context of every call. */
  readonly context: CallContext;
  readonly limits: ScriptLimits;
  readonly place: ScriptPlace;
  /** From the results of the calls, which the script's client never sees. */
  notices: Notices | undefined;
  readonly family: Family;
  readonly latest: LatestCalls = new LatestCalls();
  /** The request that calls belong to. A language that has several at a time makes their calls at once. */
  request!: ScriptRequestState;
  /** The tool of each call that was asked for and will not be made. */
  readonly neverMade: string[] = [];
  /** The tool of each call that `mcp::parallel` has yet to start. */
  queued: readonly string[] = [];
  /** The tool of each call that is under way. */
  readonly #running: string[] = [];
  readonly #pipeline: Pipeline;

  constructor(pipeline: Pipeline, limits: ScriptLimits, script: CallContext, clock: WorkClock, place: ScriptPlace) {
    this.#pipeline = pipeline;
    this.limits = limits;
    this.place = place;
    this.context = script.child({ nesting: nestedIn(script, limits.memoryBytes, (text) => this.remark(text)), clock });
    this.context.journal = undefined;
    this.family = familyOf(this.context.nesting as Nesting, place.journal);
  }

  /** Whether this many requests are all waiting for tools, and have no further call to start. */
  onlyWaitFor(requests: number): boolean {
    const running = this.#running.length;
    return running >= requests && (this.queued.length === 0 || running >= MAX_CALLS_AT_ONCE);
  }

  toolNames(): MaybePromise<string[]> {
    this.#checkIsLive('the names of the tools');
    return this.#pipeline.registry.afterArrivals(this.context.caller, () => this.#knownNames());
  }

  list(list: 'resources' | 'prompts'): MaybePromise<JsonObject[]> {
    this.#checkIsLive(`the list of ${list}`);
    return this.#pipeline.resources?.list(list, this.context.caller) ?? [];
  }

  readResource(uri: string): MaybePromise<JsonObject> {
    return this.#ask({ method: 'resources/read', params: { uri } }, uri);
  }

  getPrompt(name: string, args?: JsonObject): MaybePromise<JsonObject> {
    return this.#ask({ method: 'prompts/get', params: { name, arguments: args } }, name);
  }

  async keptResult(id: string): Promise<ToolResult> {
    this.#checkIsLive(id);
    const { openResult } = await import('./stored-values.ts');
    const result = await openResult(id, this.#pipeline, this.context);
    this.latest.succeeded(id, result, false);
    return result;
  }

  /**
   * A refusal is thrown. `present` gives the text that the script gets of the result, and may throw too. `written` is
   * the arguments as the script gave them. `shapeOf` is for a script that gets the result in another form than its value.
   */
  call(
    name: string,
    args: CallArguments,
    present: (result: ToolResult) => string,
    written = '',
    shapeOf?: ShapeOf,
  ): MaybePromise<string> {
    const { request } = this;
    this.#checkLimits(name);
    const record = this.#recordFor(name, written);
    const presentWhole = (result: ToolResult): string => {
      request.results++;
      if (result._meta) this.notices = (this.notices ?? new Notices()).collect(result);
      if (result.isError) this.latest.failed(name, written, textOf(result));
      else this.latest.succeeded(name, result, record.outcome === result, shapeOf);
      let text: string;
      try {
        text = present(result);
      } catch (error) {
        throw withDoubt(error, record);
      }
      if (text.length <= this.limits.memoryBytes) return text;
      const limit = `the script's memory limit of ${this.limits.memoryBytes / 2 ** 20} MB`;
      return this.stop(`The result of ${name} is past ${limit}. Ask for less, or raise --tcl-memory-mb.`);
    };
    const refuse = (error: unknown): never => {
      if (error instanceof CannotGoOn) this.stop(error.message);
      this.latest.failed(name, written, messageOf(error));
      const isUnknown = error instanceof CallRejected && error.kind === 'unknown';
      throw withDoubt(isUnknown ? new Error(error.message + didYouMean(name, this.#knownNames())) : error, record);
    };
    const make = (): MaybePromise<ToolResult> => {
      if (record.outcome === undefined && !record.isInDoubt) this.#checkIsLive(`a call of ${name}`);
      return record.make(this.#pipeline, name, args, this.context);
    };
    const text = attempt(make, presentWhole, refuse);
    if (!(text instanceof Promise)) return text;
    this.#running.push(name);
    return text.finally(() => this.#running.splice(this.#running.indexOf(name), 1));
  }

  /** Ends the script, and every script above and beside it. None runs again, so none can catch what this throws. */
  stop(detail: string): never {
    this.family.stopped ??= { kind: 'stopped', reason: 'calls', detail };
    throw new Error(detail);
  }

  /** Stops a replay that has gone another way than the journal. */
  diverge(request: RequestId, now: string): never {
    const record = this.place.journal.find(this.place.key + request);
    const recorded = record ? `a call of ${record.tool} ${record.shownArguments}`.trim() : 'no call';
    const both = this.place.isPrivate
      ? 'a saved tool went another way'
      : `it made ${now} where its journal has ${recorded}`;
    return this.stop(`The run cannot go on: when it was replayed, ${both}. Nothing more was sent.`);
  }

  /** For the further text block of the outermost script's result. */
  remark(text: string): void {
    this.family.remarks.add(this.place.isPrivate ? PRIVATE_REMARK : text);
  }

  close(): void {
    if (this.#running.length > 0) {
      this.remark(`Cancelled at the script's end, and may have had an effect: ${countCalls(this.#running)}.`);
    }
    const { neverMade, queued } = this;
    if (neverMade.length + queued.length > 0) this.remark(`Never made: ${countCalls(neverMade.concat(queued))}.`);
    this.context.cancel();
  }

  /** Returns `undefined` if the JSON is not an object. */
  parseArguments(json: string, hold: Hold): JsonObject | undefined {
    const bytes = parsedSize(json);
    if (bytes === Infinity) throw new Error(`A call's arguments ${JSON_LIMITS}`);
    hold.take(bytes);
    try {
      const value: unknown = parseExact(json.trim() || '{}');
      return isObject(value) ? value : undefined;
    } catch {
      return undefined;
    }
  }

  stringify(value: unknown): string {
    return this.context.measure(() => stringifyExact(value));
  }

  #recordFor(name: string, text: string): CallRecord {
    const { journal, key, isPrivate } = this.place;
    const { id } = this.request;
    const index = this.request.calls++;
    const place = index === 0 ? id : `${id}.${index}`;
    const record = journal.recordAt(key + place);
    record.isPrivate = isPrivate;
    if (journal.log === undefined && journal.draws === undefined) return record;
    const digest = digestOf(text);
    record.written ??= { name, digest };
    if (record.written.name === name && record.written.digest === digest) return record;
    return this.diverge(place, `a call of ${name} ${clip(text, SHOWN_ARGUMENTS_BYTES)}`);
  }

  /** `subject` is what the script asks for. */
  #checkIsLive(subject: string): void {
    const { id, replay } = this.request;
    if (replay === 'answered') this.diverge(id, `a request for ${subject}`);
    if (replay) throw new Error('The journal has the answer.');
  }

  #ask(request: ResourceRequest, subject: string): MaybePromise<JsonObject> {
    const { resources } = this.#pipeline;
    this.#checkLimits(request.method);
    this.#checkIsLive(subject);
    if (resources === undefined) throw new Error('This server has no resources or prompts.');
    return andThen(this.#pipeline.request(resources, request, this.context), (result) => {
      if (result._meta) this.notices = (this.notices ?? new Notices()).collect(result);
      return result;
    });
  }

  #knownNames(): string[] {
    return this.#pipeline.registry.visibleTo(this.context.caller).map(({ name }) => name);
  }

  #checkLimits(name: string): void {
    const { depth, tally } = this.context.nesting as Nesting;
    const calls = maxCallsIn(this.place.journal, this.limits);
    if (depth <= MAX_DEPTH && ++tally.calls <= calls) return;
    this.neverMade.push(name);
    this.stop(
      depth > MAX_DEPTH
        ? `Calls are nested past the depth limit of ${MAX_DEPTH}. Look for a tool that calls itself.`
        : pastCallLimit(calls),
    );
  }
}
