// Makes the records of the history. This file is loaded when the first is due.
import { randomBytes } from 'node:crypto';
import { sharedNow } from '../../base/clock.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import { type Call, type CallOutcome, TOOL_CALL, UNKNOWN } from '../../core/call.ts';
import type { Caller } from '../../core/caller.ts';
import type { Occurrence } from '../../core/occurrence.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import type { HistoryStore } from '../../store/history.ts';
import { Floods, type Kind } from './floods.ts';
import { type CallRecord, MAX_HISTORY_MB } from './record.ts';
import { secretArgumentsOf, shownText } from './shown-text.ts';
import { HistoryWriter } from './writer.ts';

const MAX_MESSAGE_LENGTH = 1000;
const MAX_TOOL_LENGTH = 128;

type Fields = Omit<CallRecord, 'time'>;

/** What is known of a record at no cost. */
interface Outline extends Pick<Fields, 'caller' | 'tool' | 'outcome' | 'reason' | 'run' | 'parent_tool'> {
  credential: string;
  party: string | undefined;
}

/** Gets a copy of each record that is made. */
export type Echo = (record: CallRecord) => void;

function whose(caller: Caller | string): Pick<Outline, 'caller' | 'credential' | 'party'> {
  if (typeof caller === 'string') return { caller, credential: caller, party: undefined };
  return { caller: caller.id, credential: caller.account.name, party: caller.party };
}

/** A saved tool's own calls would show its source, or what its grants reach, to a caller who may see neither. */
function isForAdminsOnly(call: Call): boolean {
  for (let each: Call | undefined = call; each?.parent; each = each.parent) {
    const { caller, parent } = each;
    if (caller.grant || (parent.target?.origin?.kind === 'script' && !caller.maySeeSource)) return true;
  }
  return false;
}

export class History {
  readonly #knownSecrets: () => string[];
  readonly #writer: HistoryWriter;
  readonly #floods: Floods = new Floods();
  readonly #instance: string = randomBytes(6).toString('base64url');
  #serial = 0;

  constructor(open: () => Promise<HistoryStore>, knownSecrets: () => string[]) {
    this.#knownSecrets = knownSecrets;
    this.#writer = new HistoryWriter(open, (credential) => {
      const message = `The history reached ${MAX_HISTORY_MB} MB, so the oldest records of ${credential} were deleted.`;
      void this.record({ caller: '(pinion)', tool: '(history)', message });
    });
  }

  /** `value` is the call's result, or what it threw. */
  recordCall(call: Call, outcome: CallOutcome, milliseconds: number, value: unknown): MaybePromise<void> {
    const { name, written, method, failure, parent, decision } = call;
    const outline = {
      ...whose(call.caller),
      tool: name === UNKNOWN ? written || UNKNOWN : name,
      outcome,
      reason: failure?.reason,
      run: call.client?.run?.id,
      parent_tool: parent?.name,
    };
    if (isForAdminsOnly(call)) outline.party = undefined;
    const message = (): string | undefined => {
      // The result of an admin's tool says what has changed. That of any other is private.
      const text = failure?.message() ?? (call.isAdminsChange ? textOf(value as ToolResult) : undefined);
      return text && shownText(text, MAX_MESSAGE_LENGTH, [...this.#knownSecrets(), ...secretArgumentsOf(call)]);
    };
    return this.#add(outline, message, () => ({
      duration_ms: Math.round(milliseconds * 1000) / 1000,
      id: call.id,
      parent: parent?.id,
      granted_by: call.grantedBy,
      method: method === TOOL_CALL ? undefined : method,
      rule: decision?.rule,
      decided_by: decision?.by,
      approval: decision?.approval,
    }));
  }

  record({ caller, tool, message, reason, run }: Occurrence, echo?: Echo): MaybePromise<void> {
    const failure = run === undefined ? 'refused' : 'error';
    const outline: Outline = { ...whose(caller), tool, outcome: reason ? failure : 'ok', reason, run };
    const shown = (): string => shownText(message, MAX_MESSAGE_LENGTH, this.#knownSecrets());
    return this.#add(outline, shown, () => ({ id: crypto.randomUUID() }), echo);
  }

  close(): Promise<void> {
    this.#floods.flush();
    this.#floods.close();
    return this.#writer.close();
  }

  #add(
    outline: Outline,
    message: () => string | undefined,
    details: () => Partial<Fields>,
    echo?: Echo,
  ): MaybePromise<void> {
    const { credential, caller, party, tool, outcome, reason, run, parent_tool } = outline;
    const described = (): Outline & Fields => ({
      ...outline,
      tool: shownText(tool, MAX_TOOL_LENGTH, this.#knownSecrets()),
      message: message(),
    });
    if (outcome === 'ok' || this.#floods.admits(credential)) return this.#store({ ...described(), ...details() }, echo);
    const kind = (key: string, describe: () => Outline & Fields): Kind => ({
      key,
      prepare: (): ((count: number) => void) => {
        const first = describe();
        return (count): void => void this.#store({ ...first, count }, echo);
      },
    });
    const likeness = `${outcome} ${reason} ${caller}\n${party}`;
    this.#floods.count(
      credential,
      kind(`${likeness}\n${run} ${parent_tool} ${tool.slice(0, MAX_TOOL_LENGTH)}`, described),
      kind(likeness, () => ({ credential, caller, party, tool: '(various)', outcome, reason })),
    );
  }

  #store({ credential, party, ...fields }: Outline & Fields, echo: Echo | undefined): MaybePromise<void> {
    const time = new Date(sharedNow()).toISOString();
    // The serial keeps the order of records of one millisecond.
    const key = `${time} ${(this.#serial++).toString(36).padStart(6, '0')}${this.#instance}`;
    echo?.({ time, ...fields });
    return this.#writer.add({ key, ...fields, credential, party });
  }
}
