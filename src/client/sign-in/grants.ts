// The exchanges with an authorization server. Each gives what is to be stored, and stores nothing.
import * as oauth from 'oauth4webapi';
import { unionOf } from './challenge.ts';
import { type Discovered, discover } from './discovery.ts';
import { chooseClient, clientAuthentication, configuredClient, type Redirect } from './oauth-client.ts';
import { type Flow, type Grant, type Login, type SignInRecord, timeIn } from './record.ts';
import { answerOf, checkedUrl, requestOptions } from './requests.ts';
import { printable, SignInFailure, type Target } from './settings.ts';

const OFFLINE = 'offline_access';
/** A token is refreshed a tenth of its life before it expires, and at most this long before. */
const MAX_EARLY_MS = 60_000;
const MAX_LIFE_MS = 365 * 86_400_000;

type Tokens = Pick<Login, 'access_token' | 'refresh_token' | 'refresh_at' | 'granted_scopes'>;

/** More scope never costs the scope that there was. */
function scopesFor({ oauth: settings }: Target, found: Discovered, record: SignInRecord | undefined): string[] {
  const isSameIssuer = record?.login?.authorization_server.issuer === found.server.issuer;
  return unionOf(settings.scopes ?? found.scopes, isSameIssuer ? record?.login?.scopes : [], record?.wanted_scopes);
}

async function tokensIn(response: Response, target: Target, grant: Grant & Partial<Tokens>): Promise<Tokens> {
  const { authorization_server: server, client } = grant;
  const secrets = [grant.refresh_token, client.client_secret, target.oauth.client_secret];
  // Pinion has no use for an ID token, so a fault in one must not cost the other tokens.
  const { id_token: _unused, ...answer } = await answerOf(response, 'to give a token', secrets);
  const tokens = await oauth
    .processGenericTokenEndpointResponse(server, client, Response.json(answer))
    .catch(({ message }: Error) => {
      throw new SignInFailure(`its authorization server gave no usable token (${message})`);
    });
  if (tokens.token_type !== 'bearer' || /[^!-~]/.test(tokens.access_token)) {
    throw new SignInFailure('its authorization server gave a token that is not a bearer token');
  }
  const lifeMs = Math.min(1000 * (tokens.expires_in ?? 0), MAX_LIFE_MS);
  return {
    access_token: tokens.access_token,
    refresh_token: tokens.refresh_token ?? grant.refresh_token,
    refresh_at: lifeMs > 0 ? timeIn(lifeMs - Math.min(lifeMs / 10, MAX_EARLY_MS)) : undefined,
    granted_scopes: tokens.scope ? unionOf(tokens.scope.split(/[ ,]/)) : (grant.granted_scopes ?? grant.scopes),
  };
}

function tokenOptions(target: Target, { resource }: Grant): oauth.TokenEndpointRequestOptions {
  return { ...requestOptions(target), additionalParameters: { resource } };
}

function newLogin({ authorization_server, client, resource, scopes }: Grant, tokens: Tokens): Login {
  return {
    id: crypto.randomUUID(),
    signed_in_at: timeIn(0),
    authorization_server,
    client,
    resource,
    scopes,
    ...tokens,
  };
}

/** Gives the address for the browser. `statePrefix` lets whoever takes the redirect find the flow again. */
export async function beginFlow(
  target: Target,
  record: SignInRecord | undefined,
  redirect: Redirect,
  statePrefix: string = '',
): Promise<{ flow: Flow; address: string }> {
  const found = await discover(target, record?.challenge);
  const { server, resource } = found;
  if (!server.code_challenge_methods_supported?.includes('S256')) {
    throw new SignInFailure('its authorization server does not offer PKCE with S256, which MCP requires');
  }
  const address = checkedUrl(target, server.authorization_endpoint, 'authorization endpoint');
  checkedUrl(target, server.token_endpoint, 'token endpoint');
  const needed = scopesFor(target, found, record);
  // Alone, it would take the place of the scopes that a server gives by default.
  const scopes = unionOf(needed, needed.length > 0 && server.scopes_supported?.includes(OFFLINE) ? [OFFLINE] : []);
  const flow: Flow = {
    authorization_server: server,
    client: await chooseClient(target, server, redirect, scopes, record?.login),
    resource,
    scopes,
    state: statePrefix + oauth.generateRandomState(),
    code_verifier: oauth.generateRandomCodeVerifier(),
    redirect_uri: redirect.uri,
  };
  const parameters = {
    response_type: 'code',
    client_id: flow.client.client_id,
    redirect_uri: flow.redirect_uri,
    state: flow.state,
    code_challenge: await oauth.calculatePKCECodeChallenge(flow.code_verifier),
    code_challenge_method: 'S256',
    resource,
    scope: scopes.join(' '),
    // OpenID Connect ignores offline_access without this.
    prompt: scopes.includes(OFFLINE) ? 'consent' : '',
  };
  for (const [name, value] of Object.entries(parameters)) if (value) address.searchParams.set(name, value);
  return { flow, address: address.href };
}

/** The library checks `iss` and `state` first, so the words of an answer from another issuer are never shown. */
function checkedAnswer({ authorization_server, client, state }: Flow, query: URLSearchParams): URLSearchParams {
  try {
    return oauth.validateAuthResponse(authorization_server, client, query, state);
  } catch (error) {
    if (!(error instanceof oauth.AuthorizationResponseError)) {
      throw new SignInFailure(`the browser's answer does not belong to this sign-in (${(error as Error).message})`);
    }
    const said = [error.error, error.error_description].filter(Boolean).join(': ');
    throw new SignInFailure(`its authorization server refused (${printable(said)})`);
  }
}

/** `query` is that of the redirect. */
export async function finishFlow(target: Target, flow: Flow, query: URLSearchParams): Promise<Login> {
  const answer = checkedAnswer(flow, query);
  if (!answer.get('code')) throw new SignInFailure("the browser's answer holds no code");
  const response = await oauth.authorizationCodeGrantRequest(
    flow.authorization_server,
    flow.client,
    await clientAuthentication(target, flow),
    answer,
    flow.redirect_uri,
    flow.code_verifier,
    tokenOptions(target, flow),
  );
  return newLogin(flow, await tokensIn(response, target, flow));
}

/** Gives the login without its tokens if the authorization server has ended it. */
export async function refresh(target: Target, login: Login): Promise<Login> {
  const response = await oauth.refreshTokenGrantRequest(
    login.authorization_server,
    login.client,
    await clientAuthentication(target, login),
    login.refresh_token as string,
    tokenOptions(target, login),
  );
  try {
    return { ...login, ...(await tokensIn(response, target, login)) };
  } catch (error) {
    const { code } = error as SignInFailure;
    // A wrong secret in the settings can be mended, and the tokens are then as good as before.
    const isClientGone = code === 'invalid_client' && !target.oauth.client_id;
    if (code !== 'invalid_grant' && code !== 'unauthorized_client' && !isClientGone) throw error;
    return { ...login, access_token: undefined, refresh_token: undefined, refresh_at: undefined };
  }
}

/** Signs in as the client itself, with no person. */
export async function clientCredentials(target: Target, record: SignInRecord | undefined): Promise<Login> {
  const found = await discover(target, record?.challenge);
  const { server, resource } = found;
  const client = configuredClient(target, server, record?.login);
  const grant = { authorization_server: server, client, resource, scopes: scopesFor(target, found, record) };
  const response = await oauth.clientCredentialsGrantRequest(
    server,
    client,
    await clientAuthentication(target, grant),
    grant.scopes.length > 0 ? { resource, scope: grant.scopes.join(' ') } : { resource },
    requestOptions(target),
  );
  const login = newLogin(grant, await tokensIn(response, target, grant));
  return { ...login, id: record?.login?.id ?? login.id };
}

/** Gives false if the authorization server offers no way to. */
export async function revoke(target: Target, login: Login): Promise<boolean> {
  const { authorization_server: server, client } = login;
  const token = login.refresh_token ?? login.access_token;
  if (token === undefined || server.revocation_endpoint === undefined) return false;
  const authentication = await clientAuthentication(target, login);
  const response = await oauth.revocationRequest(server, client, authentication, token, requestOptions(target));
  await answerOf(response, 'to revoke the tokens', [token, client.client_secret, target.oauth.client_secret]);
  return true;
}
