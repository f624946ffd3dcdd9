import type { Reason } from '../base/reasons.ts';
import type { Caller } from './caller.ts';

/** A change, a refusal or a failure that is no call of a tool, for the history and the audit log. */
export interface Occurrence {
  /** Text stands for whoever has no credential, such as `cli:USER`. Only an admin sees such a record. */
  caller: Caller | string;
  /** In brackets, which no tool's name has: `(token create)`, `(sign-in)`. */
  tool: `(${string})`;
  /** What was changed, or why it was refused. */
  message: string;
  /** Unset for a change. */
  reason?: Reason;
  /** Set for a run that has failed outside any of its calls. */
  run?: string;
  /** The tool of a call that the run has lost. The history has it under this name, and the audit log its own line. */
  lostCall?: string;
}

/** `Pipeline.report`, for a part that has no other use for the pipeline. */
export type Report = (occurrence: Occurrence) => unknown;
