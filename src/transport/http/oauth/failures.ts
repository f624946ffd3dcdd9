import { OAuthError } from '../../../auth/oauth/oauth-error.ts';
import { log, logBug } from '../../../base/log.ts';
import { shortageOf } from '../../../base/shortage.ts';
import { UserError } from '../../../base/user-error.ts';

/** A failure of the server's own, such as a full disk, is logged. The client is only told to try again. */
export function asOAuthError(error: unknown): OAuthError {
  if (error instanceof OAuthError) return error;
  const known = error instanceof UserError ? error.message : shortageOf(error);
  if (known) log('error', `a client could not sign in. ${known}`);
  else logBug(error);
  return new OAuthError(
    'temporarily_unavailable',
    'The server cannot do this now. Try again; its log has the cause.',
    503,
  );
}
