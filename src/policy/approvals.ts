import type { JsonObject } from '../base/json.ts';
import { Listeners } from '../base/listeners.ts';

/** A call that waits for a person, as that person sees it. All of its text may be a caller's. */
export interface ApprovalView {
  id: string;
  caller: string;
  tool: string;
  /** Print these with `stringifyExact`, which keeps the digits of long numbers. */
  arguments: JsonObject;
  /** The text of the script that made the call. */
  script?: string;
  /** Where the rule that asks is written, such as `config.json:12`. */
  rule: string;
  /** Both are ISO 8601 times. */
  asked_at: string;
  expires_at: string;
}

export type Answer = 'approve' | 'deny';

interface Pending {
  view: ApprovalView;
  settle(answer: Answer, by: string): void;
}

/** The calls that wait for a person's answer. */
export class Approvals {
  /** Emits when a call begins or ceases to wait. */
  readonly changed: Listeners = new Listeners();
  readonly #pending: Map<string, Pending> = new Map();

  /** Oldest first. */
  list(): ApprovalView[] {
    return Array.from(this.#pending.values(), ({ view }) => view);
  }

  /** `by` names who answered, for the audit log. Returns false if no such call waits. */
  answer(id: string, answer: Answer, by: string): boolean {
    const pending = this.#pending.get(id);
    pending?.settle(answer, by);
    return pending !== undefined;
  }
}
