import { because, reasonOf } from '../base/reasons.ts';
import { UserError } from '../base/user-error.ts';
import { HttpFailure, SignInNeeded, Undelivered } from '../client/link.ts';
import { McpError, Unanswered } from '../core/errors.ts';
import { explainRefusal } from './accounts/need.ts';
import type { ServerConfig } from './settings/format.ts';
import { redact } from './settings/secrets.ts';

/** The rest of a sentence about the server, which holds no secret. */
export function explain(config: ServerConfig, error: Error): string {
  if (error instanceof SignInNeeded) return explainRefusal(config, error);
  return `${redact(error.message.replace(/\.$/, ''), config)}.`;
}

/** An error for a caller, which names the server and holds no secret. */
export class ServerFailure extends UserError {
  constructor(config: ServerConfig, cause: Error) {
    super(`The server ${config.id} failed: ${explain(config, cause)}`, { cause });
    because(reasonOf(cause) ?? 'unavailable', this);
  }
}

/** What the caller gets: the server's own error, or a failure that says whether the call may have run. */
export function failureOfCall(config: ServerConfig, error: Error): Error {
  if (error instanceof McpError) return because('server_error', error);
  const hasNotRun = error instanceof Undelivered || (error instanceof HttpFailure && !error.mayHaveRun);
  if (hasNotRun) return new ServerFailure(config, error);
  const doubt = 'The call may have had its effect, and was not repeated';
  const hasAnswered = error instanceof HttpFailure && error.status !== undefined;
  const reason = reasonOf(error) ?? (hasAnswered ? 'server_error' : 'crashed');
  return because(reason, new Unanswered(`The server ${config.id} failed: ${explain(config, error)} ${doubt}.`));
}

/** The refusal behind a failure that a sign-in would mend. */
export function signInRefusalIn({ cause }: Error): SignInNeeded | undefined {
  return cause instanceof SignInNeeded ? cause : undefined;
}
