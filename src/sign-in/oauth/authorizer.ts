import { HttpFailure, SignInChanged, SignInNeeded } from '../../client/link.ts';
import type { RemoteResponse } from '../../client/links/http/response.ts';
import type { ConnectionAuthorizer } from '../../gateway/accounts/service.ts';
import { readChallenge } from './challenge.ts';
import { NO_REFRESH_TOKEN } from './settings.ts';
import type { SignIn } from './sign-in.ts';

const KEPT_SECRETS = 4;

type Send = (token: string | undefined) => Promise<RemoteResponse>;

/** The request was never acted on, whatever went wrong with its token. */
function unsent(error: Error): never {
  throw new HttpFailure(error.message, { mayHaveRun: false });
}

/** Puts a token on the requests of one connection, and answers the remote's challenges. */
export class Authorizer implements ConnectionAuthorizer {
  /** The latest tokens that were sent, which an error's text must not show. */
  secrets: string[] = [];
  /** The latest refusal, for a link that reports its end only in words. */
  refusal: SignInNeeded | undefined;
  readonly firstLoginId: string | undefined;
  loginId: string | undefined;
  readonly #signIn: SignIn;

  constructor(signIn: SignIn) {
    this.#signIn = signIn;
    this.firstLoginId = signIn.login?.id;
    this.loginId = this.firstLoginId;
  }

  /** Another process may have ended or replaced this connection's sign-in. */
  get storedLoginId(): string | undefined {
    return this.#signIn.file.readIfWhole()?.login?.id;
  }

  /** A request that is refused for its token is sent once more, if a new token can be had. */
  async fetch(send: Send): Promise<RemoteResponse> {
    if (this.loginId === undefined && this.#signIn.isRequired) await this.#takeFirstToken();
    // Until it has a sign-in or a 401, a remote costs no look at the disk.
    if (this.loginId) await this.#signIn.refreshIfDue().catch(unsent);
    const token = this.loginId && this.#token();
    if (token) this.#signIn.file.noteUse();
    const response = await send(token);
    if (!this.#isChallenge(response)) return response;
    const next = await this.#answer(response, token).catch((error: Error) => {
      response.discard();
      return error instanceof SignInChanged ? Promise.reject(error) : unsent(error);
    });
    if (next === undefined || next === token) return response;
    response.discard();
    const second = await send(next);
    if (second.status === 401) this.#signIn.refusedWhileNew(next);
    // The new token may be good, and lack the scope for this request.
    else if (this.#isChallenge(second)) await this.#signIn.noteWanted(this.#missingScopes(second));
    return second;
  }

  /** Turns the failure into a `SignInNeeded`, if a person's signing in would mend it. */
  explain(response: RemoteResponse, failure: HttpFailure): HttpFailure {
    if (this.#signIn.needsNoPerson || !this.#isChallenge(response)) return failure;
    const said = failure.message.replace(/\. Check its headers$/, '');
    const login = this.#signIn.file.readIfWhole()?.login;
    const hasRunOut = response.status === 401 && login?.access_token && !login.refresh_token;
    this.refusal = new SignInNeeded(
      hasRunOut ? `${said}. ${NO_REFRESH_TOKEN}` : said,
      response.status,
      response.status === 403 ? this.#missingScopes(response) : [],
    );
    return this.refusal;
  }

  /** The connection works. If that is with no token, the remote has stopped asking for one. */
  async connected(): Promise<void> {
    if (this.loginId === undefined) await this.#signIn.forgetChallenge();
  }

  async #takeFirstToken(): Promise<void> {
    if (this.#signIn.needsNoPerson) await this.#signIn.renew(undefined).catch(unsent);
    if (this.#token() === undefined) throw new SignInNeeded('it has no token yet', 401, []);
  }

  #isChallenge(response: RemoteResponse): boolean {
    const { status } = response;
    const isRefusal = status === 401 || (status === 403 && this.#missingScopes(response).length > 0);
    return isRefusal && response.url.origin === this.#signIn.target.url.origin;
  }

  /** To ask again for what was granted would go round in circles. */
  #missingScopes(response: RemoteResponse): string[] {
    const { error, scopes = [] } = readChallenge(response.header('www-authenticate'));
    const granted = this.#signIn.login?.granted_scopes ?? [];
    return error === 'insufficient_scope' && scopes.some((scope) => !granted.includes(scope)) ? scopes : [];
  }

  async #answer(response: RemoteResponse, token: string | undefined): Promise<string | undefined> {
    const signIn = this.#signIn;
    if (response.status === 401) await signIn.noteChallenge(readChallenge(response.header('www-authenticate')));
    else await signIn.noteWanted(this.#missingScopes(response));
    if (response.status === 401 || signIn.needsNoPerson) await signIn.renew(token);
    return this.#token();
  }

  #token(): string | undefined {
    const login = this.#signIn.file.read()?.login;
    const token = login?.access_token;
    if (token) this.loginId ??= login?.id;
    if (this.loginId && login?.id !== this.loginId) throw new SignInChanged('its sign-in has changed');
    if (token && this.secrets[0] !== token) this.secrets = [token, ...this.secrets].slice(0, KEPT_SECRETS);
    return token;
  }
}
