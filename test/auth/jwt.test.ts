// Pinion with the operator's own provider.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import Provider from 'oidc-provider';
import { CallerCredentials } from '../../src/auth/credentials.ts';
import { readClaimRules, ruleFor } from '../../src/auth/oauth/claim-rules.ts';
import { Provider as JwtProvider } from '../../src/auth/oauth/provider.ts';
import { SubjectCallers } from '../../src/auth/oauth/subject-callers.ts';
import { VerifiedTokens } from '../../src/auth/oauth/verified-tokens.ts';
import { Budget } from '../../src/core/budget.ts';
import { FolderStore } from '../../src/store/folder/store.ts';
import { bearer, EVENTS, open, post, readEvents, send } from '../support/http.ts';
import { tcl, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { postForm } from '../support/oauth.ts';
import { eventually, runPinion, scratch, writeTree } from '../support/processes.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';

const PUBLIC = 'https://mcp.example.com';
const echo = toolCall('echo', { message: 'hi' });
const now = () => Math.floor(Date.now() / 1000);
const statusOf = async ({ url }, token, message = echo) => (await post(url, message, bearer(await token))).status;

async function listening(t, handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A provider that signs whatever it is told to. It has only OAuth's metadata, and not OpenID's. */
async function pliantProvider(t) {
  const provider = { keys: [], isDown: false, fetches: 0 };
  const origin = await listening(t, ({ url }, response) => {
    const json = {
      '/.well-known/oauth-authorization-server/realm': { issuer: provider.issuer, jwks_uri: `${origin}/keys` },
      '/keys': { keys: provider.keys },
    }[url];
    if (url === '/keys') provider.fetches++;
    response.writeHead(provider.isDown ? 502 : json ? 200 : 404, { 'Content-Type': 'application/json' });
    response.end(JSON.stringify(json));
  });
  provider.issuer = `${origin}/realm`;
  provider.newKey = async (kid, isPublished = true) => {
    const { publicKey, privateKey } = await generateKeyPair('ES256');
    if (isPublished) provider.keys.push({ ...(await exportJWK(publicKey)), kid });
    return (claims = {}) =>
      new SignJWT({ iss: provider.issuer, aud: `${PUBLIC}/mcp`, sub: 'kim', exp: now() + 600, ...claims })
        .setProtectedHeader({ alg: 'ES256', kid })
        .sign(privateKey);
  };
  provider.sign = await provider.newKey('first');
  return provider;
}

async function start(t, issuer, rules = [], { args = [], ...options } = {}) {
  const config = join(writeTree({ 'config.json': { 'oauth-claims': rules } }), 'config.json');
  const flags = [`--public-url=${PUBLIC}`, `--oauth-issuer=${issuer}`, `--config=${config}`, '--privileged', ...args];
  return Object.assign(await ownServer(t, { ...options, args: flags }), { config });
}

test("oidc-provider's tokens get the rights of their scopes, and only if they are for this server", async (t) => {
  let serve;
  const issuer = await listening(t, (request, response) => serve(request, response));
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const client = { client_id: 'robot', client_secret: 'secret' };
  serve = new Provider(issuer, {
    jwks: { keys: [await exportJWK(privateKey)] },
    clients: [
      {
        ...client,
        grant_types: ['client_credentials'],
        redirect_uris: [],
        response_types: [],
        token_endpoint_auth_method: 'client_secret_post',
      },
    ],
    ttl: { ClientCredentials: 600 },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({
          audience,
          scope: 'mcp:use mcp:admin other',
          accessTokenFormat: 'jwt',
        }),
      },
    },
  }).callback();
  const rules = [
    { when: { scope: 'mcp:admin' }, rights: ['basic', 'admin'] },
    { when: { scope: 'mcp:use' }, rights: ['basic'], tools: ['echo'] },
  ];
  const server = await start(t, issuer, rules, { env: { PINION_TOKEN: 'owner' } });
  const get = (path) => send(new URL(path, server.url), { method: 'GET' });
  const { json } = await get('/.well-known/oauth-protected-resource/mcp');
  assert.deepEqual([json.authorization_servers, json.scopes_supported], [[issuer], ['mcp:admin', 'mcp:use']]);
  assert.equal((await get('/.well-known/oauth-authorization-server')).status, 404);
  assert.equal((await postForm(server.url, '/oauth/register', {})).status, 401);

  const token = async (scope, resource = json.resource) =>
    JSON.parse(
      (await postForm(issuer, '/token', { ...client, grant_type: 'client_credentials', scope, resource })).body,
    ).access_token;
  assert.deepEqual(await withCalls(server, bearer(await token('mcp:use'))).listed(), ['echo']);
  assert.equal(await statusOf(server, token('mcp:use mcp:admin'), toolCall('sbin__tcl_tool_reload')), 200);
  assert.equal(await statusOf(server, token('mcp:use', 'https://other.example.com/mcp')), 401);
  const { status, headers } = await post(server.url, echo, bearer(await token('other')));
  assert.equal(status, 403);
  assert.match(headers['www-authenticate'], /"insufficient_scope", resource_metadata=.*, scope="mcp:admin mcp:use"$/);
  assert.equal(await statusOf(server, 'owner'), 200);
});

test('a JWT needs the issuer, the audience, a subject, a lifetime and a good signature', async (t) => {
  const provider = await pliantProvider(t);
  const server = await start(t, provider.issuer, [], { args: ['--audit-log=-'] });
  for (const claims of [{}, { aud: ['other', PUBLIC] }, { nbf: now() + 20 }, { sub: 'local#a*\né語' }]) {
    assert.equal(await statusOf(server, provider.sign(claims)), 200, JSON.stringify(claims));
  }
  await eventually(() => server.stderr.includes('"caller":"jwt:local%23a%2A%0A%E9%u8A9E"'));
  assert.equal(await statusOf(server, provider.sign(), toolCall('sbin__tcl_tool_reload')), 403);
  const good = { iss: provider.issuer, aud: PUBLIC, sub: 'kim', exp: now() + 600 };
  const bad = [
    ...[{ iss: `${provider.issuer}2` }, { aud: `${PUBLIC}/other` }, { aud: undefined }, { sub: undefined }].map(
      provider.sign,
    ),
    ...[{ exp: now() - 1 }, { exp: undefined }, { nbf: now() + 600 }, { cnf: { jkt: 'a' } }].map(provider.sign),
    (await provider.newKey('first', false))(),
    new UnsecuredJWT(good).encode(),
    new SignJWT(good)
      .setProtectedHeader({ alg: 'HS256', kid: 'first' })
      .sign(Buffer.from(JSON.stringify(provider.keys[0]))),
    'eyJ.a.b',
  ];
  for (const [index, token] of bad.entries()) assert.equal(await statusOf(server, token), 401, `token ${index}`);
});

for (const { engine, options } of ENGINES) {
  test(`a new key works at once, and a provider that is down means 503, on ${engine}`, options, async (t) => {
    const provider = await pliantProvider(t);
    provider.isDown = true;
    const server = await start(t, provider.issuer, [], { engine });
    const large = toolCall('echo', { message: 'x'.repeat(1_000_000) });
    assert.equal(await statusOf(server, provider.sign()), 503);
    assert.equal(await statusOf(server, provider.sign({ iss: 'https://other.example.com' })), 401);
    await eventually(() => /cannot get the keys of --oauth-issuer/.test(server.stderr));
    provider.isDown = false;
    assert.equal(await statusOf(server, provider.sign(), large), 200);

    provider.keys.length = 0;
    const sign = await provider.newKey('second');
    assert.equal(await statusOf(server, sign()), 200);
    const before = provider.fetches;
    const withdrawn = await Promise.all(Array.from({ length: 30 }, () => statusOf(server, provider.sign())));
    assert.deepEqual([[...new Set(withdrawn)], provider.fetches - before < 30], [[401], true]);

    provider.isDown = true;
    assert.equal(await statusOf(server, sign()), 200);
    assert.equal(await statusOf(server, (await provider.newKey('third'))()), 503);
  });
}

test("a subject's sessions outlive its first token, and its work ends with its last", async (t) => {
  const provider = await pliantProvider(t);
  const rules = [{ when: { groups: 'ops' }, rights: 'basic,admin' }, { rights: ['basic'] }];
  const server = await start(t, provider.issuer, rules);
  const run = async (token, script) => withCalls(server, bearer(await token)).run(script, { session: 'a' });
  await run(provider.sign({ sub: 'warm' }), 'list');
  const [first, brief] = await Promise.all(['kim', 'brief'].map((sub) => provider.sign({ sub, exp: now() + 6 })));
  await run(first, 'set kept yes');
  const second = await provider.sign();
  assert.deepEqual(await run(second, 'set kept'), ok('yes'));
  const body = tcl('puts begun; after 25000', {}, { progressToken: 1 });
  const stream = readEvents(await open(server.url, { body, headers: { ...EVENTS, ...bearer(brief) } }));
  await eventually(() => stream.closed);
  assert.match(stream.events.at(-1).data, /This credential has ended/);
  await eventually(async () => (await statusOf(server, first)) === 401);
  assert.deepEqual(await run(second, 'set kept'), ok('yes'));
  for (const claims of [{ sub: 'other' }, { groups: ['ops'] }]) {
    assert.deepEqual(await run(provider.sign(claims), 'info exists kept'), ok('0'));
  }
});

test('a reload takes up new rules, and keeps the sessions of those whom it does not change', async (t) => {
  const provider = await pliantProvider(t);
  const server = await start(t, provider.issuer);
  const [kim, other] = [await provider.sign(), await provider.sign({ sub: 'other' })];
  const count = (token) => withCalls(server, bearer(token)).run('incr n', { session: 'a' });
  for (const token of [kim, other]) assert.deepEqual(await count(token), ok('1'));
  writeFileSync(server.config, JSON.stringify({ 'oauth-claims': [{ when: { sub: 'kim' }, rights: ['basic'] }] }));
  server.child.kill('SIGHUP');
  await eventually(() => server.stderr.includes('reloaded the settings'));
  assert.equal(await statusOf(server, other), 403);
  assert.deepEqual(await count(kim), ok('2'));
});

test('a rule matches lists, scopes, wildcards and nested claims', () => {
  const claims = {
    email: 'kim@example.com',
    verified: true,
    scope: 'a b',
    realm: { roles: ['x', 'y'] },
    'https://a.test/r': 'z',
  };
  const matches = (when) => ruleFor(claims, readClaimRules([{ entry: { when, rights: [] } }])) !== undefined;
  for (const when of [
    {},
    { email: '*@example.com', verified: true },
    { scope: ['c', 'b'] },
    { 'realm.roles': 'y' },
    { 'https://a.test/r': 'z' },
  ]) {
    assert.ok(matches(when), JSON.stringify(when));
  }
  for (const when of [
    { email: 'kim' },
    { scope: 'a', verified: false },
    { absent: '*' },
    { realm: '*' },
    { 'constructor.name': '*' },
  ]) {
    assert.ok(!matches(when), JSON.stringify(when));
  }
});

test('a bad rule stops the start, and pinion check, with its line', () => {
  for (const [rule, message] of [
    ['{"right": ["basic"]}', /"right" is not a key of a rule\..*rights/],
    ['{"rights": ["root"]}', /"root" is not a right/],
    ['{"when": {"a": "b"}}', /"rights" must be a list/],
    ['{"when": {"a": {"b": "c"}}, "rights": []}', /"outer.inner"/],
    ['{"when": {"scope": "a b"}, "rights": []}', /one scope/],
    ['{"rights": [], "tools": ["a b"]}', /"tools" must be/],
    ['"basic"', /must be an object/],
  ]) {
    const config = join(
      writeTree({ 'config.json': `{"oauth-claims": [\n{"rights": []},\n${rule}\n]}` }),
      'config.json',
    );
    for (const words of [
      ['serve', '--port=0'],
      ['check', 'ls'],
    ]) {
      const { status, stderr } = runPinion([...words, `--config=${config}`]);
      assert.notEqual(status, 0);
      assert.match(stderr, /config\.json(:|, line )3/);
      assert.match(stderr, message);
    }
  }
});

test('the users who are signed in are bounded', async (t) => {
  // Signing and checking 20,000 tokens would take long, so here a token is just its subject.
  t.mock.method(JwtProvider.prototype, 'verify', async (sub) => ({ sub, exp: now() + 600 }));
  const credentials = new CallerCredentials({
    budget: new Budget(2 ** 26),
    rightsOn: new Set(['basic']),
    store: new FolderStore(scratch()),
  });
  const users = new SubjectCallers(credentials, { issuer: 'https://id.example.com', audiences: [PUBLIC], fetch });
  t.after(() => [users.close(), credentials.close()]);
  users.configure([{ when: [], rights: ['basic'] }]);
  const first = await users.verify('user 0');
  for (let count = 1; count < 20_000; count++) await users.verify(`user ${count}`);
  await assert.rejects(users.verify('one more'), { status: 503 });
  assert.equal(await users.verify('user 0'), first);
  first.owner.end();
  assert.equal((await users.verify('one more')).id, 'jwt:one%20more');
});

test('the table of verified tokens is bounded', () => {
  const table = new VerifiedTokens();
  const caller = { owner: { ended: false } };
  const tokens = Array.from({ length: 3000 }, (_, index) => String(index).padEnd(4000, '.'));
  for (const token of tokens) table.add(token, caller, Infinity);
  assert.deepEqual(
    [table.find(tokens[0]), table.find(tokens[1000]), table.find(tokens[2999])],
    [undefined, caller, caller],
  );
});
