// Puts an approval to the person at the caller's own client.
import { isObject } from '../base/json.ts';
import type { Lifetime } from '../base/lifetime.ts';
import type { ClientRequest } from '../core/client.ts';
import type { CallContext } from '../core/context.ts';
import { type ApprovalView, describe } from './question.ts';

/** A form with no field is one that some clients accept without showing it. */
const FORM = {
  type: 'object',
  properties: { approve: { type: 'boolean', title: 'Run this call', default: false } },
  required: ['approve'],
};

export const questionKey = ({ id }: ApprovalView): string => `approval-${id}`;

/** Only an admin may read a saved tool's script. */
export function questionOf(view: ApprovalView, isAdmin: boolean): ClientRequest {
  const lines = describe(view.script_of === undefined || isAdmin ? view : { ...view, script: undefined });
  const params = { message: ['This call needs your approval.', '', ...lines].join('\n'), requestedSchema: FORM };
  return { method: 'elicitation/create', params };
}

/** Whether the person approved. A host with nobody to ask answers `cancel`, which is no answer. */
export function approvalIn(answer: unknown): boolean | undefined {
  if (!isObject(answer) || answer.action === 'cancel') return undefined;
  return answer.action === 'accept' && isObject(answer.content) && answer.content.approve === true;
}

/** Returns `undefined` if the client cannot ask, or the question was withdrawn. */
export async function elicit(view: ApprovalView, context: CallContext, open: Lifetime): Promise<boolean | undefined> {
  const key = questionKey(view);
  const question = questionOf(view, context.caller.rights.has('admin'));
  const answers = await context.client?.ask({ [key]: question }, open).catch(() => {});
  return approvalIn(answers?.[key]);
}
