// Signing in and out, for the command line and the console.
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { revoke } from '../../client/sign-in/grants.ts';
import { makeLink } from '../../client/sign-in/linked-login.ts';
import { LoopbackLogin } from '../../client/sign-in/loopback.ts';
import type { Login } from '../../client/sign-in/record.ts';
import type { SignIn } from '../../client/sign-in/sign-in.ts';
import type { ServerConfig } from '../format.ts';
import type { Gateway } from '../gateway.ts';
import { findChild } from '../management.ts';
import { redact } from '../secrets.ts';
import { type HttpCallers, isForEachCaller, LOCAL, nameOf, type SignIns } from './sign-ins.ts';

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

export async function linkFor(gateway: Gateway, server_id: string, callerId: string, origin: string): Promise<string> {
  const { config } = findChild(gateway, { server_id });
  const signIn = await signInOf(await gateway.signIns(), config, callerId);
  if (signIn.needsNoPerson) throw new UserError(`The server ${server_id} signs in by itself, with client credentials.`);
  return signingIn(config, () => linkTo(signIn, origin));
}

/** Signs in the server, or the local caller. `showAddress` is not called if no person is needed. */
export async function logIn(
  gateway: Gateway,
  server_id: string,
  publicUrl: string,
  showAddress: (address: string, paste: (text: string) => boolean) => Promise<void>,
): Promise<void> {
  const { config } = findChild(gateway, { server_id });
  const signIn = await signInOf(await gateway.signIns(), config, LOCAL);
  await signingIn(config, async () => {
    if (signIn.needsNoPerson) return signIn.renew(signIn.login?.access_token);
    const login = await new LoopbackLogin(signIn).begin(ownDocumentAt(publicUrl));
    await showAddress(login.address, (text) => login.paste(text));
    await login.done;
  });
}

/** Gives a sentence about how it went. */
function tryToRevoke({ target }: SignIn, login: Login): Promise<string> {
  const remains = 'so they hold there until they expire';
  return revoke(target, login).then(
    (wasRevoked) => (wasRevoked ? 'The tokens are revoked.' : `It cannot revoke tokens, ${remains}.`),
    ({ message }: Error) => {
      log('warning', `tokens for the server ${target.id} were deleted, but not revoked: ${message}.`);
      return `The tokens could not be revoked, ${remains}.`;
    },
  );
}

/** Says what was done. */
export async function logOut(gateway: Gateway, server_id: string, callerId: string): Promise<string> {
  const { config } = findChild(gateway, { server_id });
  const signIn = await signInOf(await gateway.signIns(), config, callerId);
  const { login, challenge } = (await signingIn(config, () => signIn.file.remove())) ?? {};
  if (challenge) await signIn.noteChallenge(challenge);
  if (login?.access_token === undefined) return `Nobody was signed in to ${server_id}.`;
  return `Signed out of ${server_id}. ${await tryToRevoke(signIn, login)}`;
}

/** Deletes the sign-ins of credentials that have ended. */
export async function removeEnded(gateway: Gateway, callers: HttpCallers): Promise<void> {
  const signIns = await gateway.signIns();
  const revocations: Promise<unknown>[] = [];
  for (const [id, file] of signIns.all()) {
    const credential = file.readIfWhole()?.credential;
    if (credential === undefined || !callers.hasEnded(credential)) continue;
    const { login } = (await file.remove()) ?? {};
    const config = gateway.children.find((child) => child.config.id === id)?.config;
    const revokeThere = async (): Promise<unknown> => {
      const signIn = config && signIns.ofCredential(config, credential);
      return login && signIn?.file === file && tryToRevoke(signIn, login);
    };
    revocations.push(revokeThere().catch(() => {}));
    signIns.forget(file);
  }
  await Promise.all(revocations);
}
