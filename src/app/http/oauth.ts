// Wires OAuth for callers. Only a server with OAuth settings loads it.
import { CallerCredentials, type CredentialSettings } from '../../auth/credentials.ts';
import { readClaimRules, scopesIn } from '../../auth/oauth/claim-rules.ts';
import type { Network } from '../../auth/oauth/client-documents.ts';
import { ConnectionCallers } from '../../auth/oauth/connection-callers.ts';
import { scopesToAsk } from '../../auth/oauth/issuers.ts';
import { ProtectedResource } from '../../auth/oauth/protected-resource.ts';
import { isLoopback } from '../../auth/origin-policy.ts';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import type { Settings } from '../../config/options.ts';
import type { Report } from '../../core/occurrence.ts';
import { TOOL_RIGHTS } from '../../core/rights.ts';
import { metadataSite } from '../../transport/http/oauth/metadata-site.ts';
import type { Mount, Site } from '../../transport/http/site.ts';

/** Who may call a server that takes OAuth tokens, and what it serves so that they can get one. */
export interface OAuthAccess {
  credentials: CallerCredentials;
  resource: ProtectedResource;
  mounts: Mount[];
  /** Takes up reloaded settings. */
  configure?(settings: Settings): void;
}

type Terms = CredentialSettings & { report?: Report };

function warnIfPlain(flag: string, url: string): void {
  const { protocol, hostname } = new URL(url);
  if (protocol === 'https:' || isLoopback(hostname)) return;
  log(
    'warning',
    `${flag} is not https. Others on the network can read or change what is sent, and clients may refuse it.`,
  );
}

/** Pinion is its own authorization server. `network` is how it reaches clients' metadata documents. */
export function issueTokens(terms: Terms, resource: ProtectedResource, network?: Network): OAuthAccess {
  const credentials = new CallerCredentials(terms, (own) => new ConnectionCallers(own, terms.store, resource.url));
  const load = async (): Promise<Site> => {
    const { AuthorizationSite } = await import('../../transport/http/oauth/authorization-site.ts');
    const { publicAddressesOf } = await import('../../auth/oauth/public-addresses.ts');
    const { trustedAuthorities } = await import('../../client/links/http/certificates.ts');
    const internet = { addressesOf: publicAddressesOf, trustedAuthorities };
    return new AuthorizationSite(
      resource,
      credentials,
      credentials.accessTokens as ConnectionCallers,
      network ?? internet,
      terms.report,
    );
  };
  return { credentials, resource, mounts: [{ prefix: '/oauth/', load }] };
}

async function takeJwts(
  terms: CredentialSettings,
  resource: ProtectedResource,
  { oauthIssuer: issuer, oauthAudience }: Settings,
): Promise<OAuthAccess> {
  const { SubjectCallers } = await import('../../auth/oauth/subject-callers.ts');
  const { fetchFromProvider } = await import('./provider-fetch.ts');
  const audiences = oauthAudience.length > 0 ? oauthAudience : resource.audiences;
  const provider = { issuer, audiences, fetch: fetchFromProvider };
  const credentials = new CallerCredentials(terms, (own) => new SubjectCallers(own, provider));
  const configure = (settings: Settings): void => {
    const rules = readClaimRules(settings.rules.oauthClaims);
    (credentials.accessTokens as InstanceType<typeof SubjectCallers>).configure(rules);
    resource.scopes = scopesToAsk(scopesIn(rules), issuer, audiences);
  };
  return { credentials, resource, mounts: [], configure };
}

/** Gives `undefined` if the settings have no effect. */
export async function oauthAccess(settings: Settings, terms: Terms): Promise<OAuthAccess | undefined> {
  const { publicUrl, oauthIssuer, rules } = settings;
  if (oauthIssuer && !publicUrl) {
    throw new UserError(
      "--oauth-issuer needs --public-url, which is the audience that the provider's tokens must have.",
    );
  }
  readClaimRules(rules.oauthClaims);
  if (!oauthIssuer && rules.oauthClaims.length > 0)
    log('warning', 'oauth-claims has no effect without --oauth-issuer.');
  if (!oauthIssuer && settings.oauthAudience.length > 0)
    log('warning', '--oauth-audience has no effect without --oauth-issuer.');
  if (!publicUrl) return undefined;

  warnIfPlain('--public-url', publicUrl);
  // Clients ask for every scope that is listed, and none needs `metrics` in order to call tools.
  const scopes = TOOL_RIGHTS.filter((right) => terms.rightsOn.has(right));
  const resource = new ProtectedResource(publicUrl, oauthIssuer || publicUrl, scopes);
  if (oauthIssuer) warnIfPlain('--oauth-issuer', oauthIssuer);
  const access = oauthIssuer ? await takeJwts(terms, resource, settings) : issueTokens(terms, resource);
  access.mounts.push({ prefix: '/.well-known/', load: async () => metadataSite(resource, !oauthIssuer) });
  return access;
}
