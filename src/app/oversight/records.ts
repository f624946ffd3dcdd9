import { join } from 'node:path';
import { logBug } from '../../base/log.ts';
import { andThen, attempt, type MaybePromise } from '../../base/waiting.ts';
import type { Settings } from '../../config/options.ts';
import type { Call, CallOutcome, Recorder } from '../../core/call.ts';
import type { Occurrence } from '../../core/occurrence.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import type { Store } from '../../store/store.ts';
import { type AuditLog, lineOf, type ShowArguments } from '../../telemetry/audit.ts';
import type { History } from '../../telemetry/history/history.ts';
import type { RunningCalls } from '../../telemetry/running-calls.ts';
import { LongCalls, recordInterrupted } from './long-calls.ts';
import type { Secrets } from './secrets.ts';

/** The history, which loads with its first record, and the audit log. */
export class Records implements Recorder {
  /** Changed only by `useAudit`. */
  audit: AuditLog | undefined;
  readonly waiting: LongCalls;
  readonly #pipeline: Pipeline;
  readonly #store: Store;
  readonly #secrets: Secrets;
  #history: History | undefined;
  #loading: Promise<History> | undefined;
  /** The audit lines of the writes that are under way. */
  #running: RunningCalls | undefined;
  #showArguments: ShowArguments | undefined;
  #isObserving = false;
  #isClosed = false;

  constructor(pipeline: Pipeline, store: Store, secrets: Secrets) {
    this.#pipeline = pipeline;
    this.#store = store;
    this.#secrets = secrets;
    this.waiting = new LongCalls(secrets.settings.dataDir, () => this.#load());
    pipeline.recorder = this;
  }

  /** For an instance that has begun to serve. */
  recover(): void {
    recordInterrupted(this.#secrets.settings.dataDir, this.#store).catch(logBug);
  }

  recordCall(call: Call, outcome: CallOutcome, milliseconds: number, value: unknown): MaybePromise<void> {
    return this.#withHistory((history) => history.recordCall(call, outcome, milliseconds, value));
  }

  record(occurrence: Occurrence): MaybePromise<void> {
    return this.#withHistory((history) => history.record(occurrence, (record) => this.audit?.recordOccurrence(record)));
  }

  async shown(text: string): Promise<string> {
    return (await this.#load()).shown(text);
  }

  recordRefusedHost(caller: string, host: string, setting: string): void {
    const message = `${host} is not among the hosts of ${setting}.`;
    this.audit?.recordRefusedHost(caller, host, setting);
    void this.#withHistory((history) => history.record({ caller, tool: '(network)', reason: 'denied', message }));
  }

  /** Closes the log that was in use. Calls are observed only from the first log on. */
  useAudit(audit: AuditLog | undefined): void {
    this.audit?.close();
    this.audit = audit;
    this.#running?.printTo(audit?.descriptor);
    if (audit === undefined || this.#isObserving) return;
    this.#isObserving = true;
    this.#pipeline.observe({
      admitted: (call) => this.#admitted(call),
      ended: (call, outcome, milliseconds) => this.#ended(call, outcome, milliseconds),
    });
  }

  /** Loads what the audit log needs under these settings. Returns the function that puts --audit-arguments in force. */
  async prepare({ auditLog, auditArguments, dataDir }: Settings): Promise<() => void> {
    if (auditLog && this.#running === undefined) {
      const { RunningCalls } = await import('../../telemetry/running-calls.ts');
      this.#running = new RunningCalls(join(dataDir, 'running-calls/audit'));
      this.#running.printTo(this.audit?.descriptor);
      if (this.audit) await this.#running.recover((lines) => this.audit?.recordLines(lines));
    }
    const showArguments = auditArguments ? await this.#loadShowArguments() : undefined;
    return (): void => {
      this.#showArguments = showArguments;
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#loading?.then((history) => history.close(), logBug);
    this.audit?.close();
    this.audit = undefined;
    await Promise.all([this.#running?.close(), this.waiting.close()]);
  }

  #admitted(call: Call): void {
    if (this.audit === undefined || !call.mayWrite) return;
    this.#running?.add(call, lineOf(call, 'error', 'interrupted', 0, this.#showArguments));
  }

  #ended(call: Call, outcome: CallOutcome, milliseconds: number): void {
    this.audit?.record(call, outcome, milliseconds, this.#showArguments);
    if (!this.#running?.has(call)) return;
    this.audit?.flush();
    this.#running.remove(call);
  }

  #withHistory(use: (history: History) => MaybePromise<void>): MaybePromise<void> {
    if (this.#isClosed) return;
    // A fault in making a record must not change the call's answer.
    return attempt(
      () => andThen(this.#history ?? this.#load(), use),
      () => {},
      logBug,
    );
  }

  #load(): Promise<History> {
    this.#loading ??= this.#loadHistory();
    return this.#loading;
  }

  async #loadHistory(): Promise<History> {
    const [{ History }, { knownSecrets }] = await Promise.all([
      import('../../telemetry/history/history.ts'),
      import('./secrets.ts'),
    ]);
    this.#history = new History(() => this.#store.history(), knownSecrets(this.#secrets));
    return this.#history;
  }

  async #loadShowArguments(): Promise<ShowArguments> {
    const [{ shownArguments }, { knownSecrets }] = await Promise.all([
      import('../../telemetry/shown-arguments.ts'),
      import('./secrets.ts'),
    ]);
    const known = knownSecrets(this.#secrets);
    return (args): unknown => shownArguments(args, known());
  }
}
