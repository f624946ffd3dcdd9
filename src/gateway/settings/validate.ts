import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { HOST_RULE_FORM, parseHostRule } from '../../sandbox/egress/host-list.ts';
import {
  formatFor,
  hasOwnAuthorization,
  inPlainWords,
  readServer,
  SERVER_FIELDS,
  type ServerConfig,
} from './format.ts';
import type { OAuthSettings } from './oauth.ts';

const LOOPBACK_REDIRECT = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\]):\d{1,5}(\/[^#\s]*)?$/;

const ENDPOINT = /^(https?:\/\/[^/?#@\s]+([/?][^#\s]*)?$|\$\{)/i;
/** Pinion sets these, or they would take the place of what it sets, or show a secret to the browser. */
const OWN_PARAMETER =
  /^(response_(type|mode)|client_(id|secret)|redirect_uri|state|code_challenge(_method)?|scope|resource|request(_uri)?)$/;

function endpointProblem(oauth: OAuthSettings): string | undefined {
  const given = (['authorization_endpoint', 'token_endpoint', 'revocation_endpoint'] as const).filter(
    (key) => oauth[key],
  );
  if (given.length === 0) return undefined;
  const bad = given.find((key) => !ENDPOINT.test(oauth[key] as string));
  if (bad) return `oauth.${bad} must be an https URL, with no login or fragment`;
  const forPerson = oauth.grant === 'client_credentials' ? [] : (['authorization_endpoint'] as const);
  const missing = (['token_endpoint', ...forPerson, 'client_id'] as const).find((key) => !oauth[key]);
  return missing && `oauth.${given[0]} needs oauth.${missing}`;
}

function parameterProblem({ authorization_params, grant }: OAuthSettings): string | undefined {
  if (authorization_params && grant === 'client_credentials') {
    return 'oauth.authorization_params is for a sign-in page, and client_credentials has none. Leave it out';
  }
  const own = Object.keys(authorization_params ?? {}).find((name) => OWN_PARAMETER.test(name));
  return own && `oauth.authorization_params may not set ${own}. Leave it out, or use the key of oauth that is for it`;
}

function oauthProblem(config: ServerConfig): string | undefined {
  const { url, oauth } = config;
  if (oauth === undefined) return undefined;
  if (url === undefined && config.openapi) return "oauth needs the API's base as url, to which its tokens are bound";
  if (url === undefined) return 'oauth is for a url, and a command takes its secrets from env. Leave it out';
  if (hasOwnAuthorization(config)) return 'it has both oauth and an Authorization header or a login. Keep one';
  const proofs = (['client_secret', 'private_key', 'private_key_file'] as const).filter((key) => oauth[key]);
  if (proofs.length > 1) return `oauth has both ${proofs[0]} and ${proofs[1]}. Keep one`;
  if (proofs.length > 0 && !oauth.client_id) return `oauth.${proofs[0]} needs oauth.client_id`;
  if (oauth.grant === 'client_credentials' && proofs.length === 0) {
    return 'the grant client_credentials needs oauth.client_id, with a client_secret or a private key';
  }
  const badScope = oauth.scopes?.find((scope) => !/^[!#-[\]-~]{1,256}$/.test(scope));
  if (badScope !== undefined) return `${JSON.stringify(badScope)} in oauth.scopes must be one scope, with no space`;
  if (oauth.client_metadata_url && !/^(https:\/\/[^/]+\/.|\$\{)/.test(oauth.client_metadata_url)) {
    return 'oauth.client_metadata_url must be an https URL with a path';
  }
  const problem = endpointProblem(oauth) ?? parameterProblem(oauth);
  if (problem) return problem;
  const { redirect_uri } = oauth;
  if (redirect_uri === undefined || (LOOPBACK_REDIRECT.test(redirect_uri) && URL.canParse(redirect_uri)))
    return undefined;
  return 'oauth.redirect_uri must be on this machine, like http://127.0.0.1:8976/callback';
}

function checkHosts({ confine }: ServerConfig): void {
  const bad = confine?.hosts?.find((host) => parseHostRule(host) === undefined);
  if (bad !== undefined) throw new Error(`${JSON.stringify(bad)} in confine.hosts must be ${HOST_RULE_FORM}`);
}

/** Checks a new server's settings. Unknown keys are dropped. */
export function validateServer(given: JsonObject): ServerConfig {
  const known = Object.entries(given).filter(
    ([key, value]) => value !== undefined && (Object.hasOwn(SERVER_FIELDS, key) || key === 'references'),
  );
  try {
    const config = readServer({ format: formatFor(given), ...Object.fromEntries(known) }, String(given.id));
    checkHosts(config);
    const problem = oauthProblem(config);
    if (problem) throw new Error(problem);
    return config;
  } catch (error) {
    throw new UserError(inPlainWords((error as Error).message));
  }
}

/** A server that is replaced keeps its names. With another prefix it is a newcomer to the names that it asks for. */
export function addedAt(config: ServerConfig, old: ServerConfig | undefined): string | undefined {
  return old && old.prefix === config.prefix ? old.added_at : new Date().toISOString();
}
