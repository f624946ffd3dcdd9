// Signs in to Pinion over plain HTTP, as a client and a person at the consent page would.
import { createHash, randomBytes } from 'node:crypto';
import { send } from './http.ts';

export const REDIRECT = 'http://127.0.0.1:1/callback';

export const formOf = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined) as string[][]).toString();

/** `url` is any URL of the server. It need not be the public one. */
export const postForm = (url, path, fields, headers = {}) =>
  send(new URL(path, url), {
    body: formOf(fields),
    headers: { 'Content-Type': 'application/x-www-form-urlencoded', ...headers },
  });

export const register = (url, metadata = {}) =>
  send(new URL('/oauth/register', url), { body: { client_name: 'Test', redirect_uris: [REDIRECT], ...metadata } });

/** The path of a consent page, and the fields that will redeem its code. */
export function authorization(client_id, more = {}) {
  const code_verifier = randomBytes(32).toString('base64url');
  const query = {
    response_type: 'code',
    client_id,
    redirect_uri: REDIRECT,
    code_challenge: createHash('sha256').update(code_verifier).digest('base64url'),
    code_challenge_method: 'S256',
    ...more,
  };
  const fields = { grant_type: 'authorization_code', client_id, code_verifier, redirect_uri: query.redirect_uri };
  return { path: `/oauth/authorize?${formOf(query)}`, fields };
}

/** Goes as far as the code, and gives the fields that redeem it. */
export async function consent(url, token, more = {}) {
  const { path, fields } = authorization((await register(url)).json.client_id, more);
  const { headers, status, body } = await postForm(url, path, { token, decision: 'allow' });
  if (status !== 303) throw new Error(`The consent page answered ${status}: ${body.slice(body.indexOf('<main>'))}`);
  return { ...fields, code: new URL(headers.location).searchParams.get('code') };
}

/** Gives `{ access_token, refresh_token, client_id, … }` for one of Pinion's tokens. The server needs `--public-url`. */
export async function oauthTokens(url, token, more = {}) {
  const fields = await consent(url, token, more);
  const { status, json, body } = await postForm(url, '/oauth/token', fields);
  if (status !== 200) throw new Error(`The token endpoint answered ${status}: ${body}`);
  return { ...json, client_id: fields.client_id };
}

/** Gives the whole response. */
export const refresh = (url, { client_id, refresh_token }) =>
  postForm(url, '/oauth/token', { grant_type: 'refresh_token', client_id, refresh_token });

/** Gives the next pair, in the shape of `oauthTokens`. */
export async function refreshed(url, pair) {
  const { status, json, body } = await refresh(url, pair);
  if (status !== 200) throw new Error(`The refresh was answered with ${status}: ${body}`);
  return { ...pair, ...json };
}
