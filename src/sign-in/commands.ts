// Signing in, for the command line and the console.
import { UserError } from '../base/user-error.ts';
import { isForEachCaller, LOCAL } from '../gateway/accounts/whose.ts';
import { mayUseOAuth, type ServerConfig } from '../gateway/settings/format.ts';
import { redact } from '../gateway/settings/secrets.ts';
import { makeLink } from './oauth/linked-login.ts';
import { LoopbackLogin } from './oauth/loopback.ts';
import type { SignIn } from './oauth/sign-in.ts';
import { nameOf, type SignIns } from './sign-ins.ts';

export const LINK_PATH = '/sign-in/link/';
export const DOCUMENT_PATH = '/sign-in/client.json';

/** A client's id must be on https. */
export function ownDocumentAt(publicUrl: string): string | undefined {
  return /^https:/i.test(publicUrl) ? new URL(DOCUMENT_PATH, publicUrl).href : undefined;
}

/** Runs `work`, and words its failure. */
export async function signingIn<Value>(config: ServerConfig, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`The sign-in to ${config.id} failed: ${redact((error as Error).message, config)}.`);
  }
}

export async function signInOf(signIns: SignIns, config: ServerConfig, callerId: string): Promise<SignIn> {
  const { id, url } = config;
  if (config.openapi && !mayUseOAuth(config)) {
    throw new UserError(`The server ${id} has no OAuth settings. Add it again with --oauth-client-id, and no key.`);
  }
  if (url === undefined) throw new UserError(`The server ${id} is a command, and only a URL is signed in to.`);
  if (isForEachCaller(config) && callerId === 'anonymous') {
    const fix = 'Send a token of your own, from pinion token create.';
    throw new UserError(`The server ${id} needs sign-in, which all callers without a token would share. ${fix}`);
  }
  const signIn = await signingIn(config, () => signIns.ofCaller(config, callerId));
  if (signIn) return signIn;
  throw new UserError(`The server ${id} is sent its own Authorization header. To sign in, add it again without that.`);
}

export async function linkTo(signIn: SignIn, origin: string): Promise<string> {
  return `${origin}${LINK_PATH}${signIn.target.id}/${nameOf(signIn)}/${await makeLink(signIn, origin)}`;
}

/** The address at which a browser signs in. For a shared server that is for everyone, so the caller must be an admin. */
export async function linkFor(
  signIns: SignIns,
  config: ServerConfig,
  callerId: string,
  origin: string,
): Promise<string> {
  const signIn = await signInOf(signIns, config, callerId);
  if (signIn.needsNoPerson) throw new UserError(`The server ${config.id} signs in by itself, with client credentials.`);
  return signingIn(config, () => linkTo(signIn, origin));
}

/** Signs in the server, or the local caller. `showAddress` is not called if no person is needed. */
export async function logIn(
  signIns: SignIns,
  config: ServerConfig,
  publicUrl: string,
  showAddress: (address: string, paste: (text: string) => boolean) => Promise<void>,
): Promise<void> {
  const signIn = await signInOf(signIns, config, LOCAL);
  await signingIn(config, async () => {
    if (signIn.needsNoPerson) return signIn.renew(signIn.login?.access_token);
    const login = await new LoopbackLogin(signIn).begin(ownDocumentAt(publicUrl));
    await showAddress(login.address, (text) => login.paste(text));
    await login.done;
  });
}
