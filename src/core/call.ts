import { nowMs } from '../base/clock.ts';
import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import { CallContext } from './context.ts';
import type { Failure } from './failure.ts';
import type { Occurrence } from './occurrence.ts';
import type { Tool } from './tool.ts';
import type { Guarded } from './tool-patterns.ts';

export const TOOL_CALL = 'tools/call';
/** Stands for an unknown name, which is the caller's own text and so belongs in neither a metric nor the audit log. */
export const UNKNOWN = '(unknown)';

/** What a call is resolved to: a tool, or one request about a resource or a prompt. */
export interface Target
  extends Guarded,
    Pick<Tool, 'inputSchema' | 'composedSchema' | 'check' | 'whyHidden' | 'annotations' | 'locate' | 'current'>,
    Pick<Tool, 'delegates'> {
  /** For the audit log: the group that a resource or a prompt is one of. */
  readonly group?: string;
  handler(args: never, context: CallContext): MaybePromise<object>;
}

/** The arguments, or a function that reads them once the tool is known, as when its schema must type some text. */
export type CallArguments = JsonObject | ((tool: Tool) => JsonObject);

/** What a rule, or the person whom it asked, made of a call. */
export interface Decision {
  outcome: 'allowed' | 'denied' | 'approved' | 'expired' | 'cancelled';
  /** Where the rule is written. */
  rule: string;
  by: string;
  /** The id of the approval, if the rule asked. */
  approval?: string;
}

/** `refused` means that the handler was never reached. */
export type CallOutcome = 'ok' | 'error' | 'refused';

/** The one record of a call in flight. Each step of the pipeline fills in more, and the handler gets it as its context. */
export class Call extends CallContext {
  /** `tools/call`, `resources/read`, `prompts/get` and so on. */
  readonly method: string;
  /** The tool's name as the caller wrote it. */
  readonly written: string;
  /** The call whose script or handler made this one. */
  readonly parent: Call | undefined;
  /** On the clock of `nowMs`. */
  readonly began: number;
  /** Whether the result goes to a client, and not to a script or a program. */
  readonly answersClient: boolean;
  args: CallArguments;
  target: Target | undefined;
  /** The canonical name. For a pending tool, the name that was asked for. */
  name: string = UNKNOWN;
  /** The saved tool whose grant covers this call. */
  grantedBy: string | undefined;
  /** Set if a rule of the policy fits the call. */
  decision: Decision | undefined;
  /** Set once the call has passed every step, and a failure is no longer a refusal. */
  isAdmitted = false;
  /** Set once the caller is known to have the right to the target. */
  counter: CallCounter | undefined;
  /** Set once the call has ended in anything but `ok`. */
  failure: Failure | undefined;
  /** How the call that this one only passed on has failed. */
  failurePassedOn: Failure | undefined;
  #id: string | undefined;

  constructor(method: string, written: string, args: CallArguments, context: CallContext) {
    super(context.caller, context);
    this.parent = context.call as Call | undefined;
    // A client's request has only just been given its turn, which spares a reading of the clock.
    this.began = (context.isClientsOwn ? context.caller.account.time.jobBegan : undefined) ?? nowMs();
    this.answersClient = context.isClientsOwn;
    this.method = method;
    this.written = written;
    this.args = args;
  }

  /** Unique among the calls of all instances, and made on first use. */
  get id(): string {
    this.#id ??= crypto.randomUUID();
    return this.#id;
  }

  get mayWrite(): boolean {
    return this.method === TOOL_CALL && !this.target?.annotations?.readOnlyHint;
  }

  /** A new tool's example needs the admin right too, but is only a script. */
  get isAdminsChange(): boolean {
    return this.target?.right === 'admin' && this.mayWrite && this.target.origin === undefined;
  }

  /** False for a call that `resume` has answered without making it, and for one that only fell asleep with its run. */
  isCounted(outcome: CallOutcome): boolean {
    if (!this.isAdmitted && this.journal?.isRecalled) return false;
    return outcome === 'ok' || !this.client?.run?.isAsleep;
  }
}

/** Counts the calls of one tool. */
export interface CallCounter {
  add(outcome: CallOutcome, milliseconds: number): void;
}

/** Keeps the history. A promise means that the record is not stored yet. It never rejects. */
export interface Recorder {
  /** Has each call for as long as it waits. `add` gives the function that removes it. */
  readonly waiting: { add(call: Call): () => void };
  /** Gets each failure and refusal, each change by an admin, and each call that was approved. */
  recordCall(call: Call, outcome: CallOutcome, milliseconds: number, value: unknown): MaybePromise<void>;
  record(occurrence: Occurrence): MaybePromise<void>;
  /** A text as a record would have it, with its secrets hidden. */
  shown(text: string): Promise<string>;
}

export interface CallObserver {
  /** Hears of each call just before its handler runs. */
  admitted?(call: Call): void;
  /** Hears of each call that has begun to wait, in a step or in its handler. The call may not be resolved yet. */
  started?(call: Call): void;
  ended(call: Call, outcome: CallOutcome, milliseconds: number): void;
}
