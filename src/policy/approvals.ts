import { sharedNow } from '../base/clock.ts';
import { stringifyExact } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { parsedSize } from '../base/json-limits.ts';
import { Lifetime } from '../base/lifetime.ts';
import { Listeners } from '../base/listeners.ts';
import { log, logBug } from '../base/log.ts';
import { because } from '../base/reasons.ts';
import type { Hold } from '../core/budget.ts';
import type { Call, Decision } from '../core/call.ts';
import type { CallContext } from '../core/context.ts';
import { CallRejected } from '../core/errors.ts';
import { elicit } from './elicit.ts';
import { type ApprovalView, inOrder, scriptBehind } from './question.ts';
import { MAX_WAIT_S, type Rule } from './rules.ts';
import { callerName } from './scope.ts';

/** For each credential, with its OAuth clients. */
const MAX_PENDING = 100;
/** What a waiting call holds besides its arguments and its script. */
const PENDING_BYTES = 4096;
/** Well within the minute after which most clients give up on a silent call. */
const REMIND_EVERY_MS = 10_000;
const SHUTDOWN = '(shutdown)';

export type Answer = 'approve' | 'deny';

type Outcome = Exclude<Decision['outcome'], 'allowed'>;

const REFUSALS: Record<Exclude<Outcome, 'approved'>, string> = {
  denied: 'was denied by the person who was asked. Do not try it another way.',
  expired: 'needs approval, and nobody answered in time. Call again when someone can answer.',
  cancelled: 'needs approval, and was cancelled before it had any. The server may be closing.',
};

/** A call that a rule asks about. */
export interface Asking {
  view: ApprovalView;
  rule: Rule;
  definition: Definition;
  /** For when the question is put for the first time. Throws if the credential has too many open. */
  begin(view: ApprovalView): void;
}

/** What a call would run, and the hash of the settings of the server that it would go to. */
export interface Definition {
  tool: string;
  server: string | undefined;
}

export interface Ruling extends Omit<Decision, 'rule'> {
  outcome: Outcome;
  /** Set if the call is no longer the one that was shown. */
  hasChanged?: boolean;
}

/** The approvals of calls in runs, which outlast the process. */
export interface StoredApprovals {
  list(): ApprovalView[];
  settle(id: string, outcome: 'approved' | 'denied', by: string): Promise<boolean>;
  /** Gives no promise for a call that is not in a run, and no ruling for one that has been let in before. */
  decide(call: Call, asking: Asking): Promise<Ruling | undefined> | undefined;
}

interface Pending {
  view: ApprovalView;
  settle(outcome: Outcome, by: string): void;
}

/** Notes the ruling on the call, and throws unless it is a yes. */
export function enforce({ outcome, by, approval }: Ruling, call: Call, rule: string): void {
  call.decision = { outcome, by, rule, approval };
  if (outcome === 'approved') return;
  const refusal = new CallRejected('denied', `This call of ${call.name} ${REFUSALS[outcome]}`);
  throw because(outcome === 'denied' ? 'denied' : 'not_approved', refusal);
}

/** Tells the caller why its call takes long, for as long as it does. */
function keepInformed({ id, tool }: ApprovalView, context: CallContext, open: Lifetime): void {
  const message = `${tool} waits for a person's approval. Its id is ${id}.`;
  context.log('notice', 'policy', message);
  context.client?.remind(message, false);
  const timer = setInterval(() => context.client?.remind(message, true), REMIND_EVERY_MS);
  open.onEnd(() => clearInterval(timer));
}

function announce({ caller, id, tool }: ApprovalView): void {
  log('info', `${caller} waits for approval ${id} of ${tool}. See pinion approvals list.`);
}

/** The calls that wait for a person's answer. */
export class Approvals {
  /** Emits when a call begins or ceases to wait. */
  readonly changed: Listeners = new Listeners();
  /** How the waits so far have ended. */
  readonly totals: Record<Outcome, number> = { approved: 0, denied: 0, expired: 0, cancelled: 0 };
  readonly #pending: Map<string, Pending> = new Map();
  readonly #stored: () => StoredApprovals | undefined;
  #isClosed = false;

  /** `stored` gives nothing until runs are loaded. */
  constructor(stored: () => StoredApprovals | undefined) {
    this.#stored = stored;
  }

  /** Oldest first. */
  list(): ApprovalView[] {
    const views = Array.from(this.#pending.values(), ({ view }) => view);
    return inOrder([...views, ...(this.#stored()?.list() ?? [])]);
  }

  /** `by` names who answered, for the audit log. Returns false if no such call waits. */
  async answer(id: string, answer: Answer, by: string): Promise<boolean> {
    const outcome = answer === 'approve' ? 'approved' : 'denied';
    const pending = this.#pending.get(id);
    pending?.settle(outcome, by);
    return pending !== undefined || (this.#stored()?.settle(id, outcome, by) ?? false);
  }

  /** Rejects with a `CallRejected` unless the call is approved. Gives true if it has changed across a restart. */
  async hold(call: Call, rule: Rule, path: string | undefined, definition: Definition): Promise<boolean> {
    const view = this.#viewOf(call, rule, path);
    const begin = (stored: ApprovalView): void => {
      this.#checkCount(stored);
      announce(stored);
    };
    const ruling = await (this.#stored()?.decide(call, { view, rule, definition, begin }) ??
      this.#wait(call, rule, view));
    if (ruling === undefined) return false;
    if (!call.client?.run?.isAsleep) this.totals[ruling.outcome]++;
    enforce(ruling, call, rule.source);
    return ruling.hasChanged ?? false;
  }

  /** Says no to every call that waits, and to any that comes later. */
  close(): void {
    this.#isClosed = true;
    for (const { settle } of this.#pending.values()) settle('cancelled', SHUTDOWN);
  }

  #wait(call: Call, rule: Rule, view: ApprovalView): Promise<Ruling> {
    this.#checkCount(view);
    const room = this.#takeRoom(view, call);
    const open = new Lifetime();
    open.onEnd(() => room.release());
    return new Promise((resolve) => {
      const settle = (outcome: Outcome, by: string): void => {
        if (open.ended) return;
        open.end();
        // A cancelled call ends, and is logged, before the promise has any effect.
        call.decision = { outcome, by, rule: rule.source, approval: view.id };
        if (this.#pending.delete(view.id)) this.changed.emit();
        resolve({ outcome, by, approval: view.id });
      };
      if (this.#isClosed) settle('cancelled', SHUTDOWN);
      open.onEnd(call.onCancel(() => settle('cancelled', call.caller.owner.ended ? '(revoked)' : '(caller)')));
      if (!open.ended) this.#begin({ view, settle }, rule, call, open);
    });
  }

  #viewOf(call: Call, { source, waitMs = MAX_WAIT_S * 1000 }: Rule, path: string | undefined): ApprovalView {
    const now = sharedNow();
    return {
      // The random end of a UUID, which is short enough to type.
      id: call.id.slice(-12),
      caller: call.caller.id,
      origin: call.caller.owner.origin || undefined,
      tool: call.name,
      arguments: call.args as JsonObject,
      path,
      ...scriptBehind(call),
      rule: source,
      asked_at: new Date(now).toISOString(),
      expires_at: new Date(now + waitMs).toISOString(),
    };
  }

  #checkCount(view: ApprovalView): void {
    const name = callerName(view.caller);
    if (this.list().filter((other) => callerName(other.caller) === name).length >= MAX_PENDING) {
      const problem = `This credential has ${MAX_PENDING} calls waiting for approval, which is the limit.`;
      throw because('limit', new CallRejected('denied', `${problem} Call again when some have been answered.`));
    }
  }

  #takeRoom(view: ApprovalView, call: Call): Hold {
    const json = stringifyExact(view.arguments);
    // The script is shared among its calls, but each listing has a copy of it for each.
    const textBytes = 2 * (json.length + (view.script?.length ?? 0));
    return call.openHold().take(PENDING_BYTES + parsedSize(json) + textBytes);
  }

  #begin(pending: Pending, rule: Rule, context: CallContext, open: Lifetime): void {
    const { view, settle } = pending;
    const timer = setTimeout(settle, rule.waitMs ?? MAX_WAIT_S * 1000, 'expired', '(timeout)');
    open.onEnd(() => clearTimeout(timer));
    context.noteWait();
    if (context.clock) open.onEnd(context.clock.hold());
    this.#pending.set(view.id, pending);
    this.changed.emit();
    announce(view);
    keepInformed(view, context, open);
    if (!rule.elicit) return;
    // A stateless request can take a question only once it has been found to wait.
    Promise.resolve()
      .then(() => (open.ended ? undefined : elicit(view, context, open)))
      .then((isApproved) => isApproved !== undefined && settle(isApproved ? 'approved' : 'denied', 'elicitation'))
      .catch(logBug);
  }
}
