// Why a call has failed, from what its handler or a step of the pipeline gave.
import { type Reason, reasonOf } from '../base/reasons.ts';
import { messageOf, shortageOf } from '../base/shortage.ts';
import type { Caller } from './caller.ts';
import type { McpClient } from './client.ts';
import { CallFailed } from './errors.ts';
import { gistOf, reasonOfResult, type ToolResult } from './result.ts';

export interface Failure {
  reason: Reason;
  /** Of any length, and with its secrets still in it. A call that is only counted never asks for it. */
  message(): string;
}

interface FailedCall {
  readonly caller: Caller;
  readonly client: McpClient | undefined;
  readonly target: { readonly delegates?: boolean } | undefined;
  readonly mayWrite: boolean;
  readonly isAdmitted: boolean;
  readonly isCancelled: boolean;
  readonly failurePassedOn: Failure | undefined;
}

/** What work gives after it was cut short is no error's message. */
function cancellationOf({ caller, client, target, mayWrite, isAdmitted }: FailedCall): Failure {
  const stop = client?.run?.stop;
  const why = caller.owner.root.ended ? ', as Pinion was stopping or its credential had ended' : '';
  const doubt = isAdmitted && mayWrite && !target?.delegates ? ' It may have had its effect.' : '';
  const message = (): string => `The call was cancelled${why}.${doubt}${stop ? ` ${stop.why}` : ''}`;
  return { reason: stop?.reason ?? 'cancelled', message };
}

function usualReason({ isAdmitted }: FailedCall, error: unknown): Reason {
  if (shortageOf(error)) return 'limit';
  if (error instanceof CallFailed) return 'unavailable';
  // Before the handler, only the reading of the arguments throws what Pinion has not typed.
  return isAdmitted ? 'tool_error' : 'bad_arguments';
}

export function failureOfError(call: FailedCall, error: unknown): Failure {
  if (call.isCancelled) return cancellationOf(call);
  const reason = reasonOf(error) ?? call.failurePassedOn?.reason ?? usualReason(call, error);
  return { reason, message: (): string => messageOf(error) };
}

export function failureOfResult(call: FailedCall, result: ToolResult): Failure {
  if (call.isCancelled) return cancellationOf(call);
  const reason = reasonOfResult(result);
  if (reason === undefined && call.failurePassedOn) return call.failurePassedOn;
  return { reason: reason ?? 'tool_error', message: (): string => gistOf(result) };
}
