// The authorization endpoint. The page's form posts to the page's own URL, so nothing is kept between the two requests.
import type { CallerCredentials, TokenLogin } from '../../../auth/credentials.ts';
import type { Client } from '../../../auth/oauth/client.ts';
import { type ClientDocuments, isDocumentId } from '../../../auth/oauth/client-documents.ts';
import type { Grants } from '../../../auth/oauth/grants.ts';
import { OAuthError } from '../../../auth/oauth/oauth-error.ts';
import type { ProtectedResource } from '../../../auth/oauth/protected-resource.ts';
import {
  isLoopbackRedirect,
  isValidRedirect,
  REDIRECT_FORM,
  redirectKey,
  withParameters,
} from '../../../auth/oauth/redirects.ts';
import { parseSecret } from '../../../auth/oauth/secrets.ts';
import { UNKNOWN } from '../../../core/call.ts';
import type { Report } from '../../../core/occurrence.ts';
import { RIGHTS, type Right } from '../../../core/rights.ts';
import type { Header, HttpCall } from '../engine.ts';
import { consentPage, PAGE_HEADERS, problemPage } from './consent-page.ts';
import { asOAuthError } from './failures.ts';
import { Parameters, readInTurn } from './parameters.ts';

const GUESSES_A_MINUTE = 10;
const CODE_CHALLENGE = /^[\w-]{43}$/;

interface AuthorizationRequest {
  clientId: string;
  /** Absent while its document cannot be fetched for a stranger. The redirect is then not yet known to be its own. */
  client: Client | undefined;
  redirectUri: string;
  state: string | undefined;
}

interface Terms {
  codeChallenge: string;
  rights: Right[];
}

type ConsentResponse = { status: number; html: string } | { location: string };

function checkRedirect(client: Client, redirectUri: string): void {
  if (client.redirectKeys.includes(redirectKey(redirectUri))) return;
  throw new OAuthError('invalid_request', 'The redirect_uri is not one that this client has registered.');
}

export class ConsentEndpoint {
  readonly #resource: ProtectedResource;
  readonly #credentials: CallerCredentials;
  readonly #grants: Grants;
  readonly #report: Report | undefined;
  readonly #documents: ClientDocuments;
  /** When each recent wrong token came. */
  #guesses: number[] = [];

  constructor(
    resource: ProtectedResource,
    credentials: CallerCredentials,
    grants: Grants,
    documents: ClientDocuments,
    report?: Report,
  ) {
    this.#report = report;
    this.#resource = resource;
    this.#credentials = credentials;
    this.#grants = grants;
    this.#documents = documents;
  }

  async handle(call: HttpCall, cors: readonly Header[]): Promise<void> {
    if (!['GET', 'HEAD', 'POST'].includes(call.method)) return call.send(405, [...cors, ['Allow', 'GET, POST']], '');
    const answering = readInTurn(call, this.#credentials.strangersTime, (body) => this.#answer(call, body));
    const answer = await answering.catch((error: unknown): ConsentResponse => {
      const { status, message } = asOAuthError(error);
      return { status, html: problemPage(message) };
    });
    const headers = [...cors, ...PAGE_HEADERS];
    if ('location' in answer) call.send(303, [...headers, ['Location', answer.location]], '');
    else call.send(answer.status, answer.status === 429 ? [...headers, ['Retry-After', '60']] : headers, answer.html);
  }

  async #answer(call: HttpCall, body: string): Promise<ConsentResponse> {
    const query = new Parameters(call.query);
    const form = call.method === 'POST' ? new Parameters(body) : undefined;
    const request = await this.#readRequest(query);
    let terms: Terms;
    try {
      terms = this.#readTerms(query);
    } catch (error) {
      return this.#reject(request, asOAuthError(error));
    }
    if (form === undefined) return this.#page(request, terms);
    if (form.optional('decision') === 'deny') {
      const denial = new OAuthError('access_denied', 'The request was denied.');
      return request.client ? { location: this.#backTo(request, denial.fields) } : this.#reject(request, denial);
    }
    try {
      return await this.#approve(request, terms, form.optional('token') ?? '');
    } catch (error) {
      return this.#page(request, terms, asOAuthError(error));
    }
  }

  async #readRequest(query: Parameters): Promise<AuthorizationRequest> {
    const clientId = query.required('client_id');
    const redirectUri = query.required('redirect_uri');
    if (!isValidRedirect(redirectUri))
      throw new OAuthError('invalid_request', `The redirect_uri must be ${REDIRECT_FORM}.`);
    const client = isDocumentId(clientId) ? await this.#documents.findIfIdle(clientId) : this.#registered(clientId);
    if (client) checkRedirect(client, redirectUri);
    return { clientId, client, redirectUri, state: query.optional('state') };
  }

  #registered(clientId: string): Client {
    const client = this.#grants.registeredClient(clientId);
    if (client) return client;
    const fix = 'Remove this server from the client, and add it again';
    throw new OAuthError('invalid_client', `The client is not known, or its registration has expired. ${fix}.`);
  }

  #readTerms(query: Parameters): Terms {
    if (query.required('response_type') !== 'code') {
      throw new OAuthError('unsupported_response_type', 'response_type must be code.');
    }
    const codeChallenge = query.required('code_challenge');
    if (query.optional('code_challenge_method') !== 'S256' || !CODE_CHALLENGE.test(codeChallenge)) {
      throw new OAuthError('invalid_request', 'The request needs PKCE, with code_challenge_method=S256.');
    }
    query.checkResource(this.#resource);
    // Clients send scopes of their own invention. The token response says what they got.
    const asked = query.optional('scope')?.split(' ') ?? [];
    const named = RIGHTS.filter((right) => asked.includes(right));
    const rights = named.length > 0 ? named : RIGHTS.filter((right) => this.#resource.scopes.includes(right));
    return { codeChallenge, rights };
  }

  async #approve(request: AuthorizationRequest, terms: Terms, token: string): Promise<ConsentResponse> {
    const login = await this.#logIn(token.trim().replace(/^bearer +/i, '')).catch((error: unknown) => {
      if (error instanceof OAuthError)
        this.#report?.({ caller: UNKNOWN, tool: '(oauth sign-in)', reason: 'bad_token', message: error.message });
      throw error;
    });
    const rights = terms.rights.filter((right) => login.caller.rights.has(right));
    if (rights.length === 0) {
      throw new OAuthError('access_denied', 'This token has none of the rights that are asked for. Use another.', 403);
    }
    const { clientId, redirectUri } = request;
    const client = request.client ?? (await this.#documents.find(clientId));
    checkRedirect(client, redirectUri);
    const code = await this.#grants.issueCode({ ...terms, login, client, redirectUri, rights });
    const message = `${client.name} at ${redirectUri} was given ${rights.join(', ')}.`;
    await this.#report?.({ caller: login.caller, tool: '(oauth sign-in)', message });
    return { location: this.#backTo(request, { code }) };
  }

  async #logIn(token: string): Promise<TokenLogin> {
    const login = await this.#credentials.loginOf(token);
    // A stored token cannot be guessed, so others' guesses never lock it out. PINION_TOKEN is whatever someone chose.
    if (login?.stored) return login;
    if (this.#credentials.hasExpired(token)) {
      throw new OAuthError('access_denied', 'That token has expired. Get another from pinion token create.', 403);
    }
    const now = performance.now();
    this.#guesses = this.#guesses.filter((time) => time > now - 60_000);
    if (this.#guesses.length >= GUESSES_A_MINUTE) {
      const fix = 'Wait a minute, or use a valid token from pinion token create';
      throw new OAuthError('access_denied', `Too many wrong tokens have been tried. ${fix}.`, 429);
    }
    if (login) return login;
    this.#guesses.push(now);
    const problem = parseSecret(token) ? 'That token belongs to a connected client' : 'That token is not valid';
    throw new OAuthError('access_denied', `${problem}. Use one from pinion token create.`, 403);
  }

  #page(
    { clientId, client, redirectUri }: AuthorizationRequest,
    { rights }: Terms,
    problem?: OAuthError,
  ): ConsentResponse {
    const publisher = isDocumentId(clientId) ? new URL(clientId).host : undefined;
    const html = consentPage({
      server: new URL(this.#resource.url).host,
      clientName: client?.name ?? (publisher as string),
      publisher,
      redirectUri,
      rights,
      problem: problem?.message,
    });
    return { status: problem?.status ?? 200, html };
  }

  /** Anyone may register any site, so a redirect that needs no click would lend this server's name to a link. */
  #reject(request: AuthorizationRequest, error: OAuthError): ConsentResponse {
    const location = request.client && this.#backTo(request, error.fields);
    if (location && isLoopbackRedirect(location)) return { location };
    return { status: error.status, html: problemPage(error.message, location) };
  }

  #backTo({ redirectUri, state }: AuthorizationRequest, result: Record<string, string>): string {
    return withParameters(redirectUri, { ...result, ...(state && { state }), iss: this.#resource.url });
  }
}
