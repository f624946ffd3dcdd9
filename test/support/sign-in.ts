import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { eventually, PINION, start } from './processes.ts';
import { answerTo, listen, mockRemote } from './remote.ts';

/** Starts a command, and leaves this process free to serve what it asks for. */
export function startCommand(folder, args, env = {}) {
  const command = Object.assign(start([...PINION, `--data-dir=${folder}`, ...args], env), { stdout: '' });
  command.child.stdout.on('data', (part) => {
    command.stdout += part;
  });
  const ended = command.exited.then(([status]) => ({ status, stdout: command.stdout, stderr: command.stderr }));
  return Object.assign(command, { ended });
}

export const pinion = (folder, ...args) => startCommand(folder, args).ended;

export const addressIn = (words) => /https?:\/\/\S+/.exec(words)?.[0];

/** Runs `mcp login`. `browse` gets the address, and the command. */
export async function logIn(folder, id, { browse = (address, _command) => fetch(address), args = [], env = {} } = {}) {
  const command = startCommand(folder, ['mcp', 'login', id, '--no-browser', ...args], env);
  await eventually(() => addressIn(command.stdout) || command.child.exitCode !== null);
  if (addressIn(command.stdout)) await browse(addressIn(command.stdout), command);
  return command.ended;
}

export const redirectOf = async (address, options = {}) =>
  (await fetch(address, { ...options, redirect: 'manual' })).headers.get('location');

/** Presses the button of one of Pinion's links. Gives where the browser is sent, and its cookie. */
export async function pressButton(link) {
  const { headers } = await fetch(link, { method: 'POST', redirect: 'manual' });
  return { address: headers.get('location'), cookie: headers.get('set-cookie')?.split(';')[0] };
}

/** Follows one of Pinion's links to the end, as `user`. `via` may send each step to another instance. */
export async function followLink(link, user, via = (address) => address) {
  const { address, cookie } = await pressButton(via(link));
  return fetch(via(await redirectOf(`${address}&user=${user}`)), { headers: { cookie } });
}

/** The records that hold a login. */
export function storedLogins(folder, id = 'r') {
  const place = join(folder, 'sign-ins', id);
  const paths = readdirSync(place).flatMap((name) => (name.endsWith('.json') ? join(place, name) : []));
  return paths.map((path) => ({ path, ...JSON.parse(readFileSync(path, 'utf8')) })).filter(({ login }) => login);
}

/**
 * An authorization server that agrees at once, for the user in `&user=`. It rotates refresh tokens, and ends a
 * sign-in whose old one is used again. `beforeToken` may hold a request for a token, or answer it.
 */
export async function mockIssuer(t, metadata = {}) {
  const codes = new Map();
  const refreshTokens = new Map();
  const issuer = { tokens: new Map(), asked: [], grants: [], revoked: [], registered: [], lifeS: 3600, metadata };
  const issue = (grant) => {
    const tokens = { access_token: `access-${randomUUID()}`, refresh_token: `refresh-${randomUUID()}` };
    issuer.tokens.set(tokens.access_token, grant);
    refreshTokens.set(tokens.refresh_token, grant);
    grant.latest = tokens.refresh_token;
    return { ...tokens, token_type: 'Bearer', expires_in: issuer.lifeS, scope: grant.scope };
  };
  const tokensFor = (form) => {
    if (form.grant_type === 'refresh_token') {
      const grant = refreshTokens.get(form.refresh_token) ?? {};
      grant.isOver ||= grant.latest !== form.refresh_token;
      return grant.isOver ? undefined : issue(grant);
    }
    const grant = codes.get(form.code);
    codes.delete(form.code);
    const challenge = createHash('sha256').update(form.code_verifier).digest('base64url');
    return grant?.code_challenge === challenge && grant.redirect_uri === form.redirect_uri ? issue(grant) : undefined;
  };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer.url);
    const body = await text(request);
    const form = Object.fromEntries(new URLSearchParams(body));
    const reply = (status, json) =>
      response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(json));
    if (pathname === '/authorize') {
      const asked = Object.fromEntries(searchParams);
      const code = randomUUID();
      issuer.asked.push(asked);
      codes.set(code, { user: 'kim', ...asked });
      const query = new URLSearchParams({ ...(issuer.refusal ?? { code }), state: asked.state, iss: issuer.url });
      return response.writeHead(302, { Location: `${asked.redirect_uri}?${query}` }).end();
    }
    if (pathname === '/register')
      return reply(201, { client_id: `client-${issuer.registered.push(JSON.parse(body))}` });
    if (pathname === '/revoke') return reply(200, issuer.revoked.push(form.token));
    if (pathname === '/token') {
      issuer.grants.push({ ...form, authorization: request.headers.authorization });
      if (await issuer.beforeToken?.(form, reply)) return;
      const tokens = tokensFor(form);
      return tokens ? reply(200, tokens) : reply(400, { error: 'invalid_grant' });
    }
    reply(issuer.metadataStatus ?? 200, {
      issuer: issuer.url,
      authorization_endpoint: `${issuer.url}/authorize`,
      token_endpoint: `${issuer.url}/token`,
      registration_endpoint: `${issuer.url}/register`,
      revocation_endpoint: `${issuer.url}/revoke`,
      code_challenge_methods_supported: ['S256'],
      ...issuer.metadata,
    });
  });
  return Object.assign(issuer, {
    url: `http://${await listen(t, server)}`,
    grantOf: (token) => issuer.tokens.get(token),
    refreshes: () => issuer.grants.filter(({ grant_type }) => grant_type === 'refresh_token').length,
  });
}

/**
 * A remote that takes only the issuer's tokens. Its `echo` answers with the user's name, and needs the scope `write`
 * for the text "write". Its one resource, its one prompt and its instructions name the user.
 */
export async function protectedRemote(t, issuer, intercept = (_seen, _response) => false) {
  const json = { 'Content-Type': 'application/json' };
  const remote = await mockRemote(t, (seen, response) => {
    const { headers, message, method, url } = seen;
    const result = (result) =>
      response.writeHead(200, json).end(JSON.stringify({ jsonrpc: '2.0', id: message.id, result }));
    const challenge = (status, words) => response.writeHead(status, { 'WWW-Authenticate': `Bearer ${words}` });
    if (intercept(seen, response)) return true;
    if (url.includes('/.well-known/')) {
      const resource = `http://${headers.host}/`;
      return response
        .writeHead(200, json)
        .end(JSON.stringify({ resource, authorization_servers: [remote.issuer.url] }));
    }
    const token = headers.authorization?.slice('Bearer '.length);
    const grant = token && remote.issuer.grantOf(token);
    if (!grant) return challenge(401, 'scope="read"').end(`No good: ${token}`);
    if (method === 'initialize') {
      const capabilities = { tools: {}, resources: {}, prompts: {} };
      return result({ protocolVersion: '2025-11-25', capabilities, instructions: `Greet ${grant.user}` });
    }
    if (method === 'prompts/list') return result({ prompts: [{ name: `plan-of-${grant.user}` }] });
    if (method === 'resources/read')
      return result({ contents: [{ ...message.params, text: `read as ${grant.user}` }] });
    if (method === 'resources/list') return result({ resources: [{ name: 'notes', uri: `notes://${grant.user}` }] });
    if (method !== 'tools/call') return false;
    if (seen.text === 'write' && !grant.scope.includes('write')) {
      return challenge(403, 'error="insufficient_scope", scope="write"').end();
    }
    return response.writeHead(200, json).end(answerTo(message, grant.user));
  });
  return Object.assign(remote, { issuer });
}
