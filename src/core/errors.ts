import { because, type Reason } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';

/** An error that must reach the client as a JSON-RPC error, even from a tool. */
export class McpError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/**
 * - `unknown`: no tool has the name.
 * - `off`: the right is switched off, so no credential would help.
 * - `forbidden`: another credential would help.
 * - `invalid`: the arguments do not fit.
 * - `denied`: a rule of the policy says no, or the person whom it asks has not said yes.
 */
export type RejectionKind = 'unknown' | 'off' | 'forbidden' | 'invalid' | 'denied';

const USUAL_REASONS: Record<RejectionKind, Reason> = {
  unknown: 'unknown_tool',
  off: 'no_right',
  forbidden: 'no_right',
  invalid: 'bad_arguments',
  denied: 'denied',
};

/** Why a call never reached its handler. */
export class CallRejected extends Error {
  readonly kind: RejectionKind;

  constructor(kind: RejectionKind, message: string) {
    super(message);
    this.kind = kind;
    because(USUAL_REASONS[kind], this);
  }
}

/** An OAuth client is forbidden something that no further scope would give it. */
export class BeyondScope extends CallRejected {}

/** A call was sent on to a server, and no answer came, so it may have taken effect. */
export class Unanswered extends UserError {}

/** A call failed before its handler through no fault of the caller, as when its server does not start. */
export class CallFailed extends UserError {}
