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

/** The script must not go on, since it might make a write twice. `why` says what keeps it from being answered. */
export class CannotGoOn extends McpError {
  constructor(tool: string, why: string) {
    const advice = 'It was not made again. Leave such calls out, and resume once more.';
    super(INTERNAL, `The script was stopped at a call of ${tool} that has succeeded before, ${why}. ${advice}`);
  }
}
