// A journal knows what became of each call that one outside call sets off. A run's journal is stored, and has all
// that came into its scripts as well, so that they can be replayed. An ordinary script's is in memory, for `resume`.
import type { JsonObject } from '../base/json.ts';
import type { Hold } from './budget.ts';
import type { CallContext } from './context.ts';
import { attemptOf, isOutermost } from './journal/attempt.ts';
import { type Book, CallRecord } from './journal/call-record.ts';
import { Draws } from './journal/draws.ts';
import { EarlierCalls } from './journal/earlier-calls.ts';
import type { Attempt, Drawn, Effect, Entry, JournalLog, ScriptValues, StepEntry } from './journal/entries.ts';
import { InDoubt } from './journal/errors.ts';
import { handlerAbove } from './journal/targets.ts';
import { weigh } from './journal/weigh.ts';
import type { Pipeline } from './pipeline.ts';
import { errorResult, type ToolResult, withRemark } from './result.ts';

export { type Entry, JOURNAL_FORMAT, type JournalLog } from './journal/entries.ts';

/** The arguments and results that a journal in memory keeps. Reads may use half, so that writes find room. */
const MAX_KEPT_BYTES: number = 16 * 2 ** 20;
/** Nor may it have more than this part of a small budget. */
const KEPT_SHARE = 1 / 16;
const MAX_NAMED_DOUBTS = 100;
const DRAIN_POLL_MS = 5;

/** Stands for the tool of a call that the caller may not see. */
const PRIVATE_TOOL = '(a tool that a saved tool called)';
const HANDLERS_TOOL = "(a tool that a program's tool called)";

/** A script that has begun and not ended. */
export interface RunningScript {
  /** The time of its next timer, in milliseconds since 1970, if it only waits for that and for calls. */
  readonly restsUntil: number | undefined;
}

export class Journal implements Book {
  readonly log: JournalLog | undefined;
  /** The id of a stored run. */
  readonly id: string | undefined;
  readonly records: Set<CallRecord> = new Set();
  readonly unanswered: Set<CallRecord> = new Set();
  earlier: EarlierCalls | undefined;
  draws: Draws | undefined;
  isDraining = false;
  open = 0;
  inFlight = 0;
  owesSync = false;
  /** What the outermost script has printed. */
  output = '';
  /** What a journal in memory has taken from the budget. */
  hold: Hold | undefined;
  #maxBytes = 0;
  /** Only a stored run has the rest. */
  readonly #stored: Stored | undefined;

  constructor(log?: JournalLog, id?: string) {
    this.log = log;
    this.id = id;
    if (log === undefined) return;
    this.#stored = { byKey: new Map(), steps: new Map(), remarks: new Set(), scripts: new Set() };
    for (const entry of log.past) this.#restore(entry, this.#stored);
  }

  /** For an ordinary script. */
  static inMemory(context: CallContext): Journal {
    const journal = new Journal();
    journal.hold = context.openHold();
    journal.#maxBytes = Math.min(MAX_KEPT_BYTES, KEPT_SHARE * context.caller.account.budget.memory.capacity);
    return journal;
  }

  /** For reading a run that has ended. */
  static of(past: readonly Entry[]): Journal {
    return new Journal({ past, append: (): void => {}, sync: (): Promise<void> => Promise.resolve() });
  }

  /** The remarks that a stored run has made, since scripts that have ended are not replayed. */
  get remarks(): Set<string> | undefined {
    return this.#stored?.remarks;
  }

  get scripts(): Set<RunningScript> | undefined {
    return this.#stored?.scripts;
  }

  /** Leaves out the calls that only run scripts, and those that the caller may not see unless they are in doubt. */
  get counts(): { succeeded: number; failed: number; inDoubt: number; running: number } {
    const counts = { succeeded: 0, failed: 0, inDoubt: 0, running: 0 };
    for (const { state, effect, isPrivate, isInDoubt } of this.records) {
      if (state === 'unanswered' && isInDoubt) counts.inDoubt++;
      else if (state !== 'new' && state !== 'unanswered' && effect !== 'delegates' && !isPrivate) counts[state]++;
    }
    return counts;
  }

  /** The tool of each write that has no answer, or none yet. */
  get inDoubt(): string[] {
    return [...this.unanswered].filter((record) => record.isInDoubt).map(shownName);
  }

  /** Makes a run's own call, or takes it up again. */
  async run(pipeline: Pipeline, tool: string, args: JsonObject, context: CallContext): Promise<ToolResult> {
    let result: ToolResult;
    try {
      result = await this.recordAt('').make(pipeline, tool, args, context);
    } catch (error) {
      if (!(error instanceof InDoubt)) throw error;
      result = errorResult(`Error: ${error.message}`);
    }
    return this.withDoubts(result);
  }

  /** Names each write that has no answer, or none yet. */
  withDoubts(result: ToolResult): ToolResult {
    const doubts = [...this.unanswered].filter((record) => record.isInDoubt);
    if (doubts.length === 0) return result;
    const named = doubts.slice(0, MAX_NAMED_DOUBTS).map((record) => `${shownName(record)} ${record.shownArguments}`);
    if (doubts.length > named.length) named.push(`and ${doubts.length - named.length} more`);
    const meaning = 'In doubt: these calls were sent and not answered, so they may or may not have taken effect.';
    return withRemark(result, [meaning, ...named.map((line) => line.trim())].join('\n'));
  }

  /** Sends no further call, and resolves once those in flight have their answers. */
  async drain(): Promise<void> {
    this.isDraining = true;
    while (this.inFlight > 0) await new Promise((resolve) => setTimeout(resolve, DRAIN_POLL_MS).unref());
  }

  /** When the run's next timer is due, if it only waits for timers and for this many approvals. */
  restsUntil(approvals: number): number | undefined {
    const scripts = [...(this.scripts ?? [])];
    if (this.open === 0 || this.inFlight > 0 || this.open !== scripts.length + approvals) return undefined;
    const soonest = scripts.reduce((time, { restsUntil }) => Math.min(time, restsUntil ?? -1), Infinity);
    return soonest === -1 ? undefined : soonest;
  }

  recordAt(key: string): CallRecord {
    const record = this.find(key) ?? new CallRecord(this, key);
    this.#stored?.byKey.set(key, record);
    return record;
  }

  find(key: string): CallRecord | undefined {
    return this.#stored?.byKey.get(key);
  }

  /** The steps that a script has taken in earlier processes. They are given once. */
  takeSteps(key: string): StepEntry[] {
    const steps = this.#stored?.steps.get(key) ?? [];
    this.#stored?.steps.delete(key);
    return steps;
  }

  keeps(value: unknown, effect: Effect | undefined): boolean {
    const hold = this.hold as Hold;
    const room = (effect === 'reads' ? this.#maxBytes / 2 : this.#maxBytes) - hold.bytes;
    const bytes = weigh(value, room);
    try {
      return bytes <= room && hold.take(bytes) === hold;
    } catch {
      return false;
    }
  }

  resume(attempt: Attempt): void {
    this.#takeUp(attempt);
    this.log?.append({ type: 'earlier', ...attempt });
  }

  forResume(): Attempt {
    return attemptOf(this);
  }

  /** The earlier values of the script with this key, which `caller` runs. A replay gets the same again. */
  valuesFor(key: string, caller: CallRecord | undefined): ScriptValues | undefined {
    const { draws } = this;
    if (!draws?.earlier.length) return undefined;
    const given = draws.sourceOf(key);
    const source = given ?? draws.nextSource(isOutermost(key) ? '' : (caller as CallRecord).identity.signature);
    if (given === undefined && source !== -1) {
      draws.give(key, source);
      this.log?.append({ type: 'given', key, source });
    }
    return draws.earlier[source];
  }

  /** Gives what a stored journal is to keep of it. */
  noteDrawn(key: string, drawn: Drawn): Drawn {
    this.draws ??= new Draws();
    this.draws.note(key, drawn, this.log ? undefined : (value) => this.keeps(value, 'reads'));
    return this.draws.isFull ? { fresh: {}, isRandom: drawn.isRandom } : drawn;
  }

  #takeUp(attempt: Attempt): void {
    this.earlier = new EarlierCalls(attempt);
    this.draws = new Draws();
    this.draws.earlier = attempt.values ?? [];
  }

  #restore(entry: Entry, { byKey, steps, remarks }: Stored): void {
    switch (entry.type) {
      case 'call':
        this.recordAt(entry.key).restore(entry);
        break;
      case 'result':
      case 'error': {
        const record = this.recordAt(entry.key);
        record.outcome = entry.type === 'result' ? entry.result : entry.message;
        record.settle(record.outcome, entry.type === 'result' ? entry.isInDoubt : undefined);
        break;
      }
      case 'unsent':
        for (const set of [this.records, this.unanswered]) set.delete(this.recordAt(entry.key));
        byKey.delete(entry.key);
        break;
      case 'step':
        if (!steps.get(entry.key)?.push(entry)) steps.set(entry.key, [entry]);
        if (entry.drawn) this.noteDrawn(entry.key, entry.drawn);
        break;
      case 'given':
        this.draws?.give(entry.key, entry.source);
        break;
      case 'remark':
        remarks.add(entry.text);
        break;
      case 'earlier':
        this.#takeUp(entry);
    }
  }
}

interface Stored {
  byKey: Map<string, CallRecord>;
  steps: Map<string, StepEntry[]>;
  remarks: Set<string>;
  scripts: Set<RunningScript>;
}

export function shownName({ isPrivate, tool, key }: CallRecord): string {
  if (!isPrivate) return tool;
  return handlerAbove(key) === undefined ? PRIVATE_TOOL : HANDLERS_TOOL;
}
