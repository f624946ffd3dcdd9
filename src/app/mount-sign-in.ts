import { UserError } from '../base/user-error.ts';
import type { Caller } from '../core/caller.ts';
import type { App } from './app.ts';
import type { HttpService } from './http-service.ts';

/** Adds the routes of callers' sign-in to remotes. */
export function mountSignIn(_app: App, _http: HttpService): void {}

/**
 * The address at which a browser signs in to a remote. `origin` is where that browser reaches Pinion.
 * For a shared server this signs in the server itself, so check first that the caller is an admin.
 */
export async function signInAddress(_app: App, serverId: string, _caller: Caller, _origin: string): Promise<string> {
  throw new UserError(`Signing in to ${serverId} is not built yet.`);
}

/** Forgets the tokens that `signInAddress` would get for this caller. */
export async function signOut(_app: App, serverId: string, _caller: Caller): Promise<void> {
  throw new UserError(`Signing out of ${serverId} is not built yet.`);
}
