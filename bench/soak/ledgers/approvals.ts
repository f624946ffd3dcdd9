import { expect } from '../../client.ts';
import { Approver } from '../approver.ts';
import { metric } from '../metrics.ts';
import type { Scene } from '../scene.ts';
import type { Ledger } from './ledger.ts';

/** Calls that are approved, denied, or left to wait until the kill. */
export class Approvals implements Ledger {
  readonly writers: number = 2;
  readonly #approver: Approver;
  /** From the moment a yes is sent, the call may run, whether or not the answer comes back. */
  readonly #mayHaveRun: Set<string> = new Set();
  readonly #acknowledged: string[] = [];
  readonly #waitingIds: string[] = [];
  #serial = 0;

  constructor(dataFlag: string) {
    this.#approver = new Approver(dataFlag);
  }

  async work({ call, below }: Scene): Promise<void> {
    const n = ++this.#serial;
    const name = String(n);
    const reply = this.#approver.request(call, name, below(3));
    const id = await this.#approver.awaitQuestion(name, reply);
    if (n % 3 === 0) this.#waitingIds.push(id);
    else if (n % 3 === 1) {
      await this.#approver.answer(id, 'deny');
      await expect(reply, /denied by the person/);
    } else {
      this.#mayHaveRun.add(name);
      await this.#approver.answer(id, 'approve');
      await expect(reply, new RegExp(`/${name}\\b`));
      this.#acknowledged.push(name);
    }
  }

  async verify(scene: Scene): Promise<void> {
    if ((await metric(scene.port, 'pinion_approvals_pending')) > 0) throw new Error('An approval outlived its server.');
    for (const name of this.#acknowledged.splice(0)) this.#approver.collect(name);
    const stale = this.#waitingIds.splice(0);
    // A server listens for answers only once a call has waited.
    await this.work(scene);
    for (const id of stale) await this.#approver.expectTooLate(id);
    this.#approver.expectNoneRan(this.#mayHaveRun);
  }

  summary(): string {
    const approved = this.#mayHaveRun.size;
    return `${approved} calls were approved, and none of ${this.#serial - approved} others ran`;
  }
}
