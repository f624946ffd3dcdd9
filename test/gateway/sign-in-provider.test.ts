// Sign-in with another's authorization server, oidc-provider, and a real browser.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import Provider from 'oidc-provider';
import { launchChromium } from '../support/browser.ts';
import { folderWith } from '../support/gateway.ts';
import { bearer } from '../support/http.ts';
import { needsProgram } from '../support/needs.ts';
import { scratch, writeTree } from '../support/processes.ts';
import { listen } from '../support/remote.ts';
import { addressIn, logIn, pinion, protectedRemote, storedLogins } from '../support/sign-in.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';

async function realIssuer(t, clients = []) {
  const server = createServer();
  const url = `http://${await listen(t, server)}`;
  const enabled = { enabled: true };
  const provider = new Provider(url, {
    clients,
    scopes: ['openid', 'offline_access', 'read', 'write'],
    features: {
      registration: enabled,
      revocation: enabled,
      clientCredentials: enabled,
      resourceIndicators: { ...enabled, getResourceServerInfo: () => ({ scope: 'read write' }) },
    },
  });
  const tokens = new Map();
  const keep = ({ jti, accountId, clientId, scope }) => tokens.set(jti, { user: accountId ?? clientId, scope });
  provider.on('access_token.saved', keep).on('client_credentials.saved', keep);
  server.on('request', provider.callback());
  return { url, tokens, grantOf: (token) => tokens.get(token) };
}

async function newPage(t) {
  const browser = await launchChromium();
  t.after(() => browser.close());
  return browser.newPage();
}

async function consent(page, user) {
  await page.fill('[name=login]', user);
  await page.fill('[name=password]', 'any');
  await page.getByRole('button', { name: 'Sign-in' }).click();
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.getByRole('heading', { name: 'Signed in to r' }).waitFor();
}

test('mcp login, a refresh and a logout work with Chromium and oidc-provider', needsProgram('chromium'), async (t) => {
  const issuer = await realIssuer(t);
  const folder = folderWith({ r: { url: (await protectedRemote(t, issuer)).url } });
  const page = await newPage(t);
  const { status, stderr } = await logIn(folder, 'r', {
    browse: (address) => page.goto(address).then(() => consent(page, 'kim')),
  });
  assert.equal(status, 0, stderr);
  const refreshTokens = new Set();
  for (let round = 0; round < 3; round++) {
    assert.equal((await pinion(folder, 'run', 'mcp__r__echo')).stdout, 'kim\n');
    refreshTokens.add(storedLogins(folder)[0].login.refresh_token);
    issuer.tokens.clear();
  }
  assert.equal(refreshTokens.size, 3);
  assert.match((await pinion(folder, 'mcp', 'logout', 'r')).stdout, /The tokens are revoked/);
});

test("a caller's link works in Chromium", needsProgram('chromium'), async (t) => {
  const remote = await protectedRemote(t, await realIssuer(t));
  const folder = folderWith({ r: { format: 2, url: remote.url, scope: 'credential' } });
  const token = (await pinion(folder, 'token', 'create', 'ann', '--rights=gateway')).stdout.trim();
  const ann = withCalls(await ownServer(t, { args: [`--data-dir=${folder}`] }), bearer(token));
  const page = await newPage(t);
  await page.goto(addressIn((await ann.call('mcp__r__echo')).text));
  await page.getByRole('button', { name: 'I am ann' }).click();
  await consent(page, 'ann-there');
  assert.deepEqual(await ann.call('mcp__r__echo'), ok('ann-there'));
});

test('client credentials need no person, with a secret or any kind of key, and get more scope', async (t) => {
  const keys = {
    rsa: generateKeyPairSync('rsa', { modulusLength: 2048 }),
    ec: generateKeyPairSync('ec', { namedCurve: 'P-256' }),
    ed: generateKeyPairSync('ed25519'),
  };
  const machine = { grant_types: ['client_credentials'], response_types: [], redirect_uris: [] };
  const secret = 'a+b c%:d-e';
  const issuer = await realIssuer(t, [
    { ...machine, client_id: 'secret', client_secret: secret },
    ...Object.entries(keys).map(([client_id, { publicKey }]) => ({
      ...machine,
      client_id,
      token_endpoint_auth_method: 'private_key_jwt',
      jwks: { keys: [publicKey.export({ format: 'jwk' })] },
    })),
  ]);
  const { url } = await protectedRemote(t, issuer);
  const folder = scratch();
  const add = (id, proof) =>
    pinion(folder, 'mcp', 'add', 'r', 'R', url, '--oauth-grant=client_credentials', `--oauth-client-id=${id}`, proof);
  const keyFlag = ({ privateKey }) =>
    `--oauth-key-file=${join(writeTree({ key: privateKey.export({ type: 'pkcs8', format: 'pem' }) }), 'key')}`;
  assert.match((await add('secret', '--oauth-client-secret=not-the-secret')).stdout, /did not start.*invalid_client/);
  for (const [id, proof] of [
    ['secret', `--oauth-client-secret=${secret}`],
    ...Object.entries(keys).map(([id, pair]) => [id, keyFlag(pair)]),
  ]) {
    assert.match((await add(id, proof)).stdout, /added with 1 tools/);
    issuer.tokens.clear();
    assert.equal((await pinion(folder, 'run', 'mcp__r__echo', 'text=write')).stdout, `${id}\n`);
  }
});
