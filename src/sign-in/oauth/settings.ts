import type { Headers } from '../../client/link.ts';
import type { OAuthSettings } from '../../gateway/settings/oauth.ts';

/** The remote that is signed in to, with its references expanded. */
export interface OAuthTarget {
  id: string;
  url: URL;
  headers: Headers;
  oauth: OAuthSettings;
  /** A REST API is sent no MCP, and may answer a request with no token with something else than a 401. */
  isApi?: boolean;
}

/** The message is the rest of a sentence about the server, and holds no secret. */
export class SignInFailure extends Error {
  /** The OAuth error, if the authorization server gave one. */
  readonly code: string | undefined;

  constructor(message: string, code?: string) {
    super(message);
    this.code = code;
  }
}

/** How long a link holds, and how long a browser may then take. */
export const SIGN_IN_MS = 600_000;

export const NO_REFRESH_TOKEN: string =
  'Its authorization server gave no refresh token. It may need offline_access in oauth.scopes, ' +
  'or access_type=offline or prompt=consent in oauth.authorization_params';

export const LOOPBACK: RegExp = /^(localhost|127(\.\d{1,3}){3}|\[::1\])$/;

/** Another's words, fit for a terminal, a page or a log. */
export const printable = (text: unknown): string =>
  String(text)
    .replace(/[\s\p{C}]+/gu, ' ')
    .slice(0, 300);
