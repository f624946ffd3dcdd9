// A journal knows what became of each call that one outside call sets off. A run's journal is stored, and has all
// that came into its scripts as well, so that they can be replayed. An ordinary script's is in memory, for `resume`.
import type { JsonObject } from '../base/json.ts';
import type { Hold } from './budget.ts';
import type { CallContext } from './context.ts';
import { type Book, CallRecord } from './journal/call-record.ts';
import { EarlierCalls } from './journal/earlier-calls.ts';
import type { EarlierCall, Effect, Entry, JournalLog, StepEntry } from './journal/entries.ts';
import { InDoubt } from './journal/errors.ts';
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
    if (this.open === 0 || this.open !== scripts.length + approvals) return undefined;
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

  resume(calls: EarlierCall[]): void {
    this.earlier = new EarlierCalls(calls);
    this.log?.append({ type: 'earlier', calls });
  }

  /** What a later attempt need not or must not do again: this one's calls, and the earlier ones that it did not reach. */
  forResume(): EarlierCall[] {
    const byKey = new Map<string, EarlierCall>();
    const madeAgain = new Set<string>();
    const calls = [...this.records].flatMap((record) => {
      const own = record.recalled ?? asEarlier(record);
      const isSafe = record.effect === 'reads' || record.effect === 'idempotent';
      if (isSafe && own[0]?.answer === 'lost') madeAgain.add(own[0].signature);
      const { key } = record;
      for (let end = key.lastIndexOf('/'); end > 0; end = key.lastIndexOf('/', end - 1)) {
        for (const { signature } of own) byKey.get(key.slice(0, end))?.inner.push(signature);
      }
      if (own[0] && !record.recalled) byKey.set(key, own[0]);
      return own;
    });
    return [...calls, ...(this.earlier?.unmatched ?? [])].filter(({ signature }) => !madeAgain.has(signature));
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
        break;
      case 'remark':
        remarks.add(entry.text);
        break;
      case 'earlier':
        this.earlier = new EarlierCalls(entry.calls);
    }
  }
}

interface Stored {
  byKey: Map<string, CallRecord>;
  steps: Map<string, StepEntry[]>;
  remarks: Set<string>;
  scripts: Set<RunningScript>;
}

export function shownName({ isPrivate, tool }: CallRecord): string {
  return isPrivate ? PRIVATE_TOOL : tool;
}

/** Gives nothing for a call that is simply made again. */
function asEarlier(record: CallRecord): EarlierCall[] {
  const { state, outcome, isInDoubt } = record;
  if (state !== 'succeeded' && !isInDoubt) return [];
  const answer = isInDoubt ? 'in doubt' : ((outcome as ToolResult | undefined) ?? 'lost');
  return [{ ...record.identity, effect: record.effect, answer, inner: [] }];
}
