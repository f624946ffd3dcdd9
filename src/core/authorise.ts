import { because } from '../base/reasons.ts';
import type { Caller } from './caller.ts';
import { BeyondScope, CallRejected } from './errors.ts';
import type { Grant } from './grant.ts';
import { type Right, SWITCHES } from './rights.ts';
import type { Guarded } from './tool-patterns.ts';

function lacksRight(subject: string, right: Right): CallRejected {
  const fix = "Send a bearer token that has it, such as the server's PINION_TOKEN, or add it to --anonymous";
  return new CallRejected('forbidden', `${subject} needs the ${right} right. ${fix}.`);
}

function whyNotGranted(caller: Caller, grant: Grant, target: Guarded): string {
  const problem = `This credential may not call ${target.name}`;
  if (caller.isAnonymous && grant.permits(target)) {
    const fix = `Send one from pinion token create, or add the ${target.right} right to --anonymous`;
    return `${problem}: the grants of ${grant.holder} need a token. ${fix}.`;
  }
  if (!grant.names(target)) {
    return `${problem}, and it is not among the grants of ${grant.holder}. Add it to them, or use another token.`;
  }
  return `${problem}, and neither could whoever saved ${grant.holder}. Save that again with a credential that may.`;
}

function whyRejected(caller: Caller, target: Guarded, rightsOn: ReadonlySet<Right>): CallRejected {
  const forbidden = (message: string): CallRejected => new CallRejected('forbidden', message);
  const { name, right } = target;
  // A resource's canonical name holds the id of a server that the caller is not meant to know.
  const isTool = target.isPermittedBy === undefined;
  if (caller.owner.ended) return forbidden('This credential has ended. Use another token.');
  if (caller.grant && rightsOn.has(right) && !(right === 'admin' && caller.whyNotAdmin)) {
    return forbidden(whyNotGranted(caller, caller.grant, target));
  }
  if (caller.rights.has(right)) {
    const problem = isTool ? `${name} is not among` : 'This belongs to a server that is not among';
    return forbidden(`${problem} the --tools of this token. Use another token.`);
  }
  const subject = isTool ? name : 'This';
  const need = `${subject} needs the ${right} right`;
  if (!rightsOn.has(right)) {
    return new CallRejected('off', `${need}, which is off. Start the server with ${SWITCHES[right]}.`);
  }
  if (right === 'admin' && caller.whyNotAdmin) return forbidden(`${need}. ${caller.whyNotAdmin}`);
  return lacksRight(subject, right);
}

/** Says which flag or token the caller lacks. */
export function refusalOf(caller: Caller, target: Guarded, rightsOn: ReadonlySet<Right>): CallRejected {
  const refusal = whyRejected(caller, target, rightsOn);
  const isInVain = refusal.kind === 'forbidden' && !caller.owner.ended && caller.scopeCouldGive?.(target) === false;
  return isInVain ? new BeyondScope('forbidden', refusal.message) : refusal;
}

/** For every way in which a model or a script can call a tool that its host has kept from it. */
export function refuseIfHidden({ name, whyHidden }: { name: string; whyHidden?: string }): void {
  if (whyHidden === undefined) return;
  const fix = 'bin__search_tools finds the tools that models and scripts may call.';
  throw because('withheld', new CallRejected('off', `${name} ${whyHidden}. ${fix}`));
}

export function authorise(caller: Caller, target: Guarded, rightsOn: ReadonlySet<Right>): void {
  if (!caller.mayCall(target)) throw refusalOf(caller, target, rightsOn);
}
