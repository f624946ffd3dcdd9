import { logBug } from '../base/log.ts';
import { shortageOf } from '../base/shortage.ts';
import { OverBudget } from '../core/budget.ts';
import { BeyondScope, CallFailed, CallRejected, McpError } from '../core/errors.ts';
import type { Exchange } from './exchange.ts';
import { CODE, errorJson, invalidParams, type RequestId, RpcError, tooManyRequests } from './jsonrpc.ts';
import { MODERN, type Revision } from './revisions.ts';

/** Where one message's reply goes: the exchange itself, or its place in a batch. */
export type Replier = Pick<Exchange, 'reply'>;

/** A 403 on which an OAuth client must not send its user to sign in again. */
class FinalRefusal extends RpcError {}

/** What stands for the codes that the modern revision has dropped. */
const MODERN_CODES: ReadonlyMap<number, number> = new Map([
  [CODE.missingResource, CODE.invalidParams],
  [CODE.urlElicitationRequired, CODE.internal],
]);

const INTERNAL_ERROR = "Internal error. The server's log has the cause.";

/** A reply of up to this length goes straight to the kernel, and is not counted against the memory budget. */
export const SMALL_REPLY_LENGTH: number = 16 * 1024;

export function replyLeftOut(reason: string): RpcError {
  return new RpcError(CODE.internal, 200, `The request was carried out, but its reply was left out. ${reason}`);
}

const isStackOverflow = (error: unknown): boolean =>
  error instanceof RangeError && /^RangeError: Maximum call stack.*\n\s*at JSON\.stringify/.test(error.stack ?? '');

/** Gives a refusal for want of memory, stack or descriptors its HTTP status. Any other error is left as it is. */
export function asRefusal(error: unknown): unknown {
  if (error instanceof OverBudget) return tooManyRequests(error.message);
  if (isStackOverflow(error)) return replyLeftOut('It is nested too deeply to be written as JSON.');
  const shortage = shortageOf(error);
  return shortage ? new RpcError(CODE.internal, 503, shortage) : error;
}

/** Gives the error as it was sent. Never throws, even for an error that cannot be written as JSON. */
export function replyWithError(to: Replier, id: RequestId | undefined, error: unknown): RpcError {
  try {
    const reason = asRefusal(error);
    if (!(reason instanceof RpcError)) throw reason;
    to.reply(errorJson(id, reason), reason.status, reason instanceof FinalRefusal);
    return reason;
  } catch (bug) {
    logBug(bug);
    const internal = new RpcError(CODE.internal, 200, INTERNAL_ERROR);
    to.reply(errorJson(id, internal), 200);
    return internal;
  }
}

/** Gives an error of the core the code and the HTTP status that it has in a revision. */
export function asRpcError(error: unknown, revision: Revision): unknown {
  if (error instanceof BeyondScope) return new FinalRefusal(CODE.invalidParams, 403, error.message);
  if (error instanceof CallRejected) return invalidParams(error.message, error.kind === 'forbidden' ? 403 : 200);
  if (error instanceof CallFailed) return new RpcError(CODE.internal, 200, error.message);
  if (!(error instanceof McpError)) return error;
  const { code, message, data } = error;
  const lacksCapability = code === CODE.missingCapability;
  if (revision !== MODERN) return new RpcError(lacksCapability ? CODE.internal : code, 200, message, data);
  return new RpcError(MODERN_CODES.get(code) ?? code, lacksCapability ? 400 : 200, message, data);
}
