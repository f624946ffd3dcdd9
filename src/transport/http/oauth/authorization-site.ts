import type { CallerCredentials } from '../../../auth/credentials.ts';
import { ClientDocuments, isDocumentId, type Network } from '../../../auth/oauth/client-documents.ts';
import type { ConnectionCallers } from '../../../auth/oauth/connection-callers.ts';
import { Grants, type TokenResponse } from '../../../auth/oauth/grants.ts';
import { OAuthError } from '../../../auth/oauth/oauth-error.ts';
import type { ProtectedResource } from '../../../auth/oauth/protected-resource.ts';
import { register } from '../../../auth/oauth/registration.ts';
import type { Report } from '../../../core/occurrence.ts';
import type { TimeShare } from '../../../core/time-share.ts';
import { invalidRequest, quoted } from '../../../protocol/jsonrpc.ts';
import type { Header, HttpCall } from '../engine.ts';
import { sendJson } from '../respond.ts';
import type { Site } from '../site.ts';
import { ConsentEndpoint } from './consent-endpoint.ts';
import { asOAuthError } from './failures.ts';
import { Parameters, readInTurn } from './parameters.ts';

type JsonEndpoint = (body: string, call: HttpCall) => Promise<[status: number, json: object]>;

function parseRegistration(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new OAuthError('invalid_client_metadata', 'A registration must be JSON.');
  }
}

/** Some libraries send even a public client's id as the user of `Authorization: Basic`. */
function clientIdOf(form: Parameters, call: HttpCall): string | undefined {
  const basic = /^basic +(.+)$/i.exec(call.header('authorization'))?.[1] ?? '';
  const [user] = Buffer.from(basic, 'base64').toString().split(':');
  return form.optional('client_id') ?? new Parameters(`id=${user}`).optional('id');
}

/** Serves `/oauth/`, where Pinion is an authorization server. */
export class AuthorizationSite implements Site {
  readonly #resource: ProtectedResource;
  readonly #grants: Grants;
  readonly #time: TimeShare;
  readonly #consent: ConsentEndpoint;
  readonly #endpoints: Record<string, JsonEndpoint> = {
    '/oauth/register': async (body) => [201, register(parseRegistration(body))],
    '/oauth/token': async (body, call) => [200, await this.#token(new Parameters(body), call)],
    '/oauth/revoke': async (body, call) => {
      const form = new Parameters(body);
      await this.#grants.revoke(form.required('token'), clientIdOf(form, call));
      return [200, {}];
    },
  };

  constructor(
    resource: ProtectedResource,
    credentials: CallerCredentials,
    callers: ConnectionCallers,
    network: Network,
    report?: Report,
  ) {
    this.#resource = resource;
    this.#time = credentials.strangersTime;
    this.#grants = new Grants(callers, resource.url);
    this.#consent = new ConsentEndpoint(resource, credentials, this.#grants, new ClientDocuments(network), report);
  }

  async handle(call: HttpCall, cors: readonly Header[]): Promise<void> {
    if (call.path === '/oauth/authorize') return this.#consent.handle(call, cors);
    const endpoint = this.#endpoints[call.path];
    if (endpoint === undefined) throw invalidRequest(`Nothing is at ${quoted(call.path)}.`, 404);
    const headers: Header[] = [...cors, ['Cache-Control', 'no-store']];
    try {
      if (call.method !== 'POST') {
        headers.push(['Allow', 'POST']);
        throw new OAuthError('invalid_request', 'This takes only POST.', 405);
      }
      const [status, json] = await readInTurn(call, this.#time, (body) => endpoint(body, call));
      sendJson(call, status, headers, JSON.stringify(json));
    } catch (error) {
      const { status, fields } = asOAuthError(error);
      sendJson(call, status, headers, JSON.stringify(fields));
    }
  }

  async #token(form: Parameters, call: HttpCall): Promise<TokenResponse> {
    const grantType = form.required('grant_type');
    if (grantType !== 'authorization_code' && grantType !== 'refresh_token') {
      throw new OAuthError('unsupported_grant_type', 'grant_type must be authorization_code or refresh_token.');
    }
    const clientId = clientIdOf(form, call) ?? form.required('client_id');
    form.checkResource(this.#resource);
    // A client registers again on this error. The consent page has no way to tell it so.
    if (!isDocumentId(clientId) && !this.#grants.registeredClient(clientId)) {
      const problem = 'The client is not known, or its registration has expired';
      throw new OAuthError('invalid_client', `${problem}. Register again.`);
    }
    if (grantType === 'refresh_token') return this.#grants.refresh(form.required('refresh_token'), clientId);
    const verifier = form.required('code_verifier');
    return this.#grants.redeem(form.required('code'), clientId, verifier, form.optional('redirect_uri'));
  }
}
