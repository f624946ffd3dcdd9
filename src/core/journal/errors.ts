import type { JsonObject } from '../../base/json.ts';
import { because } from '../../base/reasons.ts';
import { McpError } from '../errors.ts';

/** JSON-RPC's internal error. As an `McpError`, a failure is thrown through every tool that passes the call on. */
export const INTERNAL = -32603;

/** A write was sent, and its answer never came. */
export class InDoubt extends McpError {
  /** What a script's error shows besides its message. */
  readonly fields: JsonObject = { inDoubt: true };

  constructor(tool: string) {
    const advice = 'It was not made again. Check whether it took effect.';
    super(INTERNAL, `The call of ${tool} is in doubt: it was sent earlier, and its answer never came. ${advice}`);
    because('interrupted', this);
  }
}

const LEAVE_OUT = 'It was not made again. Leave such calls out, and resume once more.';

const WHY_NOT_MADE = {
  lost: `has succeeded before, and whose answer was too large to keep. ${LEAVE_OUT}`,
  'shell gone': `has succeeded before, in a shell that has ended since. Its directory and variables are gone. ${LEAVE_OUT}`,
  mistaken:
    'matches no earlier call, while earlier writes that may hold a time or a random value are still unmatched. It might ' +
    'repeat one, or take its id, so it was not made. Resume with the earlier calls, and readings of the clock or of ' +
    'randomness, as they were. Catch their errors, and put new or changed calls after them. Or leave out all that is done, and send the rest without resume.',
};

/** The script must not go on, since it might make a write twice, or in the wrong place. */
export class CannotGoOn extends McpError {
  constructor(call: string, why: keyof typeof WHY_NOT_MADE) {
    super(INTERNAL, `The script was stopped at a call of ${call} that ${WHY_NOT_MADE[why]}`);
  }
}
