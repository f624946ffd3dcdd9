// Finds the authorization server of a remote: RFC 9728, then RFC 8414 or OpenID Connect Discovery.
import type { AuthorizationServer } from 'oauth4webapi';
import { isObject, type JsonObject } from '../../base/json.ts';
import { type BearerChallenge, readChallenge } from './challenge.ts';
import { isSameIssuer, isSameOrigin, mayClaim } from './issuers.ts';
import { checkedUrl, getDocument, send } from './requests.ts';
import { type OAuthTarget, printable, SignInFailure } from './settings.ts';

const PROBE = '{"jsonrpc":"2.0","id":"sign-in","method":"ping"}';

/** The keys that Pinion uses, and so stores. */
const METADATA_KEYS: string[] = [
  'issuer',
  'authorization_endpoint',
  'token_endpoint',
  'registration_endpoint',
  'revocation_endpoint',
  'authorization_response_iss_parameter_supported',
  'client_id_metadata_document_supported',
];
const METADATA_LISTS: string[] = [
  'scopes_supported',
  'grant_types_supported',
  'code_challenge_methods_supported',
  'token_endpoint_auth_methods_supported',
];

/** The endpoints that are sent a secret, a code or a token. */
const ENDPOINTS = ['authorization_endpoint', 'token_endpoint', 'revocation_endpoint'] as const;

export const NAME_ENDPOINTS = 'set oauth.authorization_endpoint and oauth.token_endpoint';

export interface Discovered {
  server: AuthorizationServer;
  resource: string;
  /** What the remote asks for, unless the settings say otherwise. */
  scopes: string[] | undefined;
}

const pathOf = ({ pathname }: URL): string => pathname.replace(/\/$/, '');

/** The first of the documents that is there and has the key. `outages` gets the answers that do not say if one is. */
async function firstDocument(
  target: OAuthTarget,
  addresses: string[],
  key: string,
  outages: string[],
): Promise<JsonObject | undefined> {
  for (const address of new Set(addresses)) {
    const response = await getDocument(target, address);
    if (response.status >= 500 || response.status === 429) {
      outages.push(`${printable(new URL(address).origin)} answered with HTTP ${response.status}`);
    }
    const json = response.status === 200 ? await response.json().catch(() => undefined) : undefined;
    if (isObject(json) && typeof json[key] === 'string') return json;
  }
  return undefined;
}

async function askForChallenge(target: OAuthTarget): Promise<BearerChallenge> {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const response = await send(target, target.url, { method: 'POST', headers, body: PROBE });
  return readChallenge(response.headers.get('www-authenticate') ?? undefined);
}

/** Without this check, a remote could have a token issued for another service, and be handed it. */
function checkResource({ url }: OAuthTarget, resource: string): void {
  const named = URL.canParse(resource) ? new URL(resource) : undefined;
  if (named?.origin === url.origin && !named.hash && `${pathOf(url)}/`.startsWith(`${pathOf(named)}/`)) return;
  const fix = "If that is the server, give that URL. If it is the server's name at Entra, set oauth.resource to false";
  throw new SignInFailure(`its metadata is for ${printable(resource)}. ${fix}`);
}

const otherIssuer = (named: string | undefined): SignInFailure =>
  new SignInFailure(`it names the authorization server ${printable(named)}, and oauth.issuer is another`);

function chooseIssuer({ oauth, url }: OAuthTarget, metadata: JsonObject | undefined): string {
  // A server of 2025-03-26 has no such metadata, and is its own authorization server.
  if (metadata === undefined) return oauth.issuer ?? url.origin;
  const listed = [metadata.authorization_servers ?? []].flat().map(String);
  const { issuer } = oauth;
  if (issuer === undefined) return listed[0] ?? '';
  const named = listed.find((each) => isSameIssuer(each, issuer)) ?? listed.find((each) => isSameOrigin(each, issuer));
  if (named !== undefined) return named;
  throw otherIssuer(listed[0]);
}

/** `wasNamed` is false if the remote names no authorization server, so that `oauth.issuer` may be on any origin. */
function checkIssuer({ oauth }: OAuthTarget, named: string, server: AuthorizationServer, wasNamed: boolean): void {
  const mismatch = `the metadata of ${printable(named)} is for ${printable(server.issuer)}`;
  if (!mayClaim(oauth, named, server.issuer)) {
    if (isSameIssuer(named, server.issuer)) throw otherIssuer(named);
    const isTemplate = server.issuer.includes('{');
    const issuerHelps = !isTemplate && (!wasNamed || isSameOrigin(named, server.issuer));
    const fix = issuerHelps ? 'set oauth.issuer to the second' : NAME_ENDPOINTS;
    throw new SignInFailure(`${mismatch}. If you trust it, ${fix}`);
  }
  if (oauth.issuer === undefined || isSameIssuer(oauth.issuer, named)) return;
  // The remote chose this document, which may be that of another tenant who only claims to be the issuer.
  const foreign = ENDPOINTS.find((key) => server[key] !== undefined && !isSameOrigin(server[key], named));
  if (foreign === undefined) return;
  throw new SignInFailure(`${mismatch}, and has its ${foreign} on another origin. If you trust it, ${NAME_ENDPOINTS}`);
}

/** Whoever names the endpoints vouches for PKCE there. */
function configuredServer(target: OAuthTarget): AuthorizationServer {
  const { issuer, authorization_endpoint, token_endpoint, revocation_endpoint } = target.oauth;
  return {
    issuer: issuer ?? checkedUrl(target, token_endpoint, 'token endpoint').origin,
    authorization_endpoint,
    token_endpoint,
    revocation_endpoint,
    code_challenge_methods_supported: ['S256'],
  };
}

async function serverMetadata(
  target: OAuthTarget,
  issuer: string,
  wasNamed: boolean,
  outages: string[],
): Promise<AuthorizationServer> {
  const addresses = [issuer, target.oauth.issuer ?? issuer].flatMap((each) => {
    const url = checkedUrl(target, each, 'authorization server');
    return [
      `${url.origin}/.well-known/oauth-authorization-server${pathOf(url)}`,
      `${url.origin}/.well-known/openid-configuration${pathOf(url)}`,
      `${url.origin}${pathOf(url)}/.well-known/openid-configuration`,
    ];
  });
  const metadata = await firstDocument(target, addresses, 'issuer', outages);
  if (metadata === undefined && outages.length > 0) {
    throw new SignInFailure(`its OAuth metadata could not be fetched, since ${outages.at(-1)}. Try again later`);
  }
  if (metadata === undefined) {
    const fix = `If it takes a key in place of OAuth, add it again with --header. If not, ${NAME_ENDPOINTS}`;
    throw new SignInFailure(`no OAuth metadata was found at ${printable(issuer)}. ${fix}`);
  }
  checkIssuer(target, issuer, metadata as AuthorizationServer, wasNamed);
  const keys = [...METADATA_KEYS, ...METADATA_LISTS.filter((key) => Array.isArray(metadata[key]))];
  return Object.fromEntries(keys.map((key) => [key, metadata[key] ?? undefined])) as unknown as AuthorizationServer;
}

export async function discover(target: OAuthTarget, known: BearerChallenge | undefined): Promise<Discovered> {
  const { url, oauth } = target;
  const challenge = known ?? (target.isApi ? {} : await askForChallenge(target));
  const wellKnown = `${url.origin}/.well-known/oauth-protected-resource`;
  const addresses = [challenge.resource_metadata ?? [], wellKnown + pathOf(url), wellKnown].flat();
  const outages: string[] = [];
  // The remote chooses these addresses, so a private issuer in the settings must not open its network to them.
  const metadata = await firstDocument({ ...target, oauth: {} }, addresses, 'resource', outages);
  const named = oauth.resource === false ? undefined : (metadata?.resource as string | undefined);
  const resource = named ?? url.origin + pathOf(url);
  checkResource(target, resource);
  const server = oauth.token_endpoint
    ? configuredServer(target)
    : await serverMetadata(target, chooseIssuer(target, metadata), metadata !== undefined, metadata ? [] : outages);
  const supported = Array.isArray(metadata?.scopes_supported) ? metadata.scopes_supported : undefined;
  return { server, resource, scopes: challenge.scopes ?? supported };
}
