// The latest calls of each credential, with a script's calls under it. No argument and no result is ever kept.
import type { Reason } from '../base/reasons.ts';
import type { Account, Hold } from '../core/budget.ts';
import { type Call, type CallOutcome, TOOL_CALL } from '../core/call.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { Right } from '../core/rights.ts';
import type { CallView } from './views.ts';

const MAX_CREDENTIALS = 100;
/** Trees and records are limited for each credential, so that a busy one cannot push out the calls of another. */
const MAX_TREES = 100;
const MAX_RECORDS = 1000;
const MAX_NESTED = 200;
const BYTES_PER_RECORD = 200;
/** An approval's id is the end of its call's. */
const APPROVAL_ID_LENGTH = 12;

export interface CallRecord {
  /** A tool's name, or a method such as `resources/read`, whose target is one of its arguments. */
  name: string;
  /** What the tool needs, if the name is that of a tool. */
  right: Right | undefined;
  /** On the clock of `nowMs`. */
  began: number;
  outcome: CallView['outcome'];
  reason?: Reason;
  milliseconds: number | undefined;
  /** The call waits for approval. */
  isHeld?: boolean;
  calls: CallRecord[] | undefined;
}

/** A call from outside, and all that it set off. */
export interface CallTree {
  id: number;
  /** Callers without a token share one history, so that pages cannot push out other credentials' calls. */
  party: string;
  root: CallRecord;
  history: History;
  /** How many records the tree adds to its history, or 0 once it has been pushed out. */
  size: number;
  omitted: number;
  version: number;
}

/** The calls of a single credential. */
export interface History {
  caller: string;
  /** Oldest first. */
  trees: CallTree[];
  size: number;
  version: number;
  hold: Hold;
}

/** A call that did not fit has no record. */
interface Position {
  tree: CallTree;
  record: CallRecord | undefined;
}

function identify(record: CallRecord, { method, name, target }: Call): CallRecord {
  record.name = method === TOOL_CALL ? name : method;
  record.right = method === TOOL_CALL ? target?.right : undefined;
  return record;
}

function recordOf(call: Call): CallRecord {
  const { began } = call;
  return identify(
    { name: '', right: undefined, began, outcome: undefined, milliseconds: undefined, calls: undefined },
    call,
  );
}

/** A call that a run does not make again has neither succeeded nor been refused just now. */
function shownOutcome(call: Call, outcome: CallOutcome): CallView['outcome'] {
  if (call.failure?.reason === 'interrupted') return 'in doubt';
  if (call.isCounted(outcome)) return outcome;
  return call.client?.run?.isAsleep ? 'asleep' : 'recalled';
}

function trim(history: History): void {
  const { trees } = history;
  while (trees.length > MAX_TREES || history.size > MAX_RECORDS) {
    const oldestEnded = trees.findIndex(({ root }) => root.outcome !== undefined);
    const [tree] = trees.splice(Math.max(oldestEnded, 0), 1) as [CallTree];
    history.size -= tree.size;
    tree.size = 0;
    tree.root.calls = undefined;
  }
}

/** Records from when it is made, which is when the first console is opened. */
export class RecentCalls {
  readonly histories: Map<string, History> = new Map();
  /** Grows with every change. */
  version = 0;
  readonly #account: Account;
  readonly #positions: WeakMap<Call, Position> = new WeakMap();
  readonly #approvals: () => { id: string }[];
  /** The calls that began to wait before their handler, and have not ended. */
  readonly #delayed: Set<Call> = new Set();

  constructor(pipeline: Pipeline, account: Account, approvals: () => { id: string }[]) {
    this.#approvals = approvals;
    this.#account = account;
    pipeline.observe({
      started: (call) => this.#started(call),
      ended: (call, outcome, milliseconds) => this.#ended(call, outcome, milliseconds),
    });
  }

  /** Brings `isHeld` up to date. The pipeline does not say what a call waits for. */
  markHeld(): void {
    if (this.#delayed.size === 0) return;
    const ids = new Set(this.#approvals().map(({ id }) => id));
    for (const call of this.#delayed) {
      const { tree, record } = this.#keepPosition(call);
      const isHeld = ids.has(call.id.slice(-APPROVAL_ID_LENGTH));
      if (record === undefined || isHeld === Boolean(record.isHeld)) continue;
      record.isHeld = isHeld;
      this.#changed(tree);
    }
  }

  #started(call: Call): void {
    if (!call.isAdmitted) this.#delayed.add(call);
    this.#changed(this.#keepPosition(call).tree);
  }

  #ended(call: Call, outcome: CallOutcome, milliseconds: number): void {
    this.#delayed.delete(call);
    const { tree, record } = this.#positions.get(call) ?? this.#add(call);
    if (record) {
      identify(record, call);
      record.outcome = shownOutcome(call, outcome);
      record.reason = record.outcome === outcome ? call.failure?.reason : undefined;
      record.milliseconds = milliseconds;
    }
    this.#changed(tree);
  }

  #changed(tree: CallTree): void {
    this.version++;
    tree.version = this.version;
    tree.history.version = this.version;
  }

  /** For a call that will be heard of again. A script's first calls may end before it is known to wait. */
  #keepPosition(call: Call): Position {
    const position = this.#positions.get(call) ?? this.#add(call);
    this.#positions.set(call, position);
    if (position.record) identify(position.record, call);
    return position;
  }

  #add(call: Call): Position {
    return call.parent ? this.#addUnder(this.#keepPosition(call.parent), call) : this.#addTree(call);
  }

  #addTree(call: Call): Position {
    const { id, party } = call.caller;
    const history = this.#historyOf(id);
    const root = recordOf(call);
    const tree = { id: ++this.version, party, root, history, size: 1, omitted: 0, version: 0 };
    history.trees.push(tree);
    history.size++;
    trim(history);
    return { tree, record: root };
  }

  #addUnder({ tree, record: parent }: Position, call: Call): Position {
    if (parent === undefined || tree.size === 0 || tree.size > MAX_NESTED) {
      tree.omitted++;
      return { tree, record: undefined };
    }
    const record = recordOf(call);
    parent.calls ??= [];
    parent.calls.push(record);
    tree.size++;
    tree.history.size++;
    trim(tree.history);
    return { tree, record };
  }

  #historyOf(caller: string): History {
    const known = this.histories.get(caller);
    if (known) return known;
    const bytes = MAX_RECORDS * BYTES_PER_RECORD;
    if (this.histories.size >= MAX_CREDENTIALS || !this.#account.hasRoom(bytes)) this.#forgetQuietest();
    const history = { caller, trees: [], size: 0, version: 0, hold: this.#account.openHold().resize(bytes) };
    this.histories.set(caller, history);
    return history;
  }

  #forgetQuietest(): void {
    const [quietest] = [...this.histories.values()].sort((one, other) => one.version - other.version);
    if (quietest === undefined) return;
    quietest.hold.release();
    this.histories.delete(quietest.caller);
  }
}
