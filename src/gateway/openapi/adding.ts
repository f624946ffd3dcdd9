// What `mcp add` does for a REST API, besides what it does for any server.
import { resolve } from 'node:path';
import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { howToSignIn } from '../accounts/need.ts';
import { explain } from '../failure.ts';
import type { Server } from '../server.ts';
import type { ServerConfig } from '../settings/format.ts';
import type { OAuthSettings } from '../settings/oauth.ts';
import { redact, shownTarget } from '../settings/secrets.ts';
import { validateServer } from '../settings/validate.ts';
import { readDescription } from './read.ts';
import { MAX_LISTED } from './tool.ts';

const MAX_PROBLEMS_SHOWN = 20;

/** Stores the addresses that the description has now, so that no later one can send a key or a token elsewhere. */
export async function apiSettingsFrom(given: JsonObject): Promise<ServerConfig> {
  const checked = validateServer({ ...given, oauth: undefined });
  const openapi = (checked.openapi as string).replace(/^(?!https?:|\$).*/is, (path) => resolve(path));
  const oauth = given.oauth as OAuthSettings | undefined;
  const lacksEndpoints = oauth?.client_id && !oauth.token_endpoint && !oauth.issuer;
  if (checked.url !== undefined && !lacksEndpoints) return validateServer({ ...given, openapi });
  // With no base there is nowhere to send a key, so a variable that is not set here does no harm.
  const config = { ...checked, openapi, headers: checked.url ? checked.headers : {}, oauth: { grant: oauth?.grant } };
  const { base, endpoints } = await readDescription({ config, isForAddresses: true }).catch((error: Error) => {
    throw new UserError(`MCP server '${checked.id}' was not added: ${explain(config, error)}`);
  });
  return validateServer({
    ...given,
    openapi,
    url: checked.url ?? base,
    oauth: lacksEndpoints ? { ...endpoints, ...oauth } : oauth,
  });
}

export function noticesOf(server: Server | undefined): string[] {
  const problems = server?.catalog?.api?.problems;
  if (server === undefined || problems === undefined) return [];
  const { config, tools } = server;
  const { oauth, id } = config;
  const notices = [`Its requests go to ${shownTarget(config)}`];
  if (oauth?.token_endpoint) notices.push(`Its tokens come from ${shownTarget(config, oauth.token_endpoint)}`);
  if (oauth && oauth.grant !== 'client_credentials') notices.push(howToSignIn(config));
  if (tools.size > MAX_LISTED)
    notices.push(`With over ${MAX_LISTED} tools, it is left out of tools/list. Search finds them.`);
  notices.push(...problems.slice(0, MAX_PROBLEMS_SHOWN).map((each) => redact(each, config).replace(/\p{Cc}+/gu, ' ')));
  if (problems.length > MAX_PROBLEMS_SHOWN)
    notices.push(`See all ${problems.length} problems with: pinion mcp info ${id}`);
  return notices;
}
