import type { Server } from '../server.ts';
import type { SignInService } from './service.ts';

/** What keeps this from being known, such as a variable that is not set, shows when the server is started. */
export async function lacksSignIn(
  { signIn }: { signIn: SignInService },
  { config, backend, supervisor }: Server,
  callerId?: string,
): Promise<boolean> {
  // An MCP server that is ready for every caller knows for itself.
  if (config.url === undefined || (supervisor && backend.isReady)) return false;
  return signIn.isMissing(config, callerId).catch(() => false);
}
