// Wires OAuth for callers. Only a server with OAuth settings loads it.
import { readClaimRules, scopesIn } from '../auth/oauth/claim-rules.ts';
import type { Network } from '../auth/oauth/client-documents.ts';
import { ConnectionCallers } from '../auth/oauth/connection-callers.ts';
import { ProtectedResource } from '../auth/oauth/protected-resource.ts';
import { isLoopback } from '../auth/origin-policy.ts';
import { log } from '../base/log.ts';
import { UserError } from '../base/user-error.ts';
import type { Settings } from '../config/options.ts';
import type { Right } from '../core/rights.ts';
import { metadataSite } from '../transport/http/oauth/metadata-site.ts';
import type { Site } from '../transport/http/site.ts';
import type { HttpService } from './http-service.ts';

type Http = Pick<HttpService, 'credentials' | 'routes'>;

/** Takes up reloaded settings. */
type Configure = (settings: Settings) => void;

function warnIfPlain(flag: string, url: string): void {
  const { protocol, hostname } = new URL(url);
  if (protocol === 'https:' || isLoopback(hostname)) return;
  log(
    'warning',
    `${flag} is not https. Others on the network can read or change what is sent, and clients may refuse it.`,
  );
}

/** Pinion is its own authorization server. `network` is how it reaches clients' metadata documents. */
export function issueTokens(
  { credentials, routes }: Http,
  resource: ProtectedResource,
  dataDir: string,
  network?: Network,
): void {
  const callers = new ConnectionCallers(credentials, dataDir, resource.url);
  credentials.accessTokens = callers;
  const load = async (): Promise<Site> => {
    const { AuthorizationSite } = await import('../transport/http/oauth/authorization-site.ts');
    return new AuthorizationSite(resource, credentials, callers, network);
  };
  routes.mount({ prefix: '/oauth/', load });
}

async function takeJwts({ credentials }: Http, resource: ProtectedResource, issuer: string): Promise<Configure> {
  const { SubjectCallers } = await import('../auth/oauth/subject-callers.ts');
  const callers = new SubjectCallers(credentials, issuer, resource.audiences);
  credentials.accessTokens = callers;
  return (settings: Settings): void => {
    const rules = readClaimRules(settings.rules.oauthClaims);
    callers.configure(rules);
    resource.scopes = scopesIn(rules);
  };
}

export async function mountOAuth(
  settings: Settings,
  http: Http,
  rightsOn: ReadonlySet<Right>,
): Promise<Configure | undefined> {
  const { publicUrl, oauthIssuer, rules, dataDir } = settings;
  if (oauthIssuer && !publicUrl) {
    throw new UserError(
      "--oauth-issuer needs --public-url, which is the audience that the provider's tokens must have.",
    );
  }
  readClaimRules(rules.oauthClaims);
  if (!oauthIssuer && rules.oauthClaims.length > 0)
    log('warning', 'oauth-claims has no effect without --oauth-issuer.');
  if (!publicUrl) return undefined;

  warnIfPlain('--public-url', publicUrl);
  const resource = new ProtectedResource(publicUrl, oauthIssuer || publicUrl, [...rightsOn]);
  http.routes.protect(resource);
  http.routes.mount({ prefix: '/.well-known/', load: async () => metadataSite(resource, !oauthIssuer) });
  if (!oauthIssuer) {
    issueTokens(http, resource, dataDir);
    return undefined;
  }
  warnIfPlain('--oauth-issuer', oauthIssuer);
  const configure = await takeJwts(http, resource, oauthIssuer);
  configure(settings);
  return configure;
}
