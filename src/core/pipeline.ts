import { nowMs } from '../base/clock.ts';
import type { JsonObject } from '../base/json.ts';
import { because } from '../base/reasons.ts';
import { messageOf } from '../base/shortage.ts';
import { andThen, type MaybePromise } from '../base/waiting.ts';
import { authorise, refuseIfHidden } from './authorise.ts';
import type { CallArguments, CallCounter, CallObserver, CallOutcome, Recorder, Target } from './call.ts';
import { Call, TOOL_CALL, UNKNOWN } from './call.ts';
import type { CallContext } from './context.ts';
import { CallFailed, McpError } from './errors.ts';
import { failureOfError, failureOfResult } from './failure.ts';
import type { CallStep, Gate } from './gate.ts';
import type { KeptResults } from './kept-results.ts';
import { plainName } from './names.ts';
import type { Occurrence } from './occurrence.ts';
import { type Plan, Plans } from './plans.ts';
import type { Registry } from './registry.ts';
import { locateByLocalName, locateTool, unknownTool } from './resolve.ts';
import type { ResourceProvider, ResourceRequest } from './resources.ts';
import { errorResult, readableSize, SERVER_ERROR, type ToolResult } from './result.ts';
import type { Right } from './rights.ts';
import type { Runs } from './runs.ts';
import type { Tool } from './tool.ts';
import type { Guarded } from './tool-patterns.ts';
import type { PendingTool, Purpose } from './tool-source.ts';
import type { Tracer } from './tracer.ts';
import { validateStep } from './validate-step.ts';
import { checkOfSchema } from './validation.ts';

export interface PipelineOptions {
  /** Gives the policy, which is loaded only once there are rules. */
  gate?(): Gate | undefined;
  /** A client gets a larger result as a preview and an id. 0 is no limit. */
  maxResultBytes?: number;
  runs?(): Promise<Runs>;
  counters?: { counterOf(label: string): CallCounter };
}

const SCRIPT_TOOLS: readonly string[] = ['bin__js_execute', 'bin__tcl_execute'];

const cancelled = (): Error => because('cancelled', new CallFailed('The call was cancelled before it began.'));

/** Goes on in the caller's turn once a step has finished. A cancellation ends the wait, however long the step takes. */
async function afterStep(call: Call, step: Promise<void>, next: () => MaybePromise<object>): Promise<object> {
  await new Promise((resolve, reject) => {
    const stopListening = call.onCancel(() => reject(cancelled()));
    step.then(resolve, reject).finally(stopListening);
  });
  return call.inTurn(next);
}

/** The tool's name, or its alias if it was called by that. Only the names of real tools become labels. */
function labelOf({ target, written }: Call): string {
  if (target === undefined) return UNKNOWN;
  return target.alias !== undefined && plainName(written) === target.alias ? target.alias : target.name;
}

function setTarget(call: Call, target: Target): void {
  call.target = target;
  call.name = target.name;
}

/** A grant covers the calls that its script makes, and none that those tools make in turn. */
async function handleWithoutGrant(call: Call, target: Target): Promise<object> {
  const work = call.child({ caller: call.caller.withoutGrant(target) });
  try {
    return await target.handler(call.args as never, work);
  } finally {
    work.cancel();
  }
}

/**
 * The one way to any handler. Every tool call, resource read and prompt, from a client, a script or the library, is
 * resolved, authorised, validated and put to the policy here, and then observed. A call stays synchronous unless a step
 * or the handler waits.
 */
export class Pipeline {
  readonly registry: Registry;
  readonly rightsOn: ReadonlySet<Right>;
  /** Unset if there are no resources or prompts. */
  resources: ResourceProvider | undefined;
  /** Set if OpenTelemetry is configured. */
  tracer: Tracer | undefined;
  recorder: Recorder | undefined;
  readonly #options: PipelineOptions;
  readonly #plans: Plans = new Plans();
  readonly #observers: CallObserver[] = [];
  #kept: KeptResults | undefined;
  #waiting = 0;

  constructor(registry: Registry, rightsOn: ReadonlySet<Right>, options: PipelineOptions = {}) {
    this.registry = registry;
    this.rightsOn = rightsOn;
    this.#options = options;
  }

  get gate(): Gate | undefined {
    return this.#options.gate?.();
  }

  /** Loads the code of runs, if this is their first use. */
  runs(): Promise<Runs> {
    return this.#options.runs?.() ?? Promise.reject(new CallFailed('This server keeps no runs.'));
  }

  observe(observer: CallObserver): void {
    this.#observers.push(observer);
  }

  /** Whether every call has ended. */
  get isIdle(): boolean {
    return this.#waiting === 0;
  }

  /** Puts what is no call of a tool into the history and the audit log. Never rejects. */
  report(occurrence: Occurrence): MaybePromise<void> {
    return this.recorder?.record(occurrence);
  }

  /** A refusal is thrown, or rejects the promise. What goes wrong in the tool is an error result, unless an `McpError`. */
  callTool(name: string, args: CallArguments, context: CallContext): MaybePromise<ToolResult> {
    const result = this.#run(new Call(TOOL_CALL, name, args, context), this.#resolveToCall) as MaybePromise<ToolResult>;
    return this.#options.maxResultBytes && context.isClientsOwn ? this.#abridgeOnArrival(result, context) : result;
  }

  async kept(): Promise<KeptResults> {
    const { KeptResults } = await import('./kept-results.ts');
    this.#kept ??= new KeptResults();
    return this.#kept;
  }

  /** Gives `undefined` for a result that a client gets whole: a small one, or any if it can run no script to open it. */
  preview(result: ToolResult, context: CallContext): Promise<ToolResult> | undefined {
    const { maxResultBytes } = this.#options;
    if (!maxResultBytes || result[SERVER_ERROR] || readableSize(result) <= maxResultBytes) return undefined;
    // A run stores its whole result, which outlasts any that is kept here.
    if (context.client?.run) return undefined;
    const scriptTools = SCRIPT_TOOLS.flatMap((name) => this.registry.find(name) ?? []);
    if (!scriptTools.some((tool) => context.caller.mayCall(tool))) return undefined;
    return this.kept().then((kept) => context.inTurn(() => kept.abridge(result, context, maxResultBytes)));
  }

  /** Like `callTool`, for a tool that is not in the registry yet. */
  callDraft(tool: Tool, args: JsonObject, context: CallContext): MaybePromise<ToolResult> {
    const resolve: CallStep = (call) => setTarget(call, tool);
    return this.#run(new Call(TOOL_CALL, tool.name, args, context), resolve) as MaybePromise<ToolResult>;
  }

  /** Asks another server for a resource, a prompt or a completion. Every failure is thrown, or rejects the promise. */
  request(provider: ResourceProvider, request: ResourceRequest, context: CallContext): MaybePromise<JsonObject> {
    const resolve: CallStep = (call) =>
      andThen(provider.resolve(request, context.caller, this.gate), (target) => setTarget(call, target));
    return this.#run(new Call(request.method, '', request.params, context), resolve) as MaybePromise<JsonObject>;
  }

  /** The tool that a name means, if the caller may call it. This is no call, so it is not observed. */
  describeTool(name: string, context: CallContext): MaybePromise<Tool> {
    const call = new Call(TOOL_CALL, name, {}, context);
    return andThen(this.#resolveTool(call, 'describe'), () => {
      this.#authorise(call, call.target as Tool);
      return call.target as Tool;
    });
  }

  #abridgeOnArrival(result: MaybePromise<ToolResult>, context: CallContext): MaybePromise<ToolResult> {
    return andThen(result, (whole) => this.preview(whole, context) ?? whole);
  }

  #run(call: Call, resolve: CallStep): MaybePromise<object> {
    this.tracer?.began(call);
    let result: MaybePromise<object>;
    try {
      result = call.inTurn(() => this.#resolve(call, resolve));
    } catch (error) {
      return this.#fail(call, error);
    }
    return result instanceof Promise ? this.#await(call, result) : this.#finish(call, result);
  }

  #resolve(call: Call, resolve: CallStep): MaybePromise<object> {
    const resolving = resolve(call);
    return resolving ? afterStep(call, resolving, () => this.#validate(call)) : this.#validate(call);
  }

  #validate(call: Call): MaybePromise<object> {
    const plan = this.#authorisedPlan(call);
    const validating = validateStep(call, plan.check);
    if (!validating) return this.#judge(call, plan);
    // The rules may change during the wait.
    return afterStep(call, validating, () => this.#judge(call, this.#authorisedPlan(call)));
  }

  #judge(call: Call, { judge }: Plan): MaybePromise<object> {
    const recalled = call.journal?.recall(call);
    if (recalled) return recalled;
    const judging = judge?.(call);
    return judging ? afterStep(call, judging, () => this.#handle(call)) : this.#handle(call);
  }

  #handle(call: Call): MaybePromise<object> {
    if (call.isCancelled) throw cancelled();
    const target = call.target as Target;
    call.isAdmitted = true;
    call.call = call;
    return call.journal ? call.journal.handle(call, () => this.#invoke(call, target)) : this.#invoke(call, target);
  }

  #invoke(call: Call, target: Target): MaybePromise<object> {
    for (const observer of this.#observers) observer.admitted?.(call);
    return call.caller.grant ? handleWithoutGrant(call, target) : target.handler(call.args as never, call);
  }

  /** Throws unless the caller may call the target. */
  #authorisedPlan(call: Call): Plan {
    const { caller } = call;
    const { gate } = this;
    const target = call.target as Target;
    let plan = this.#plans.find(caller.account, target, gate?.rules);
    // Hot path: the verdict stands. A grant and a hidden tool give each call something more to check or record.
    const isSettled = plan?.permitted === caller && !caller.owner.ended && !caller.grant && !target.whyHidden;
    if (!isSettled) this.#authorise(call, target);
    plan ??= this.#makePlan(call, target, gate);
    plan.permitted = caller;
    call.counter = plan.counter;
    return plan;
  }

  #makePlan({ caller, method }: Call, target: Target, gate: Gate | undefined): Plan {
    const isTool = method === TOOL_CALL;
    const plan: Plan = {
      permitted: caller,
      check: target.check ?? checkOfSchema(target.inputSchema),
      judge: gate?.stepFor(caller, target),
      counter: isTool && target.alias === undefined ? this.#options.counters?.counterOf(target.name) : undefined,
    };
    // A resource or a prompt is a new target for each request.
    if (isTool) this.#plans.keep(caller.account, target, plan);
    return plan;
  }

  /** Only a call that waits can outlast its credential, so only such a call is given to the owner. */
  #await(call: Call, result: Promise<object>): Promise<object> {
    const disown = call.caller.owner.onEnd(() => call.cancel());
    const forget = this.recorder?.waiting.add(call);
    const settle = (): void => {
      this.#waiting--;
      forget?.();
      disown();
    };
    this.#waiting++;
    for (const observer of this.#observers) observer.started?.(call);
    return result.then(
      (value) => {
        settle();
        return this.#finish(call, value);
      },
      (error: unknown) => {
        settle();
        return this.#fail(call, error);
      },
    );
  }

  #finish(call: Call, result: object): MaybePromise<object> {
    const isError = (result as ToolResult).isError && call.method === TOOL_CALL;
    // Work that was cut short may still give a result, as a shell does for a command that was killed.
    if (isError || call.isCancelled) call.failure = failureOfResult(call, result as ToolResult);
    const recording = this.#end(call, call.failure ? 'error' : 'ok', result);
    return recording ? recording.then(() => result) : result;
  }

  #fail(call: Call, error: unknown): MaybePromise<ToolResult> {
    const isRefusal = !call.isAdmitted && !(error instanceof CallFailed);
    call.failure = failureOfError(call, error);
    return andThen(this.#end(call, isRefusal ? 'refused' : 'error', error), () => {
      if (isRefusal || call.method !== TOOL_CALL || error instanceof McpError) throw error;
      return errorResult(`Error: ${messageOf(error)}`);
    });
  }

  /** `value` is the result, or what was thrown. Gives a promise if the answer should wait for the call's record. */
  #end(call: Call, outcome: CallOutcome, value: unknown): MaybePromise<void> {
    const { failure, parent } = call;
    call.end();
    const milliseconds = outcome === 'refused' && !call.decision?.approval ? 0 : nowMs() - call.began;
    const isCounted = call.isCounted(outcome);
    if (call.method === TOOL_CALL && isCounted)
      (call.counter ?? this.#options.counters?.counterOf(labelOf(call)))?.add(outcome, milliseconds);
    for (const observer of this.#observers) observer.ended(call, outcome, milliseconds);
    this.tracer?.ended(call, outcome, value);
    if (!isCounted || !(failure || call.isAdminsChange || call.decision?.approval)) return;
    if (parent?.target?.delegates && parent.nesting === call.nesting) parent.failurePassedOn = failure;
    const recording = this.recorder?.recordCall(call, outcome, milliseconds, value);
    // Only over HTTP does an answer wait. On stdio it would be overtaken, and a script would be put to sleep.
    if (call.answersClient && call.caller.limiter) return recording;
  }

  #authorise(call: Call, target: Guarded): void {
    const { caller } = call;
    if (caller.grant) call.grantedBy = caller.isGranted(target) ? caller.grant.holder : undefined;
    authorise(caller, target, this.rightsOn);
    if (call.nesting) refuseIfHidden(target);
  }

  readonly #resolveToCall: CallStep = (call) => this.#resolveTool(call, 'call');

  #resolveTool(call: Call, purpose: Purpose): MaybePromise<void> {
    const found = locateTool(this.registry, call.written, call.caller, purpose);
    if (found === undefined) throw unknownTool(this.registry, call.written, call.caller);
    return 'handler' in found ? setTarget(call, found) : this.#resolvePending(call, found, purpose);
  }

  /** A source looks for the tool only for a caller who may call the name. The real tool is then authorised like any other. */
  #resolvePending(call: Call, pending: PendingTool, purpose: Purpose): Promise<void> {
    const { caller } = call;
    call.name = pending.name;
    this.#authorise(call, pending);
    if (purpose === 'call') this.gate?.refuseByName(call, pending.namesByCandidate);
    return pending.load(call).then(
      () => {
        const tool = this.registry.find(pending.name) ?? locateByLocalName(this.registry, call.written, caller);
        if (tool) return setTarget(call, tool);
        call.name = UNKNOWN;
        throw unknownTool(this.registry, call.written, caller);
      },
      (error: Error) => {
        throw new CallFailed(error.message, { cause: error });
      },
    );
  }
}
