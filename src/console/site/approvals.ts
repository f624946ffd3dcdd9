// The calls that wait for approval in the other processes on the store, reached as `pinion approvals` does.

import { nowMs } from '../../base/clock.ts';
import { parseExact } from '../../base/exact-json.ts';
import type { Peers } from '../../base/peers.ts';
import { UserError } from '../../base/user-error.ts';
import type { Answer } from '../../policy/approvals.ts';
import { APPROVALS_FOLDER, type ApprovalsCommand } from '../../policy/commands.ts';
import { type ApprovalView, inOrder } from '../../policy/question.ts';
import { wasStartedByPinion } from '../../sandbox/ancestry.ts';
import { askEverywhere, type Reach } from '../../transport/control.ts';
import type { ConsoleSources } from './sources.ts';

const MIN_REST_MS = 1000;
const MAX_REST_MS = 4000;
/** Long lists are asked for less often, so that reading them takes little of the main thread. */
const REST_MS_PER_CHARACTER = 0.001;
/** A process that is suspended keeps its socket, and never answers. */
const PATIENCE_MS = 3000;

export class ApprovalsElsewhere {
  readonly #reach: Reach;
  readonly #approvalsHere: ConsoleSources['approvals'];
  /** Like the command, a Pinion that a tool has started must not answer for the one that ran the tool. */
  readonly #isBarred: boolean = wasStartedByPinion();
  #views: ApprovalView[] = [];
  #hasFailed = false;
  /** Set while an answer is awaited. */
  #askedAt: number | undefined;
  #dueAt = 0;

  constructor(dataDir: string, approvalsHere: ConsoleSources['approvals'], peers?: Peers) {
    this.#reach = { dataDir, peers };
    this.#approvalsHere = approvalsHere;
  }

  /** Whether calls may wait that are not listed. */
  get isUnknown(): boolean {
    const isLate = this.#askedAt !== undefined && nowMs() - this.#askedAt > PATIENCE_MS;
    return this.#isBarred || this.#hasFailed || isLate;
  }

  /** What the last reading found. Only a look at the list starts the next, so nothing is asked while no operator looks. */
  list(): ApprovalView[] {
    if (!this.#isBarred && this.#askedAt === undefined && nowMs() >= this.#dueAt) void this.#read();
    return this.isUnknown ? [] : this.#views;
  }

  find(id: string): ApprovalView | undefined {
    return this.#views.find((view) => view.id === id);
  }

  /** Gives false if the call no longer waits. */
  async answer(id: string, answer: Answer, by: string): Promise<boolean> {
    const answers = await this.#ask({ id, answer, by }).catch(({ message }: Error) => {
      throw new UserError(`The answer may not have arrived: ${message}. See pinion approvals list.`);
    });
    this.#views = this.#views.filter((view) => view.id !== id);
    return answers.includes(true);
  }

  #ask(command: ApprovalsCommand): Promise<unknown[]> {
    return askEverywhere(this.#reach, command, true, APPROVALS_FOLDER);
  }

  async #read(): Promise<void> {
    this.#askedAt = nowMs();
    // Nobody has looked for a while.
    if (this.#askedAt - this.#dueAt > MAX_REST_MS) this.#views = [];
    // This process answers too, and a call of its own may end before the others have answered.
    const own = new Set<string>();
    const noteOwn = (): void => {
      for (const { id } of this.#approvalsHere()?.list() ?? []) own.add(id);
    };
    noteOwn();
    const stopNoting = this.#approvalsHere()?.changed.add(noteOwn);
    let length = 0;
    try {
      const lists = (await this.#ask('list')) as string[];
      length = lists.reduce((sum, json) => sum + json.length, 0);
      const views = inOrder(lists.flatMap((json) => parseExact(json) as ApprovalView[]));
      this.#views = views.filter(({ id }) => !own.has(id));
      this.#hasFailed = false;
    } catch {
      this.#hasFailed = true;
    }
    stopNoting?.();
    this.#askedAt = undefined;
    this.#dueAt = nowMs() + Math.min(MIN_REST_MS + length * REST_MS_PER_CHARACTER, MAX_REST_MS);
  }
}
