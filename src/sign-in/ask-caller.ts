// Has a caller sign in as themself, in the middle of their call.
import { setTimeout as sleep } from 'node:timers/promises';
import { isObject } from '../base/json.ts';
import { because } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import type { SignInNeeded } from '../client/link.ts';
import type { CallContext } from '../core/context.ts';
import { whatIsNeeded } from '../gateway/accounts/need.ts';
import { LOCAL } from '../gateway/accounts/whose.ts';
import type { ServerConfig } from '../gateway/settings/format.ts';
import { canOpenUrls } from '../protocol/capabilities.ts';
import { linkTo, signInOf, signingIn } from './commands.ts';
import { LoopbackLogin } from './oauth/loopback.ts';
import type { SignIn } from './oauth/sign-in.ts';
import type { SignIns } from './sign-ins.ts';

/** Most clients give up on a call after a minute. */
const WAIT_MS = 50_000;
const POLL_MS = 100;

interface SignInLink {
  url: string;
  isPending(): boolean;
}

async function loopbackLink({ loopbacks }: SignIns, signIn: SignIn): Promise<SignInLink> {
  const { file } = signIn;
  if (!loopbacks.has(file)) {
    const begun = new LoopbackLogin(signIn).begin(undefined);
    const forget = (): boolean => loopbacks.delete(file);
    loopbacks.set(file, begun);
    begun.then(({ done }) => done).then(forget, forget);
  }
  const login = await (loopbacks.get(file) as Promise<LoopbackLogin>);
  return { url: login.address, isPending: (): boolean => !login.isOver };
}

async function linkForCaller(signIns: SignIns, signIn: SignIn, callerId: string): Promise<SignInLink> {
  const callers = callerId === LOCAL ? undefined : await signIns.httpCallers();
  if (callers === undefined) return loopbackLink(signIns, signIn);
  const isPending = (): boolean => Boolean(signIn.file.read()?.link ?? signIn.file.read()?.flow);
  return { url: await linkTo(signIn, callers.origin), isPending };
}

/** Whether the caller's client opened the link, and the sign-in was then made in time. */
async function elicit(
  { questions }: SignIns,
  signIn: SignIn,
  getLink: () => Promise<SignInLink>,
  message: string,
  context: CallContext,
): Promise<boolean> {
  const { file } = signIn;
  const before = signIn.login?.id;
  const hasSignedIn = (): boolean => ![undefined, before].includes(signIn.login?.id);
  const waitWhile = async (isPending: () => boolean): Promise<boolean> => {
    const deadline = performance.now() + WAIT_MS;
    while (!hasSignedIn() && isPending() && !context.isCancelled && performance.now() < deadline) await sleep(POLL_MS);
    return hasSignedIn();
  };
  // A link works once, so calls that fail together share one question. An ignored question holds up no later call.
  const open = questions.get(file);
  if (open && performance.now() < open.endsAt) return waitWhile(() => questions.has(file));
  const own = { endsAt: performance.now() + WAIT_MS };
  questions.set(file, own);
  try {
    const link = await getLink();
    const question = { method: 'elicitation/create', params: { mode: 'url', url: link.url, message } };
    const answers = await context.client?.ask({ signIn: question }).catch(() => undefined);
    if (!isObject(answers?.signIn) || answers.signIn.action !== 'accept') return false;
    own.endsAt = performance.now() + WAIT_MS;
    return await waitWhile(link.isPending);
  } finally {
    if (questions.get(file) === own) questions.delete(file);
  }
}

export async function askCaller(
  signIns: SignIns,
  config: ServerConfig,
  context: CallContext,
  { refusal, mayWait }: { refusal: SignInNeeded; mayWait: boolean },
): Promise<void> {
  const { caller, client } = context;
  const need = `The server ${config.id} ${whatIsNeeded(refusal)}.`;
  const command = `pinion mcp login ${config.id}`;
  // A command would have ended before its link was opened.
  if (caller.id === LOCAL && !client) throw because('needs_sign_in', new UserError(`${need} Sign in with: ${command}`));
  const signIn = await signInOf(signIns, config, caller.id);
  const getLink = (): Promise<SignInLink> => signingIn(config, () => linkForCaller(signIns, signIn, caller.id));
  if (mayWait && client && canOpenUrls(client.capabilities)) {
    if (await elicit(signIns, signIn, getLink, need, context)) return;
    context.signal.throwIfAborted();
  }
  const otherwise = caller.id === LOCAL ? `Or sign in with: ${command}` : 'The link is yours alone, and works once.';
  const advice = `Open ${(await getLink()).url} in a browser, and then call again.`;
  throw because('needs_sign_in', new UserError(`${need} ${advice} ${otherwise}`));
}
