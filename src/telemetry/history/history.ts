// Makes the records of the history. This file is loaded when the first is due.
import { randomBytes } from 'node:crypto';
import { sharedNow } from '../../base/clock.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { Call, CallOutcome } from '../../core/call.ts';
import { InDoubt } from '../../core/journal/errors.ts';
import type { Occurrence } from '../../core/occurrence.ts';
import type { ToolResult } from '../../core/result.ts';
import type { HistoryEntry, HistoryStore } from '../../store/history.ts';
import { changeBy, detailsOf, type Fields, type Outline, outlineOf, whose } from './describe.ts';
import { Floods, type Kind } from './floods.ts';
import { type CallRecord, MAX_HISTORY_MB, timeOf } from './record.ts';
import { secretArgumentsOf, shownText } from './shown-text.ts';
import { HistoryWriter } from './writer.ts';

const MAX_MESSAGE_LENGTH = 1000;
const MAX_TOOL_LENGTH = 128;

/** Gets a copy of each record that is made. */
export type Echo = (record: CallRecord) => void;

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
    const { failure } = call;
    // The run goes on, here or in another instance.
    if (failure?.reason === 'cancelled' && call.client?.run?.isLeft) return;
    // A replay has met a call in doubt, which has its record already.
    if (value instanceof InDoubt && call.client?.run && !call.isAdmitted && !call.journal?.isRecalled) return;
    const message = (): string | undefined => {
      const text = failure?.message() ?? changeBy(call, value as ToolResult);
      return text && shownText(text, MAX_MESSAGE_LENGTH, [...this.#knownSecrets(), ...secretArgumentsOf(call)]);
    };
    const duration_ms = Math.round(milliseconds * 1000) / 1000;
    return this.#add(outlineOf(call, outcome, failure?.reason), message, () => ({ duration_ms, ...detailsOf(call) }));
  }

  /** The entry for a running call, in case it never ends. */
  ifInterrupted(call: Call): HistoryEntry {
    const message = 'Pinion was killed while the call ran, so it may have had its effect.';
    return { key: this.#newKey(), ...outlineOf(call, 'error', 'interrupted'), message, ...detailsOf(call) };
  }

  record({ caller, tool, message, reason, run, lostCall }: Occurrence, echo?: Echo): MaybePromise<void> {
    const failure = run === undefined ? 'refused' : 'error';
    const outline: Outline = {
      ...whose(caller),
      tool: lostCall ?? tool,
      outcome: reason ? failure : 'ok',
      reason,
      run,
    };
    const shown = (): string => this.shown(message);
    return this.#add(outline, shown, () => ({ id: crypto.randomUUID() }), lostCall ? undefined : echo);
  }

  shown(text: string): string {
    return shownText(text, MAX_MESSAGE_LENGTH, this.#knownSecrets());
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
    if (outcome === 'ok' || this.#floods.admits(credential)) {
      return this.#store(this.#newKey(), { ...described(), ...details() }, echo);
    }
    const kind = (name: string, describe: () => Outline & Fields): Kind => ({
      name,
      prepare: (): ((count: number) => void) => {
        const [key, first] = [this.#newKey(), describe()];
        return (count): void => void this.#store(key, { ...first, count }, echo);
      },
    });
    const likeness = `${outcome} ${reason} ${caller}\n${party}`;
    const various = kind(likeness, () => ({ credential, caller, party, tool: '(various)', outcome, reason }));
    const exact = kind(`${likeness}\n${run} ${parent_tool} ${tool.slice(0, MAX_TOOL_LENGTH)}`, described);
    this.#floods.count(credential, exact, various);
  }

  /** The serial keeps the order of the records of one millisecond. */
  #newKey(): string {
    return `${new Date(sharedNow()).toISOString()} ${(this.#serial++).toString(36).padStart(6, '0')}${this.#instance}`;
  }

  #store(key: string, { credential, party, ...fields }: Outline & Fields, echo: Echo | undefined): MaybePromise<void> {
    echo?.({ time: timeOf(key), ...fields });
    return this.#writer.add({ key, ...fields, credential, party });
  }
}
