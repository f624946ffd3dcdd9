// Why a call has failed, from what its handler or a step of the pipeline gave.
import { type Reason, reasonOf } from '../base/reasons.ts';
import { messageOf, shortageOf } from '../base/shortage.ts';
import { CallFailed } from './errors.ts';
import { gistOf, reasonOfResult, type ToolResult } from './result.ts';

export interface Failure {
  reason: Reason;
  /** Of any length, and with its secrets still in it. A call that is only counted never asks for it. */
  message(): string;
}

interface FailedCall {
  readonly isCancelled: boolean;
  readonly failurePassedOn: Failure | undefined;
}

/** What work gives after it was cut short is no error's message. */
const CANCELLED: Failure = { reason: 'cancelled', message: (): string => 'The call was cancelled.' };

function usualReason(error: unknown): Reason {
  if (shortageOf(error)) return 'limit';
  return error instanceof CallFailed ? 'unavailable' : 'tool_error';
}

export function failureOfError({ isCancelled, failurePassedOn }: FailedCall, error: unknown): Failure {
  if (isCancelled) return CANCELLED;
  const reason = reasonOf(error) ?? failurePassedOn?.reason ?? usualReason(error);
  return { reason, message: (): string => messageOf(error) };
}

export function failureOfResult({ isCancelled, failurePassedOn }: FailedCall, result: ToolResult): Failure {
  if (isCancelled) return CANCELLED;
  const reason = reasonOfResult(result);
  if (reason === undefined && failurePassedOn) return failurePassedOn;
  return { reason: reason ?? 'tool_error', message: (): string => gistOf(result) };
}
