import type { JsonObject } from '../../base/json.ts';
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
  }
}

const WHY_NOT_ANSWERED = {
  lost: 'has succeeded before, and whose answer was too large to keep.',
  'shell gone': 'has succeeded before, in a shell that has ended since. Its directory and variables are gone.',
  'look-alike': 'was sent before with another time or random value. If it was in doubt, check whether it took effect.',
};

/** The script must not go on, since it might make a write twice, or in the wrong place. */
export class CannotGoOn extends McpError {
  constructor(call: string, why: keyof typeof WHY_NOT_ANSWERED) {
    const advice = 'It was not made again. Leave such calls out, and resume once more.';
    super(INTERNAL, `The script was stopped at a call of ${call} that ${WHY_NOT_ANSWERED[why]} ${advice}`);
  }
}
