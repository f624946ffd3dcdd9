// The pipeline's step that checks a call's arguments against its tool's schema.

import { messageOf } from '../base/shortage.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { Call, Target } from './call.ts';
import { CallFailed, CallRejected } from './errors.ts';
import { asMeant } from './loose-arguments.ts';
import { ACCEPT_ANY, type Check, type Tool } from './tool.ts';
import { TOO_SLOW } from './validation.ts';

/** For ajv's compiler and the arguments' copy. */
const SCHEMA_WORKER_BYTES = 64 * 2 ** 20;

function rejectIfInvalid(problem: string | undefined, { name }: Target): void {
  if (problem !== undefined) throw new CallRejected('invalid', `Invalid arguments for ${name}: ${problem}.`);
}

async function validateInWorker(target: Target, call: Call): Promise<void> {
  const { resultFromWorker } = await import('./off-thread.ts');
  const data = { schema: target.inputSchema, args: call.args };
  const job = { file: 'schema-worker.cjs', data, bytes: SCHEMA_WORKER_BYTES };
  const problem = await resultFromWorker<string | undefined>(job, call).catch((error: unknown) => {
    throw new CallFailed(messageOf(error));
  });
  rejectIfInvalid(problem, target);
}

export function validateStep(call: Call, check: Check): MaybePromise<void> {
  const target = call.target as Target;
  if (typeof call.args === 'function') call.args = call.args(target as Tool);
  let problem = check(call.args);
  // A tool that checks its own arguments would refuse them too late. A script's own calls stay strict.
  if ((problem !== undefined || check === ACCEPT_ANY) && call.nesting === undefined) {
    const meant = asMeant(call.args, target, call);
    if (meant !== call.args) problem = check(meant);
    call.args = meant;
  }
  return problem === TOO_SLOW ? validateInWorker(target, call) : rejectIfInvalid(problem, target);
}
