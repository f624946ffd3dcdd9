import { hashOf } from '../auth/tokens.ts';
import { sharedNow } from '../base/clock.ts';
import { stringifyExact } from '../base/exact-json.ts';
import { Listeners } from '../base/listeners.ts';
import type { Call } from '../core/call.ts';
import type { ClientRequest } from '../core/client.ts';
import { CallRejected } from '../core/errors.ts';
import type { Asking, Ruling } from '../policy/approvals.ts';
import { approvalIn, questionKey, questionOf } from '../policy/elicit.ts';
import type { ApprovalView } from '../policy/question.ts';
import {
  isOpen,
  RUN_APPROVALS,
  readApproval,
  type StoredApproval,
  type StoredOutcome,
  settleStored,
  viewOf,
} from '../policy/stored.ts';
import type { Mirror, Store } from '../store/store.ts';
import { isoTime } from './format.ts';
import type { Patience } from './patience.ts';

/** Every instance keeps the open approvals in memory, even while their runs sleep. */
const MAX_VIEW_LENGTH: number = 2 ** 20;
const MAX_TIMER_MS: number = 2 ** 31 - 1;

/** The run in which a call waits. */
export interface Asker {
  id: string;
  expiresAt: number;
  patience: Patience;
  /** The ids of the approvals that its calls wait for now, each with the time at which it expires. */
  awaited: Map<string, number>;
  onWait(): void;
}

const idOf = ({ id }: Asker, key: string): string => hashOf(`${id} ${key}`).slice(0, 12);

function rulingOn(id: string, approval: StoredApproval | undefined): Ruling {
  return { outcome: approval?.outcome ?? 'cancelled', by: approval?.by ?? '(caller)', approval: id };
}

/** The approvals of all runs. A call has the same id in every replay, and so finds the answer that it was given. */
export class RunApprovals {
  /** Gets the run of an approval that was asked for or answered, or nothing for one that was removed. */
  readonly changed: Listeners<[run: string | undefined]> = new Listeners();
  readonly #table: Mirror<StoredApproval>;
  /** The ids of the approvals of each run. */
  #byRun: Map<string, string[]> | undefined;
  #latestWrite: Promise<unknown> = Promise.resolve();

  constructor(store: Store) {
    this.#table = store.mirror(RUN_APPROVALS, readApproval, (ids) => {
      this.#byRun = undefined;
      for (const id of ids) this.changed.emit(this.#table.records.get(id)?.run);
    });
  }

  async load(): Promise<void> {
    this.#table.watch();
    await this.#table.rescan();
  }

  close(): void {
    this.#table.close();
  }

  list(): ApprovalView[] {
    return [...this.#table.records.values()].filter(isOpen).map(viewOf);
  }

  settle(id: string, outcome: StoredOutcome, by: string): Promise<boolean> {
    return settleStored(this.#table, id, outcome, by);
  }

  openIn(run: string): ApprovalView[] {
    return this.#of(run).flatMap(([, approval]) => (isOpen(approval) ? [viewOf(approval)] : []));
  }

  /** Whether a sleeping run has an answer to take up. */
  isAnswered(run: string): boolean {
    return this.#of(run).some(([, { outcome }]) => outcome !== undefined);
  }

  /** The approvals that the run's own client may answer. */
  questionsOf(run: string, isAdmin: boolean): Record<string, ClientRequest> {
    return Object.fromEntries(this.#elicited(run).map((view) => [questionKey(view), questionOf(view, isAdmin)]));
  }

  async answerQuestion(run: string, key: string, response: unknown): Promise<void> {
    const view = this.#elicited(run).find((each) => questionKey(each) === key);
    const isApproved = approvalIn(response);
    if (view && isApproved !== undefined) await this.settle(view.id, isApproved ? 'approved' : 'denied', 'elicitation');
  }

  /** Call this only once the journal has what became of the calls that were answered. */
  async forget(run: string, awaited?: Asker['awaited']): Promise<void> {
    for (const [id] of this.#of(run)) if (!awaited?.has(id)) await this.#table.remove(id);
  }

  /** Gives `undefined` for a call that was let in before, and whose approval has been forgotten since. */
  async decide(
    call: Call,
    key: string,
    asking: Asking,
    asker: Asker,
    wasAdmitted: boolean,
  ): Promise<Ruling | undefined> {
    const id = idOf(asker, key);
    const { tool, arguments: args, path } = asking.view;
    const shown = hashOf(stringifyExact([tool, args, path, asking.definition.tool]));
    await this.#table.rescan(id);
    if (!this.#table.records.has(id)) {
      if (wasAdmitted) return undefined;
      // One at a time, so that each counts against the limit for the next.
      const creating = this.#latestWrite.then(() =>
        call.isCancelled ? undefined : this.#create(id, shown, asking, asker),
      );
      this.#latestWrite = creating.catch(() => {});
      await creating;
    }
    const approval = await this.#outcomeOf(id, call, asker);
    const hasMoved = approval?.server !== undefined && approval.server !== asking.definition.server;
    return { ...rulingOn(id, approval), hasChanged: approval?.shown !== shown || hasMoved };
  }

  /** The answer to the question that an earlier life has put about the call, if one did. */
  earlierRuling(call: Call, key: string, asker: Asker): Promise<Ruling> | undefined {
    const id = this.#table.records.size > 0 ? idOf(asker, key) : '';
    if (!this.#table.records.has(id)) return undefined;
    return this.#outcomeOf(id, call, asker).then((approval) => rulingOn(id, approval));
  }

  async #create(id: string, shown: string, { view, rule, definition, begin }: Asking, asker: Asker): Promise<void> {
    const expires_at = isoTime(Math.min(asker.expiresAt, sharedNow() + (rule.waitMs ?? Infinity)));
    const stored = { ...view, id, expires_at };
    const text = stringifyExact(stored);
    if (text.length > MAX_VIEW_LENGTH) {
      const limit = `may have ${MAX_VIEW_LENGTH / 2 ** 20} MB of arguments and script`;
      throw new CallRejected('invalid', `A call in a run that needs approval ${limit}. Send less.`);
    }
    begin(stored);
    const approval: StoredApproval = {
      format: 1,
      run: asker.id,
      shown,
      server: definition.server,
      expires_at,
      elicit: rule.elicit,
      view: text,
    };
    await asker.patience.write(() => this.#table.create(id, approval));
  }

  /** Gives nothing if the call is cancelled first, or someone has removed the approval. */
  #outcomeOf(id: string, call: Call, asker: Asker): Promise<StoredApproval | undefined> {
    const first = this.#table.records.get(id);
    if (first === undefined || first.outcome || call.isCancelled) return Promise.resolve(first?.outcome && first);
    const expiresAt = Date.parse(first.expires_at);
    return new Promise((resolve) => {
      const end = (approval?: StoredApproval): void => {
        clearTimeout(timer);
        stopFollowing();
        stopListening();
        resumeClock?.();
        asker.awaited.delete(id);
        resolve(approval);
      };
      const look = (): void => {
        const approval = this.#table.records.get(id);
        if (approval === undefined || approval.outcome) end(approval);
      };
      const expire = (): void => {
        timer = setTimeout(expire, Math.min(Math.max(expiresAt - sharedNow(), 1000), MAX_TIMER_MS));
        // An approval that ends with its run is not refused: the run is stopped. A failed write is tried again.
        if (expiresAt <= sharedNow() && expiresAt < asker.expiresAt)
          this.settle(id, 'expired', '(timeout)').catch(() => {});
      };
      let timer = setTimeout(expire, Math.min(Math.max(expiresAt + 1 - sharedNow(), 0), MAX_TIMER_MS));
      const stopFollowing = this.changed.add(look);
      const stopListening = call.onCancel(() => end());
      const resumeClock = call.clock?.hold();
      call.noteWait();
      asker.awaited.set(id, expiresAt);
      asker.onWait();
    });
  }

  #elicited(run: string): ApprovalView[] {
    return this.#of(run).flatMap(([, approval]) => (approval.elicit && isOpen(approval) ? [viewOf(approval)] : []));
  }

  #of(run: string): [id: string, approval: StoredApproval][] {
    const { records } = this.#table;
    if (this.#byRun === undefined) {
      this.#byRun = new Map();
      for (const [id, each] of records) this.#byRun.set(each.run, [...(this.#byRun.get(each.run) ?? []), id]);
    }
    return (this.#byRun.get(run) ?? []).map((id) => [id, records.get(id) as StoredApproval]);
  }
}
