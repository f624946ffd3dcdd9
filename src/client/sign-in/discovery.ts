// Finds the authorization server of a remote: RFC 9728, then RFC 8414 or OpenID Connect Discovery.
import type { AuthorizationServer } from 'oauth4webapi';
import { isObject, type JsonObject } from '../../base/json.ts';
import { type Challenge, readChallenge } from './challenge.ts';
import { checkedUrl, getDocument, send } from './requests.ts';
import { printable, SignInFailure, type Target } from './settings.ts';

const PROBE = '{"jsonrpc":"2.0","id":"sign-in","method":"ping"}';

/** Those that Pinion uses, and so stores. */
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

export interface Discovered {
  server: AuthorizationServer;
  resource: string;
  /** What the remote asks for, unless the settings say otherwise. */
  scopes: string[] | undefined;
}

const pathOf = ({ pathname }: URL): string => pathname.replace(/\/$/, '');

/** The first of the documents that is there and has the key. `outages` gets the answers that do not say if one is. */
async function firstDocument(
  target: Target,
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

async function askForChallenge(target: Target): Promise<Challenge> {
  const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
  const response = await send(target, target.url, { method: 'POST', headers, body: PROBE });
  return readChallenge(response.headers.get('www-authenticate') ?? undefined);
}

/** Or else a remote could have a token issued for another service, and be handed it. */
function checkResource({ url }: Target, resource: string): void {
  const named = URL.canParse(resource) ? new URL(resource) : undefined;
  if (named?.origin === url.origin && !named.hash && `${pathOf(url)}/`.startsWith(`${pathOf(named)}/`)) return;
  throw new SignInFailure(`its metadata is for ${printable(resource)}. If that is the server, give that URL`);
}

function chooseIssuer({ oauth, url }: Target, metadata: JsonObject | undefined): string {
  // A server of 2025-03-26 has no such metadata, and is its own authorization server.
  if (metadata === undefined) return oauth.issuer ?? url.origin;
  const listed = [metadata.authorization_servers ?? []].flat().map(String);
  const bare = (issuer: string): string => issuer.replace(/\/$/, '');
  if (oauth.issuer === undefined) return listed[0] ?? '';
  if (listed.map(bare).includes(bare(oauth.issuer))) return oauth.issuer;
  throw new SignInFailure(`it names the authorization server ${printable(listed[0])}, and oauth.issuer is another`);
}

async function serverMetadata(
  target: Target,
  issuer: string,
  wasNamed: boolean,
  outages: string[],
): Promise<AuthorizationServer> {
  const url = checkedUrl(target, issuer, 'authorization server');
  const addresses = [
    `${url.origin}/.well-known/oauth-authorization-server${pathOf(url)}`,
    `${url.origin}/.well-known/openid-configuration${pathOf(url)}`,
    `${url.origin}${pathOf(url)}/.well-known/openid-configuration`,
  ];
  const metadata = await firstDocument(target, addresses, 'issuer', outages);
  if (metadata === undefined && outages.length > 0) {
    throw new SignInFailure(`its OAuth metadata could not be fetched, since ${outages.at(-1)}. Try again later`);
  }
  if (metadata === undefined) {
    const fix = 'If it takes a key in place of OAuth, add it again with --header';
    throw new SignInFailure(`no OAuth metadata was found at ${printable(issuer)}. ${fix}`);
  }
  if (metadata.issuer !== issuer && (wasNamed || metadata.issuer !== url.href)) {
    const fix = 'If they differ only by a last slash, set oauth.issuer to the second';
    throw new SignInFailure(`the metadata of ${printable(issuer)} is for ${printable(metadata.issuer)}. ${fix}`);
  }
  const keys = [...METADATA_KEYS, ...METADATA_LISTS.filter((key) => Array.isArray(metadata[key]))];
  return Object.fromEntries(keys.map((key) => [key, metadata[key] ?? undefined])) as unknown as AuthorizationServer;
}

export async function discover(target: Target, known: Challenge | undefined): Promise<Discovered> {
  const { url } = target;
  const challenge = known ?? (await askForChallenge(target));
  const wellKnown = `${url.origin}/.well-known/oauth-protected-resource`;
  const addresses = [challenge.resource_metadata ?? [], wellKnown + pathOf(url), wellKnown].flat();
  const outages: string[] = [];
  const metadata = await firstDocument(target, addresses, 'resource', outages);
  const resource = (metadata?.resource as string | undefined) ?? url.origin + pathOf(url);
  checkResource(target, resource);
  const server = await serverMetadata(
    target,
    chooseIssuer(target, metadata),
    metadata !== undefined,
    metadata ? [] : outages,
  );
  const supported = Array.isArray(metadata?.scopes_supported) ? metadata.scopes_supported : undefined;
  return { server, resource, scopes: challenge.scopes ?? supported };
}
