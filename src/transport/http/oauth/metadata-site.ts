import type { ProtectedResource } from '../../../auth/oauth/protected-resource.ts';
import { invalidRequest, quoted } from '../../../protocol/jsonrpc.ts';
import type { Header, HttpCall } from '../engine.ts';
import { sendJson } from '../respond.ts';
import type { Site } from '../site.ts';

const SERVER_METADATA_PATH = '/.well-known/oauth-authorization-server';

/** RFC 8414. */
function serverMetadata({ url, scopes }: ProtectedResource): object {
  return {
    issuer: url,
    authorization_endpoint: `${url}/oauth/authorize`,
    token_endpoint: `${url}/oauth/token`,
    registration_endpoint: `${url}/oauth/register`,
    revocation_endpoint: `${url}/oauth/revoke`,
    scopes_supported: scopes,
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: ['authorization_code', 'refresh_token'],
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: ['none'],
    revocation_endpoint_auth_methods_supported: ['none'],
    authorization_response_iss_parameter_supported: true,
    client_id_metadata_document_supported: true,
  };
}

/** Serves `/.well-known/`, where a client finds out how to sign in. */
export function metadataSite(resource: ProtectedResource, issuesTokens: boolean): Site {
  const serverPaths = issuesTokens ? [SERVER_METADATA_PATH, SERVER_METADATA_PATH + resource.basePath] : [];
  return {
    handle(call: HttpCall, cors: readonly Header[]): void {
      const { method, path } = call;
      const metadata = serverPaths.includes(path) ? serverMetadata(resource) : resource.metadataAt(path);
      if (metadata === undefined) throw invalidRequest(`Nothing is at ${quoted(path)}.`, 404);
      if (method === 'GET' || method === 'HEAD') sendJson(call, 200, cors, JSON.stringify(metadata));
      else call.send(405, [...cors, ['Allow', 'GET, HEAD']], '');
    },
  };
}
