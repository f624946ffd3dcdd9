// Signs in to Pinion over plain HTTP, as a client and a person at the consent page would.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';

/** The URL is only a name: every request goes to loopback. It switches on a rate limit, which no load should reach. */
export const WITH_OAUTH: string[] = ['--public-url=https://pinion.test', '--rate-limit=1000000'];
export const REDIRECT = 'http://127.0.0.1/callback';

/** The fields that redeem a code. */
export type Code = Record<'client_id' | 'code' | 'code_verifier', string>;
export type Tokens = Record<'client_id' | 'access_token' | 'refresh_token', string>;

export interface Answer {
  status: number | undefined;
  location: string | undefined;
  body: string;
}

const agent = new Agent({ keepAlive: true, timeout: 2000 });

export const formOf = (fields: Record<string, string>): string => new URLSearchParams(fields).toString();

function checked(answer: Answer, status: number): Answer {
  if (answer.status !== status)
    throw new Error(`Wanted ${status}, but got ${answer.status}: ${answer.body.slice(-500)}`);
  return answer;
}

/** Each method throws unless it gets the answer of a success, but for those that give the `Answer`. */
export class OAuthClient {
  readonly #port: number;

  constructor(port: number) {
    this.#port = port;
  }

  async signIn(token: string): Promise<Tokens> {
    return this.redeem(await this.consent(token));
  }

  async consent(token: string): Promise<Code> {
    const metadata = JSON.stringify({ client_name: 'Bench', redirect_uris: [REDIRECT] });
    const { client_id } = JSON.parse(checked(await this.#post('/oauth/register', metadata), 201).body);
    const code_verifier = randomBytes(32).toString('base64url');
    const query = formOf({
      response_type: 'code',
      client_id,
      redirect_uri: REDIRECT,
      code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    const { location } = checked(await this.#form(`/oauth/authorize?${query}`, { token, decision: 'allow' }), 303);
    return { client_id, code_verifier, code: new URL(location as string).searchParams.get('code') as string };
  }

  tryToRedeem(code: Code): Promise<Answer> {
    return this.#form('/oauth/token', { grant_type: 'authorization_code', ...code });
  }

  async redeem(code: Code): Promise<Tokens> {
    return tokensIn(await this.tryToRedeem(code), code);
  }

  tryToRefresh({ client_id, refresh_token }: Tokens): Promise<Answer> {
    return this.#form('/oauth/token', { grant_type: 'refresh_token', client_id, refresh_token });
  }

  async refresh(tokens: Tokens): Promise<Tokens> {
    const next = tokensIn(await this.tryToRefresh(tokens), tokens);
    if (next.refresh_token === tokens.refresh_token) throw new Error('A refresh gave the same refresh token.');
    return next;
  }

  async revoke(token: string): Promise<void> {
    checked(await this.#form('/oauth/revoke', { token }), 200);
  }

  async expectAccepted(tokens: Tokens): Promise<void> {
    checked(await this.#ping(tokens), 200);
  }

  async expectRevoked(tokens: Tokens): Promise<void> {
    checked(await this.#ping(tokens), 401);
    const { body } = checked(await this.tryToRefresh(tokens), 400);
    if (JSON.parse(body).error !== 'invalid_grant') throw new Error(`A revoked refresh token got: ${body}`);
  }

  #ping({ access_token }: Tokens): Promise<Answer> {
    return this.#post('/mcp', '{"jsonrpc":"2.0","id":1,"method":"ping"}', { Authorization: `Bearer ${access_token}` });
  }

  #form(path: string, fields: Record<string, string>): Promise<Answer> {
    return this.#post(path, formOf(fields), { 'Content-Type': 'application/x-www-form-urlencoded' });
  }

  async #post(path: string, body: string, more: Record<string, string> = {}): Promise<Answer> {
    const headers = { 'Content-Type': 'application/json', ...more };
    const sent = request({ host: '127.0.0.1', port: this.#port, path, method: 'POST', headers, agent });
    // An error after the response's head also fails the reading of its body.
    const [response] = (await once(sent.on('error', () => {}).end(body), 'response')) as [IncomingMessage];
    return { status: response.statusCode, location: response.headers.location, body: await text(response) };
  }
}

export function tokensIn(answer: Answer, { client_id }: Code | Tokens): Tokens {
  const { access_token, refresh_token } = JSON.parse(checked(answer, 200).body);
  return { client_id, access_token, refresh_token };
}
