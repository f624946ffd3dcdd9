// What the approvals commands ask of a running server.
import { stringifyExact } from '../base/exact-json.ts';
import type { Answer, Approvals } from './approvals.ts';

/** In the data folder. The mcp commands have other sockets, since `pinion run` and the library do not answer them. */
export const APPROVALS_FOLDER = 'approvals';

export type ApprovalsCommand = 'list' | { id: string; answer: Answer; by: string };

/** The list is sent as text, in which numbers keep their digits. */
export async function runApprovalsCommand(approvals: Approvals, command: ApprovalsCommand): Promise<string | boolean> {
  return command === 'list'
    ? stringifyExact(approvals.list())
    : approvals.answer(command.id, command.answer, command.by);
}
