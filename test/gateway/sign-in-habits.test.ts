import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readServer } from '../../src/gateway/settings/format.ts';
import { validateServer } from '../../src/gateway/settings/validate.ts';
import { checkReach } from '../../src/sign-in/oauth/addresses.ts';
import { beginFlow, finishFlow, refresh } from '../../src/sign-in/oauth/grants.ts';
import { offlineParameters, withOfflineScope } from '../../src/sign-in/oauth/habits.ts';
import { mayClaim } from '../../src/sign-in/oauth/issuers.ts';
import { configuredClient } from '../../src/sign-in/oauth/oauth-client.ts';
import { SignIns } from '../../src/sign-in/sign-ins.ts';
import { FolderStore } from '../../src/store/folder/store.ts';
import { folderWith, gateway } from '../support/gateway.ts';
import { scratch, writeTree } from '../support/processes.ts';
import { HABITS, mockProvider } from '../support/providers.ts';
import { logIn, pinion, protectedRemote, redirectOf, storedLogins } from '../support/sign-in.ts';
import { ok } from '../support/tcl.ts';

const CLIENT = { client_id: 'me', client_secret: 'a-secret' };
const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });

const SETTINGS = {
  entra: ({ endpoints }) => ({ ...CLIENT, ...endpoints, resource: false, scopes: ['api://r/.default'] }),
  google: () => ({ ...CLIENT, authorization_params: { access_type: 'offline' } }),
  atlassian: ({ origin }) => ({ ...CLIENT, issuer: origin }),
  slack: () => CLIENT,
  github: () => CLIENT,
  okta: () => ({ client_id: 'me', private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }) }),
  cognito: ({ endpoints, origin }) => ({ ...CLIENT, ...endpoints, revocation_endpoint: `${origin}/revoke` }),
};

async function setUp(t, habits) {
  const provider = await mockProvider(t, habits);
  const { url } = await protectedRemote(t, provider);
  const targetWith = (oauth) => ({ id: 'r', url: new URL(url), headers: {}, oauth });
  const signIn = async (oauth) => {
    const target = targetWith(oauth);
    const { flow, address } = await beginFlow(target, undefined, { uri: 'http://127.0.0.1/callback' });
    return finishFlow(target, flow, new URL(await redirectOf(address)).searchParams);
  };
  return { provider, url, signIn, targetWith };
}

for (const [name, habits] of Object.entries(HABITS)) {
  test(`${name}: sign in, call, refresh, be signed out there, and sign out`, async (t) => {
    const { provider, url } = await setUp(t, habits);
    const folder = folderWith({ r: { format: 4, url, oauth: SETTINGS[name](provider) } });
    const { status, stderr } = await logIn(folder, 'r');
    assert.equal(status, 0, stderr);
    const server = await gateway(t, {}, { folder });
    const echo = () => server.call('mcp__r__echo', { text: 'hi' });
    for (let calls = 0; calls < 3; calls++) {
      assert.deepEqual(await echo(), ok('kim'));
      provider.accessTokens.clear();
    }
    provider.refreshTokens.clear();
    assert.match((await echo()).text, /needs sign-in.*pinion mcp login r$/);

    await logIn(folder, 'r');
    const [{ login }] = storedLogins(folder);
    assert.match((await pinion(folder, 'mcp', 'logout', 'r')).stdout, /^Signed out of r/);
    const canRevoke = !('revocation_endpoint' in (habits.metadata ?? {}));
    assert.deepEqual([provider.revoked, storedLogins(folder)], [canRevoke ? [login.refresh_token] : [], []]);
  });
}

test('a sign-in that fails for a habit names the key that helps', async (t) => {
  const entra = await setUp(t, HABITS.entra);
  await assert.rejects(entra.signIn(CLIENT), /\{tenantid\}.*oauth\.authorization_endpoint and oauth\.token_endpoint/);
  await assert.rejects(entra.signIn({ ...CLIENT, ...entra.provider.endpoints }), /set oauth\.resource to false/);
  const atToken = await setUp(t, { token: HABITS.entra.token });
  await assert.rejects(atToken.signIn(CLIENT), /to give a token.*set oauth\.resource to false/);
  await assert.rejects((await setUp(t, HABITS.cognito)).signIn(CLIENT), /PKCE.*oauth\.token_endpoint.*\/authorize/);
  await assert.rejects((await setUp(t, HABITS.atlassian)).signIn(CLIENT), /set oauth\.issuer to the second/);

  const { url, provider } = await setUp(t, HABITS.google);
  const folder = folderWith({ r: { format: 3, url, oauth: CLIENT } });
  const hint = /no refresh token.*access_type=offline.*oauth\.authorization_params/;
  assert.match((await logIn(folder, 'r')).stderr, hint);
  provider.accessTokens.clear();
  assert.match((await pinion(folder, 'run', 'mcp__r__echo')).stderr, hint);
});

test('an issuer may differ from its name in what cannot matter, or as oauth.issuer allows', () => {
  const as = 'https://as.example';
  for (const [issuer, named, claimed, isTaken] of [
    [undefined, `${as}/`, 'https://AS.example:443', true],
    [undefined, `${as}/tenant`, as, false],
    [undefined, `${as}/a`, `${as}/A`, false],
    [as, `${as}/tenant`, as, true],
    [`${as}/tenant`, as, `${as}/tenant`, true],
    [`${as}/tenant`, `${as}/tenant`, as, true],
    [`${as}/a`, `${as}/a`, `${as}/ab`, false],
    [`${as}/a`, `${as}/b`, `${as}/b`, false],
    [as, 'https://other.example', as, false],
    [as, `${as}:8443`, as, false],
  ]) {
    assert.equal(mayClaim({ issuer }, named, claimed), isTaken, `${issuer} ${named} ${claimed}`);
  }
});

test("no setting lets a client's secret reach an origin that was not named", async (t) => {
  const other = await mockProvider(t, {});
  const tenant = await setUp(t, { named: '/tenant', metadata: { token_endpoint: other.endpoints.token_endpoint } });
  const issuer = tenant.provider.origin;
  await assert.rejects(tenant.signIn({ ...CLIENT, issuer }), /token_endpoint on another origin/);
  await assert.rejects(tenant.signIn({ ...CLIENT, issuer: other.origin }), /oauth\.issuer is another/);
  assert.deepEqual(other.posts, []);

  const login = await tenant.signIn({ ...CLIENT, ...tenant.provider.endpoints });
  await assert.rejects(refresh(tenant.targetWith({ ...CLIENT, issuer: other.origin }), login), /Sign in again/);
  assert.equal(tenant.provider.posts.length, 1);
  const fileFor = (oauth) =>
    new SignIns(new FolderStore('/'), () => {}).ofCredential({ id: 'r', url: tenant.url, oauth }).file.path;
  assert.notEqual(fileFor(other.endpoints), fileFor(tenant.provider.endpoints));
});

test("a remote does not choose who gets a client's secret at the first sign-in", () => {
  const server = { issuer: 'https://as.example' };
  const choose = (oauth, old) => configuredClient({ url: new URL('https://mcp.example'), oauth }, server, old);
  assert.throws(() => choose(CLIENT), /secret to be sent to https:\/\/as\.example.*set oauth\.issuer/);
  for (const client of [
    choose({ ...CLIENT, ...server }),
    choose({ client_id: 'me' }),
    choose(CLIENT, { authorization_server: server }),
  ]) {
    assert.deepEqual(client, { client_id: 'me' });
  }
});

test("named endpoints need no metadata, and take only their own issuer's answer", async (t) => {
  let iss = (origin) => `${origin}/tenant`;
  const needsPost = ({ client_secret }) => !client_secret && { error: 'invalid_client' };
  const { provider, signIn } = await setUp(t, { iss: (origin) => iss(origin), token: needsPost });
  const oauth = { ...CLIENT, ...provider.endpoints };
  assert.ok((await signIn(oauth)).access_token);
  iss = () => 'https://other.example';
  await assert.rejects(signIn(oauth), /"iss".*Set oauth\.issuer/);
  assert.ok((await signIn({ ...oauth, issuer: 'https://other.example/' })).access_token);
  assert.deepEqual(provider.gets, []);
});

test('a refresh names its scopes, unless the provider refuses that', async (t) => {
  const { provider, signIn, targetWith } = await setUp(t, {
    token: ({ scope }) => scope && { error: 'invalid_request' },
  });
  const login = await signIn(CLIENT);
  assert.ok(provider.grantOf((await refresh(targetWith(CLIENT), login)).access_token));
  assert.deepEqual(
    provider.posts.map(({ scope }) => scope),
    [undefined, 'read', undefined],
  );
});

test('consent is asked for only where a refresh token depends on it', async (t) => {
  const parametersAt = (authorization_endpoint, scopes_supported) => {
    const authorization_server = { authorization_endpoint, scopes_supported };
    return offlineParameters({ authorization_server, scopes: withOfflineScope(authorization_server, ['read']) });
  };
  const openid = ['openid', 'offline_access'];
  assert.deepEqual(parametersAt('https://as.example/', openid), { prompt: 'consent' });
  assert.deepEqual(parametersAt('https://as.example/', ['offline_access']), {});
  assert.deepEqual(parametersAt('https://login.microsoftonline.com/t/authorize', openid), {});
  assert.deepEqual(parametersAt('https://accounts.google.com/auth'), { access_type: 'offline', prompt: 'consent' });
  const { provider, signIn } = await setUp(t, { metadata: { scopes_supported: openid } });
  for (const prompt of ['', 'login']) await signIn({ ...CLIENT, authorization_params: { prompt } });
  assert.deepEqual(
    provider.asked.map(({ prompt }) => prompt),
    [undefined, 'login'],
  );
});

test("a remote on the Internet cannot aim OAuth's requests at a private address", async () => {
  const names = { public: ['203.0.113.1'], inner: ['10.0.0.1'], sso: ['10.0.0.2'], both: ['203.0.113.2', '10.0.0.3'] };
  const verdict = (remote, host, issuer = undefined) => {
    const target = { url: new URL(`https://${remote}`), oauth: { issuer } };
    return checkReach(target, new URL(`https://${host}`), async (name) => names[name] ?? []);
  };
  const hosts = ['sso', 'both', 'localhost', '0x7f.1', '169.254.1.1', '[::1]', '[::ffff:10.0.0.1]', '[fd00::1]'];
  for (const host of hosts) await assert.rejects(verdict('public', host), /which is private.*oauth\.issuer/, host);
  for (const remote of ['both', 'unknown']) await assert.rejects(verdict(remote, 'sso'), /which is private/);
  await verdict('public', '203.0.113.9');
  await verdict('public', '[2001:db8::1]');
  await verdict('inner', 'sso');
  await verdict('public', 'sso', 'https://sso/tenant');
});

test('the keys for endpoints and parameters come from flags, are checked, and take format 4', async () => {
  const folder = scratch();
  const url = 'https://mcp.example.com/mcp';
  const endpoints = { authorization_endpoint: 'https://as.example/a', token_endpoint: 'https://as.example/t' };
  const flags = Object.entries(endpoints).map(([key, value]) => `--oauth-${key.replace('_', '-')}=${value}`);
  flags.push('--oauth-client-id=me', '--oauth-no-resource', '--oauth-authorization-param=hint=a=b');
  await pinion(folder, 'mcp', 'add', 'r', 'R', '--disabled', '--url', url, ...flags);
  const { format, oauth } = JSON.parse(readFileSync(join(folder, 'servers/r.json'), 'utf8'));
  const expected = { client_id: 'me', ...endpoints, authorization_params: { hint: 'a=b' }, resource: false };
  assert.deepEqual([format, oauth], [4, expected]);
  for (const [oauth, problem] of [
    [endpoints, /needs oauth\.client_id/],
    [{ ...CLIENT, token_endpoint: url }, /needs oauth\.authorization_endpoint/],
    [{ ...CLIENT, authorization_endpoint: url }, /needs oauth\.token_endpoint/],
    [{ ...CLIENT, ...endpoints, token_endpoint: 'as.example/t' }, /must be an https URL/],
    [{ authorization_params: { redirect_uri: url } }, /may not set redirect_uri/],
    [{ ...CLIENT, grant: 'client_credentials', authorization_params: {} }, /has none/],
    [{ resource: url }, /boolean/],
  ]) {
    assert.throws(() => validateServer({ id: 'r', name: 'R', url, oauth }), problem);
  }
});

test('the config file takes those keys, and a later server with the same id gets no token', async (t) => {
  const { provider, url } = await setUp(t, HABITS.entra);
  const oauth = { ...SETTINGS.entra(provider), authorization_params: { max_age: 60 } };
  const configWith = (r) => `--config=${writeTree({ 'c.json': { mcpServers: { r } } })}/c.json`;
  const folder = scratch();
  await logIn(folder, 'r', { args: [configWith({ url, oauth })] });
  assert.equal(provider.asked[0].max_age, '60');
  assert.equal((await pinion(folder, configWith({ url, oauth }), 'run', 'mcp__r__echo')).stdout, 'kim\n');
  const later = await protectedRemote(t, provider);
  const { stderr } = await pinion(folder, configWith({ url: later.url, oauth }), 'run', 'mcp__r__echo');
  assert.match(stderr, /needs sign-in/);
  assert.ok(later.seen.every(({ headers }) => headers.authorization === undefined));
});

test('a server in format 4 opens whole', () => {
  const json = JSON.parse(readFileSync(join(import.meta.dirname, '../store/format-4/servers/entra.json'), 'utf8'));
  const { oauth } = new SignIns(new FolderStore(scratch()), () => {}).ofCredential(readServer(json, 'entra')).target;
  assert.deepEqual(oauth, { ...json.oauth, authorization_params: { domain_hint: 'example.com' } });
});
