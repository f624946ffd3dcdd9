// A sign-in that begins with a link to Pinion. Each step is stored, so any instance can take the next.

import { randomBytes } from 'node:crypto';
import { sharedNow } from '../../base/clock.ts';
import { digest } from '../../gateway/catalog/names.ts';
import { beginFlow, finishFlow } from './grants.ts';
import type { Redirect } from './oauth-client.ts';
import { hasPassed, type OAuthLogin, type SignInRecord, timeIn } from './record.ts';
import { SIGN_IN_MS, SignInFailure } from './settings.ts';
import type { SignIn } from './sign-in.ts';

const newSecret = (): string => randomBytes(32).toString('base64url');
/** Comparing hashes tells nothing of a secret by the time that it takes. */
const isSame = (one: string, other: string): boolean => digest(one) === digest(other);

export const hasLink = ({ link }: SignInRecord, secret: string): boolean =>
  link !== undefined && !hasPassed(link.expires_at) && isSame(link.secret, secret);

export const hasFlow = ({ flow }: SignInRecord, state: string): boolean =>
  flow !== undefined && !hasPassed(flow.expires_at) && isSame(flow.state, state);

/** Gives the link's secret. Calls that fail together get the same, and one sign-in never has more than one. */
export async function makeLink(signIn: SignIn, origin: string): Promise<string> {
  const isFresh = (link: SignInRecord['link']): boolean =>
    link?.origin === origin && Date.parse(link.expires_at) - sharedNow() > SIGN_IN_MS / 2;
  let link = signIn.file.read()?.link;
  if (link && isFresh(link)) return link.secret;
  await signIn.update(async (record) => {
    link = isFresh(record.link) ? record.link : { secret: newSecret(), origin, expires_at: timeIn(SIGN_IN_MS) };
    return { link };
  });
  return link?.secret as string;
}

/** Uses the link up. Gives where the browser goes, and the cookie that it must come back with. */
export async function followLink(
  signIn: SignIn,
  secret: string,
  redirect: Redirect,
  statePrefix: string,
): Promise<{ address: string; browser: string }> {
  const next = { address: '', browser: newSecret() };
  await signIn.update(async (record) => {
    if (!hasLink(record, secret)) throw new SignInFailure('its link has been used');
    const { flow, address } = await beginFlow(signIn.target, record, redirect, statePrefix);
    next.address = address;
    return { link: undefined, flow: { ...flow, browser: next.browser, expires_at: timeIn(SIGN_IN_MS) } };
  });
  return next;
}

/** Without the cookie, a link's owner could pass Pinion's page themself and have another person do the rest. */
export async function takeRedirect(signIn: SignIn, query: URLSearchParams, browser: string): Promise<void> {
  let failure: unknown;
  let old: OAuthLogin | undefined;
  let login: OAuthLogin | undefined;
  await signIn.update(async (record) => {
    const { flow } = record;
    if (!flow || !hasFlow(record, query.get('state') ?? '')) throw new SignInFailure('it is over already');
    try {
      if (!isSame(flow.browser, browser)) {
        throw new SignInFailure('it began in another browser, or this one keeps no cookies. Ask for a new link');
      }
      old = record.login;
      login = await finishFlow(signIn.target, flow, query);
      return { flow: undefined, link: undefined, wanted_scopes: undefined, login };
    } catch (error) {
      failure = error;
      return { flow: undefined };
    }
  });
  if (login === undefined) throw failure;
  await signIn.revokeReplaced(old, login);
}
