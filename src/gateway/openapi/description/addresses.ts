// Where a description says that its API and its sign-in are.
import { isObject, type JsonObject } from '../../../base/json.ts';
import type { OAuthSettings } from '../../settings/oauth.ts';
import { entriesOf } from './media.ts';

export const withoutSlash = ({ origin, pathname }: URL): string => origin + pathname.replace(/\/+$/, '');

/** The first of the servers that has a whole address, with its variables' defaults. `from` is for relative ones. */
export function firstServer(servers: unknown, from: URL): URL | undefined {
  for (const { url, variables } of [servers].flat().filter(isObject)) {
    const values = new Map(entriesOf(variables).map(([name, each]) => [name, each.default ?? [each.enum].flat()[0]]));
    const address = String(url ?? '/').replace(/\{([^}]*)\}/g, (whole, name) => String(values.get(name) ?? whole));
    const found = !address.includes('{') && URL.canParse(address, from.href) ? new URL(address, from) : undefined;
    if (found && /^https?:$/.test(found.protocol)) return found;
  }
  return undefined;
}

/** Where requests go, and where the description says that they should. */
export interface Bases {
  used: URL;
  described: URL | undefined;
  isDescriptionLocal: boolean;
}

/** For an operation with servers of its own. Gives `undefined` if it is served at the API's base. */
export function baseOfOperation(servers: unknown, { used, described, isDescriptionLocal }: Bases): string | undefined {
  const own = firstServer(servers, described ?? used);
  if (own === undefined || (described && withoutSlash(own) === withoutSlash(described))) return undefined;
  if (own.origin === used.origin || own.origin === described?.origin)
    return used.origin + own.pathname.replace(/\/+$/, '');
  // A base that is not the description's stands in for all of its servers.
  if (used.origin !== described?.origin) return undefined;
  if (isDescriptionLocal) return withoutSlash(own);
  throw new Error(
    `it is served at ${own.origin}. To call it, add the description again under another id, with that as --url`,
  );
}

/** The endpoints of the description's first OAuth flow for the grant. */
export function oauthEndpoints(root: JsonObject, grant: OAuthSettings['grant'], base: URL): OAuthSettings | undefined {
  const isForClient = grant === 'client_credentials';
  const [name, oldName] = isForClient ? ['clientCredentials', 'application'] : ['authorizationCode', 'accessCode'];
  const schemes = entriesOf(root.securityDefinitions ?? Object(root.components).securitySchemes);
  const flows = schemes.map(([, scheme]) => (scheme.flow === oldName ? scheme : Object(scheme.flows)[name]));
  const flow = flows.find(isObject);
  const addressAt = (key: string): string | undefined => {
    const address = flow?.[key];
    return typeof address === 'string' && URL.canParse(address, base.href) ? new URL(address, base).href : undefined;
  };
  const endpoints = { token_endpoint: addressAt('tokenUrl'), authorization_endpoint: addressAt('authorizationUrl') };
  return flow && (isForClient ? { token_endpoint: endpoints.token_endpoint } : endpoints);
}
