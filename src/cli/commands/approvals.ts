import { parseExact, stringifyExact } from '../../base/exact-json.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import type { Answer } from '../../policy/approvals.ts';
import { APPROVALS_FOLDER, type ApprovalsCommand } from '../../policy/commands.ts';
import { type ApprovalView, describe, inOrder, visible } from '../../policy/question.ts';
import { isOpen, RUN_APPROVALS, readApproval, settleStored, viewOf } from '../../policy/stored.ts';
import { wasStartedByPinion } from '../../sandbox/ancestry.ts';
import { openReadyStore } from '../../store/open.ts';
import { askServers } from '../ask-servers.ts';
import { type Invocation, print } from '../command.ts';

/** Gives the answer of each Pinion on the store. */
function askAll({ settings }: Invocation, command: ApprovalsCommand): Promise<unknown[]> {
  if (wasStartedByPinion()) {
    throw new UserError('Approvals are for a person, and a tool has started this command. Use a terminal of your own.');
  }
  return askServers(settings, command, true, APPROVALS_FOLDER);
}

function asText(view: ApprovalView): string {
  const heading = visible(`${view.id}, asked by ${view.rule}, expires at ${view.expires_at}`);
  return [heading, ...describe(view).map((line) => `  ${line}`)].join('\n');
}

export async function listApprovals(invocation: Invocation): Promise<number> {
  const store = await openReadyStore(invocation.settings);
  const waiting = (await askAll(invocation, 'list')).flatMap((json) => parseExact(json as string) as ApprovalView[]);
  // The approvals of runs are there even while no server is up.
  for await (const [, approval] of store.table(RUN_APPROVALS, readApproval).scan()) {
    if (approval instanceof Error) log('warning', approval.message);
    else if (isOpen(approval)) waiting.push(viewOf(approval));
  }
  const views = inOrder(waiting);
  if (invocation.flags.json) await print(visible(stringifyExact(views)));
  else await print(views.map(asText).join('\n\n') || 'No call waits for approval.');
  return 0;
}

export async function answerApproval(answer: Answer, invocation: Invocation): Promise<number> {
  const id = (invocation.words[0] as string).trim().toLowerCase();
  const { SUDO_USER, USER } = process.env;
  const by = `cli:${SUDO_USER || USER || process.getuid?.()}`;
  const store = await openReadyStore(invocation.settings);
  const isAnswered =
    (await askAll(invocation, { id, answer, by })).includes(true) ||
    (await settleStored(
      store.table(RUN_APPROVALS, readApproval),
      id,
      answer === 'approve' ? 'approved' : 'denied',
      by,
    ));
  if (!isAnswered) {
    const causes = 'It may have been answered, been cancelled or expired';
    throw new UserError(`No call waits under the id ${visible(id)}. ${causes}. See pinion approvals list.`);
  }
  await print(`${answer === 'approve' ? 'Approved' : 'Denied'} ${id}.`);
  return 0;
}
